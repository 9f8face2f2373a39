import { Snapshot } from "../../inspect/cluster/snapshot.ts";
import { criticalPath } from "../../inspect/timeline/critical-path.ts";
import { readTimeline, TIMED } from "../../inspect/timeline/read.ts";
import { idOf } from "../../diagnosis/graph.ts";
import { traceEverything } from "../../inspect/why/trace.ts";
import { EXIT, UsageError } from "../../util/errors.ts";
import { exit } from "../child.ts";
import { findWorkloadOrOperator, openTarget, type TargetFlags } from "../target.ts";
import { print, printJson } from "../terminal.ts";
import { timelineJson, timelineLines } from "./timeline-text.ts";

export async function timeline(args: readonly string[], flags: TargetFlags): Promise<void> {
  const { client, cache, engine, target, namespace, scope } = await openTarget(args, flags);
  cache.prefetch(TIMED.map((resource) => ({ resource, namespace: scope })));
  const snapshot = new Snapshot(cache, flags.allNamespaces);
  const workload = target && (await findWorkloadOrOperator(snapshot, engine.types.discovery, namespace, target));
  if (target && !workload) throw new UsageError(`${target.text} is not a workload; name one, such as deployment/api`);
  const all = await traceEverything(engine, snapshot, scope, workload);
  const startUps = await readTimeline(engine, snapshot, all);
  // Providers in other namespaces are listed, but the path ends in what was asked about.
  const asked = new Set(all.map(idOf));
  const now = Date.now();
  const path = criticalPath(
    startUps,
    startUps.filter(({ id }) => asked.has(id)),
    now,
  );
  engine.stop();
  client.close();

  if (flags.output === "json") printJson(timelineJson(startUps, path));
  else print(...timelineLines(startUps, path, { home: scope, columns: process.stdout.columns, now }));
  await exit(EXIT.ok);
}
