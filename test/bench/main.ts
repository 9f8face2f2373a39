// npm run bench [-- --full] [--only ROW,...] [--percent N]. docs/performance.md explains each row.
import { cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { clusterOf } from "../cluster/support/cluster.ts";
import { launchSandbox } from "../sandbox/handle.ts";
import { type Bench, prepare, type Result, SANDBOX } from "./fixture.ts";
import { adoptAgainstLint } from "./rows/adopt.ts";
import { bulk } from "./rows/bulk.ts";
import { checkFiles } from "./rows/check.ts";
import { coldStart } from "./rows/cold-start.ts";
import { createLatency, scaling } from "./rows/create-latency.ts";
import { againstLastRelease } from "./rows/last-release.ts";
import { limit } from "./rows/limit.ts";
import { lintScaling } from "./rows/lint.ts";
import { memory } from "./rows/memory.ts";
import { otherKinds } from "./rows/other-kinds.ts";
import { page } from "./rows/page.ts";
import { probes } from "./rows/probes.ts";
import { releaseLatency } from "./rows/release-latency.ts";
import { refusals, throughput } from "./rows/reviews.ts";
import { why } from "./rows/why.ts";

const { values } = parseArgs({
  options: { full: { type: "boolean" }, only: { type: "string" }, percent: { type: "string", default: "100" } },
});

// In this order: the cluster only grows.
const ROWS: Record<string, (bench: Bench) => Promise<Result[]>> = {
  release: releaseLatency,
  create: createLatency,
  kinds: otherKinds,
  scaling,
  throughput,
  refusals,
  memory,
  bulk,
  probes,
  large: (bench) => limit(bench, Number(values.percent)),
  page,
  why,
  check: checkFiles,
};

/** These measure a cluster of a stated size, so each gets one of its own. */
const FULL = ["cold", "last-release", "large", "page", "why", "check"];

const names = ["lint", "adopt", "cold", "last-release", ...Object.keys(ROWS)];
const chosen = values.only?.split(",") ?? names.filter((name) => values.full || !FULL.includes(name));
const unknown = chosen.find((name) => !names.includes(name));
if (unknown) throw new Error(`no row is named ${unknown}; the rows are ${names.join(", ")}`);

function print(results: Result[]): void {
  for (const { measure, seen, target, met } of results) {
    console.log(`${met === undefined ? "      " : met ? "met   " : "MISSED"}  ${measure}\n        ${seen}`);
    if (target) console.log(`        target: ${target}`);
  }
}

const began = Date.now();
if (chosen.includes("lint")) print(lintScaling());
if (chosen.includes("adopt")) print(adoptAgainstLint());
if (chosen.includes("cold")) print(await coldStart());
if (chosen.includes("last-release")) print(await againstLastRelease());
if (chosen.every((name) => !Object.hasOwn(ROWS, name))) process.exit();

const wanted = Object.entries(ROWS).filter(([name]) => chosen.includes(name));
const together = wanted.filter(([name]) => !FULL.includes(name));
for (const rows of [together, ...wanted.filter(([name]) => FULL.includes(name)).map((row) => [row])]) {
  if (rows.length === 0) continue;
  const sandbox = await launchSandbox(SANDBOX);
  try {
    const { gitVersion } = await sandbox.api.get("/version");
    const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
    console.log(`${machine}, Node ${process.version}, Kubernetes ${gitVersion}\n`);
    const bench = await prepare(clusterOf(sandbox));
    for (const [, row] of rows) print(await row(bench));
  } finally {
    await sandbox.shutDown();
  }
}
console.log(`\n${Math.round((Date.now() - began) / 1000)} s`);
