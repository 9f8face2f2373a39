// The questions that `why`, `timeline` and the page ask. Each gives the roots of a graph.
import { isBlocked } from "../../core/binding/decide.ts";
import { leavesOf } from "../../core/binding/finding.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { byName, type Cycle, isStuck, type Node } from "../../diagnosis/graph.ts";
import type { Standing } from "../../diagnosis/trace-reader.ts";
import { Tracer } from "../../diagnosis/tracer.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Need } from "../../needs/need.ts";
import type { Snapshot } from "../cluster/snapshot.ts";
import { clusterReader, type ReaderOptions } from "./cluster-reader.ts";

async function traced(tracer: Tracer, tops: readonly { namespace: string; workload: Workload }[]): Promise<Node[]> {
  const roots = tops.map(({ namespace, workload }) => tracer.workload(namespace, workload));
  await tracer.complete();
  return roots;
}

/** Every workload that is held or refused, in one namespace or in all. */
export async function traceHolds(
  engine: Engine,
  snapshot: Snapshot,
  namespace?: string,
  options?: ReaderOptions,
): Promise<Node[]> {
  const reader = clusterReader(engine, snapshot, options);
  const tops = await snapshot.candidates(namespace);
  // Most workloads that lack pods are only starting. Asking first spares the tracer their pods and Events.
  const standings = new Map<string, Standing>();
  const ask = async ({ namespace: home, workload }: (typeof tops)[number]): Promise<unknown> =>
    standings.set(`${home}/${workload.uid}`, await reader.standing(home, workload));
  await Promise.all(tops.map(ask));
  const known = (home: string, { uid }: Workload): Standing | undefined => standings.get(`${home}/${uid}`);
  const standing = async (home: string, workload: Workload) => known(home, workload) ?? reader.standing(home, workload);
  return traced(
    new Tracer({ ...reader, standing }),
    tops.filter((top) => known(top.namespace, top.workload)?.stuck),
  );
}

/** Every workload in one namespace or in all, or else just the one given, with its met needs too. */
export async function traceEverything(
  engine: Engine,
  snapshot: Snapshot,
  namespace?: string,
  only?: Workload,
): Promise<Node[]> {
  const tops = only && namespace ? [{ namespace, workload: only }] : await snapshot.everything(namespace);
  return traced(new Tracer(clusterReader(engine, snapshot, { whole: true }), { whole: true }), tops);
}

/** One workload. If the gate does not stop it, its unmet needs and its pods' own trouble are shown all the same. */
export async function traceWorkload(
  engine: Engine,
  snapshot: Snapshot,
  namespace: string,
  workload: Workload,
  options?: ReaderOptions,
): Promise<Node[]> {
  const reader = clusterReader(engine, snapshot, options);
  const own = await reader.standing(namespace, workload);
  const { chain } = (await snapshot.inNamespace(namespace)).lineage(workload);
  if (!own.stuck) own.results = await reader.inspector.ofDeclared(namespace, chain);
  const standing = async (home: string, other: Workload): Promise<Standing> =>
    home === namespace && other.uid === workload.uid ? own : reader.standing(home, other);
  const roots = await traced(new Tracer({ ...reader, standing }), [{ namespace, workload }]);
  for (const root of roots.filter((node) => !isStuck(node))) {
    if (root.state !== "ready" && root.reason) root.notes.unshift(root.reason);
    const needs = own.results.some(isBlocked) ? "a need is unmet" : "its needs are met";
    Object.assign(root, { state: "not held", reason: own.results.length > 0 ? needs : "it declares no needs" });
  }
  return roots;
}

/** One need, or each member of a NeedSet. */
export async function traceNeed(engine: Engine, snapshot: Snapshot, namespace: string, need: Need): Promise<Node[]> {
  const reader = clusterReader(engine, snapshot);
  const { statuses } = await snapshot.inNamespace(namespace);
  const reports = [...statuses.values()].flatMap(({ status }) => status?.needs ?? []);
  const finding = await reader.inspector.find(need, { namespace, trust: "caller" }, reports);
  const tracer = new Tracer(reader);
  const roots = leavesOf([finding]).map((leaf) => tracer.need(namespace, leaf));
  await tracer.complete();
  return roots;
}

/**
 * The cycles that no member would get out of after all had stopped, whether or not any is held now. With `only`, the
 * one that this workload is in. No pod is read for it.
 */
export async function cyclesOnRestart(
  engine: Engine,
  snapshot: Snapshot,
  namespace?: string,
  only?: Workload,
): Promise<Cycle[]> {
  const reader = clusterReader(engine, snapshot, { whole: true });
  const standing = async (home: string, workload: Workload): Promise<Standing> => {
    const { chain } = (await snapshot.inNamespace(home)).lineage(workload);
    return { results: [], declared: await reader.inspector.ofNewRevision(home, chain) };
  };
  const tracer = new Tracer({ ...reader, standing, diagnoses: () => false }, { whole: true });
  const tops = only && namespace ? [{ namespace, workload: only }] : await snapshot.declaring(namespace);
  const roots = await traced(tracer, tops);
  const cycles = tracer.cyclesOnRestart();
  const members = roots.filter((root) => cycles.has(root)).sort(byName);
  const distinct = new Map<string, Cycle>();
  for (const member of members) {
    const cycle = cycles.get(member);
    const where = member.namespace === namespace ? "" : ` (in ${member.namespace})`;
    if (cycle && !distinct.has(cycle.key)) distinct.set(cycle.key, { key: cycle.key, path: cycle.path + where });
  }
  return [...distinct.values()];
}
