// The time and memory of `kubeneeds lint`, as its input grows. It needs no cluster.
import { spawnSync } from "node:child_process";
import { INPUT_LIMITS } from "../../../src/manifests/limits.ts";
import { MAIN } from "../../sandbox/names.ts";
import type { Result } from "../fixture.ts";

const MAX_MB = 1500;
const REPORT_USAGE = `data:text/javascript,process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))`;

/** Seconds are CPU time, which other load on the machine changes less than the clock's. */
export function run(input: string, expected: { status: number; output: string }, command = ["lint"]) {
  const args = ["--import", REPORT_USAGE, MAIN, ...command, "-f", "-"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (status !== expected.status || !(stdout + stderr).includes(expected.output))
    throw new Error(
      `${command[0]} exited ${status}, without "${expected.output}": ${stdout.slice(-300)}${stderr.slice(0, 300)}`,
    );
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split("\n").at(-1) ?? "");
  const [seconds, megabytes] = [(userCPUTime + systemCPUTime) / 1e6, Math.round(maxRSS / 1000)];
  const text = `${(input.length / 1e6).toFixed(1)} MB of YAML in ${seconds.toFixed(1)} s and ${megabytes} MB`;
  return { seconds, megabytes, text };
}

export const repeat = (count: number, make: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => make(index)).join("");

/** The last Deployment needs the first, so the one finding shows that lint followed the whole chain. */
const ring = (count: number): string =>
  repeat(
    count,
    (index) => `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: w${index}
  annotations:
    kubeneeds.io/needs: service/w${(index + 1) % count}
spec:
  selector:
    matchLabels: {app: w${index}}
  template:
    metadata:
      labels: {shop: one, app: w${index}}
    spec:
      containers:
        - {name: app, image: "app:1"}
---
apiVersion: v1
kind: Service
metadata: {name: w${index}}
spec:
  selector: {shop: one, app: w${index}}
`,
  );

const aliases = (count: number): string =>
  "apiVersion: v1\nkind: List\nitems:\n- &base {apiVersion: v1, kind: ConfigMap, data: {a: b}}\n" +
  repeat(count - 1, (index) => `- <<: *base\n  metadata: {name: c${index}}\n`);

export function lintScaling(): Result[] {
  const onRing = (count: number) => run(ring(count), { status: 1, output: `(${count} workloads in all)` });
  const onAliases = (count: number) => run(aliases(count), { status: 0, output: `no findings in ${count} objects` });
  const tenfold = (measure: string, count: number, lint: typeof onRing) => {
    const [small, large] = [lint(count), lint(count * 10)];
    const [time, memory] = [large.seconds / small.seconds, large.megabytes / small.megabytes];
    const result: Result = {
      measure: `lint, ${measure}: ${count} and ${count * 10}`,
      seen: `${small.text}; ${large.text}; ${time.toFixed(1)} and ${memory.toFixed(1)} times`,
      target: `ten times the input takes at most 15 times the time and memory, and under ${MAX_MB} MB`,
      met: time <= 15 && memory <= 15 && large.megabytes < MAX_MB,
    };
    return { result, large };
  };
  const pairs = INPUT_LIMITS.objects / 2;
  const chain = tenfold("Deployments and Services in a ring, up to the limit", pairs / 10, onRing);
  const refusal = run(ring(pairs + 1), { status: 2, output: "larger than the limit" });
  return [
    chain.result,
    tenfold("aliases in a List", 2000, onAliases).result,
    {
      measure: "lint, just past the limit",
      seen: `refused ${refusal.text}`,
      target: "a fifth of the time at the limit",
      met: refusal.seconds <= chain.large.seconds / 5,
    },
  ];
}
