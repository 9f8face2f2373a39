import type { Workload } from "../../core/workloads/workload.ts";
import { isStuck, type Node, reach } from "../../diagnosis/graph.ts";
import { Snapshot, unlessHidden } from "../../inspect/cluster/snapshot.ts";
import { advise } from "../../inspect/why/advice.ts";
import type { GateHealth } from "../../inspect/why/gate-health.ts";
import { toJson } from "../../inspect/why/json.ts";
import type { Permissions } from "../../inspect/why/permissions.ts";
import { cyclesOnRestart, traceHolds, traceNeed, traceWorkload } from "../../inspect/why/trace.ts";
import { EXIT, UsageError } from "../../util/errors.ts";
import { exitCodeOf } from "../report.ts";
import { findOperator, findWorkload, type Opened } from "../target.ts";
import { causeLines, gateLines, restartLines, treeLines } from "./why-text.ts";

/** One answer, ready for every output format. */
export interface Answer {
  /** What a diagram draws. */
  roots: Node[];
  json: object;
  lines(): string[];
  /** For standard error, where the format has no place for them. */
  warnings: string[];
  code: number;
}

export interface Question extends Opened {
  permissions: Permissions;
  health(): Promise<GateHealth>;
  /** Under `--watch`, a workload that is deleted is reported as missing, since it may come back. */
  mayBeGone: boolean;
  diagram: boolean;
}

export async function findCauses(question: Question): Promise<Answer> {
  const { engine, cache, target, namespace, scope, permissions } = question;
  const snapshot = new Snapshot(cache, scope === undefined);
  const health = question.health();
  const options = { isGateDown: async () => (await health).up === false };
  const traced = async () => {
    const workload = await workloadAsked(question, snapshot);
    const tracing = workload
      ? traceWorkload(engine, snapshot, namespace, workload, options)
      : target
        ? traceNeed(engine, snapshot, namespace, target)
        : traceHolds(engine, snapshot, scope, options);
    return Promise.all([
      tracing.then(async (roots) => (await advise(roots, cache, permissions), roots)),
      target && !workload ? [] : cyclesOnRestart(engine, snapshot, scope, workload),
    ]);
  };
  const [[roots, cycles], gate] = await Promise.all([traced(), health]);
  const deadlocks = new Set([...reach(roots).keys()].map(({ cycle }) => cycle?.key));
  const onRestart = cycles.filter(({ key }) => !deadlocks.has(key)).map(({ path }) => path);
  const isDown = gate.up === false;
  const code = roots.some(isStuck) ? EXIT.unmet : exitCodeOf(needsOf(roots));
  return {
    roots,
    json: { ...toJson(roots), gate: { up: gate.up ?? null, reason: gate.reason }, cyclesOnRestart: onRestart },
    lines: () => [
      ...gateLines(gate, roots.length === 0),
      // With the gate down, "No pod is held" would read as if all were well.
      ...(target ? treeLines(roots, namespace) : isDown && roots.length === 0 ? [] : causeLines(roots, scope)),
      ...restartLines(onRestart),
    ],
    warnings: isDown && question.diagram ? [`the gate is down: ${gate.reason}`] : [],
    code: isDown && code === EXIT.ok ? EXIT.unknown : code,
  };
}

/** Undefined if nothing was named, or something that is not a workload. */
async function workloadAsked(question: Question, snapshot: Snapshot): Promise<Workload | undefined> {
  const { cache, engine, target, namespace, mayBeGone } = question;
  if (!target) return undefined;
  const { discovery } = engine.types;
  const workload = await findWorkload(cache, discovery, namespace, target).catch((error: unknown) =>
    mayBeGone && error instanceof UsageError ? undefined : Promise.reject(error),
  );
  // This throws for someone who cannot list pods, who must not be told that none is held.
  if (workload) await snapshot.heldPods(namespace);
  const held = async (): Promise<Workload[]> =>
    ((await snapshot.heldPods(namespace).catch(unlessHidden)) ?? []).map(({ group }) => group.self);
  return workload ?? findOperator(discovery, target, held);
}

function needsOf(roots: readonly Node[]): Node[] {
  const nodes = roots.flatMap((root) => (root.type === "need" ? root : root.causes.map(({ to }) => to)));
  return nodes.filter(({ type }) => type === "need");
}
