import { isBlocked } from "../../core/binding/decide.ts";
import type { Dependent, Planned } from "../../core/binding/dependent.ts";
import { missingPods, uncountedPod } from "../../core/binding/dependents.ts";
import { storedMemory } from "../../core/status/memory.ts";
import { topOf, type Workload } from "../../core/workloads/workload.ts";
import type { Standing, TraceReader } from "../../diagnosis/trace-reader.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Holding, NamespaceSnapshot } from "../cluster/namespace-snapshot.ts";
import type { Snapshot } from "../cluster/snapshot.ts";
import { heldDetails } from "./held.ts";
import { Inspector, READ_MS } from "./inspector.ts";
import { endBackoff, replaceOutdatedPods } from "./remedies.ts";

export interface ClusterReader extends TraceReader {
  inspector: Inspector;
}

export interface ReaderOptions {
  /** Each workload comes with its met needs too. */
  whole?: boolean;
  isGateDown?: () => Promise<boolean>;
}

/** Reads the cluster with the caller's credentials. */
export function clusterReader(engine: Engine, snapshot: Snapshot, options: ReaderOptions = {}): ClusterReader {
  const { whole, isGateDown } = options;
  const inspector = new Inspector(engine, snapshot, whole);
  return {
    inspector,
    lister: snapshot.lister,
    look: (look) => engine.look(look, Date.now() + READ_MS),
    resolve: (type) => engine.types.discovery.served?.resolve(type).resource,
    workloads: (namespace) => snapshot.inNamespace(namespace),
    pods: (namespace) => snapshot.pods(namespace),
    diagnoses: () => true,
    async standing(namespace, workload) {
      const here = await snapshot.inNamespace(namespace);
      const held = here.held.get(workload.uid);
      const lacked = await lackedPods(snapshot, here, workload);
      const standing = await (held
        ? whileHeld(inspector, here, workload, held, lacked)
        : unlessRefused(inspector, here, workload, lacked, isGateDown));
      if (whole) standing.declared = await inspector.ofNewRevision(namespace, here.lineage(workload).chain);
      const { cycle, cycleLeavesNamespace = false } = here.statusOf(workload) ?? {};
      if (standing.stuck && cycle) standing.reported = { cycle, leavesNamespace: cycleLeavesNamespace };
      return standing;
    },
  };
}

async function whileHeld(
  inspector: Inspector,
  here: NamespaceSnapshot,
  self: Workload,
  held: readonly Holding[],
  { refused }: LackedPods,
): Promise<Standing> {
  // If the caller may not list a pod's owner, the pod only looks orphaned, and its needs cannot be worked out.
  const visible = held.filter(({ lineage }) => !(lineage.lost && here.partial));
  const results = await inspector.ofHeld(visible);
  const stuck = heldDetails({ held, results, status: here.statusOf(self), blind: visible.length < held.length });
  // One revision's pods may be held while another's are refused.
  const refusals = (await inspector.ofMissing(refused)).filter(isBlocked);
  if (refusals.length > 0) stuck.notes.push("its controller's new pods are refused");
  const commands = replaceOutdatedPods(here.namespace, held);
  return {
    stuck: { ...stuck, ...(commands.length > 0 && { commands }) },
    results: [...results, ...(await inspector.afterKept(visible)), ...refusals],
  };
}

/** A workload with no held pod is stuck if its controller lacks pods because they are refused, or were. */
async function unlessRefused(
  inspector: Inspector,
  here: NamespaceSnapshot,
  self: Workload,
  { missing, refused, refusedSince }: LackedPods,
  isGateDown: ReaderOptions["isGateDown"],
): Promise<Standing> {
  const results = await inspector.ofMissing(missing);
  if (results.some(isBlocked))
    return { stuck: { state: "refused", reason: "its new pods are refused", refusedSince }, results };
  const { waiting, started = {} } = here.statusOf(self) ?? {};
  const unstarted = missing.filter(
    ({ revision = "" }) => waiting && !started[revision] && !waiting.spared.includes(revision),
  );
  if (unstarted.length > 0 && (await isGateDown?.())) {
    const reason = "it was waiting when the gate went down, so the API server refuses its new pods";
    return { stuck: { state: "refused", reason, refusedSince }, results: await inspector.ofMissing(unstarted, "hold") };
  }
  const maker = refused[0]?.chain[1];
  if (!maker || !refusedSince) return { results: [] };
  const reason = "its needs are met now, and its controller is backing off after a refusal";
  const commands = endBackoff(here.namespace, maker, refusedSince);
  return { stuck: { state: "refused", reason, refusedSince, commands }, results: [] };
}

/** The next pod of each of a workload's revisions that lacks pods, and those of them that the gate has refused. */
interface LackedPods {
  missing: Dependent[];
  refused: Dependent[];
  refusedSince?: string;
}

async function lackedPods(snapshot: Snapshot, here: NamespaceSnapshot, self: Workload): Promise<LackedPods> {
  const top = topOf(here.lineage(here.workloads.get(self.uid)?.workload ?? self).chain);
  const status = here.statuses.get(top.uid)?.status;
  const memory = storedMemory(status);
  // Only the gate reads ControllerRevisions. Its status would say that the workload waits if one were too new to pass.
  const bornOf = (): Planned["born"] => (status?.waiting ? undefined : "before every policy");
  const wanted = missingPods(here.namespace, top, here.children.get(top.uid) ?? [], memory, bornOf).filter(
    ({ chain }) => chain.some(({ uid }) => uid === self.uid),
  );
  const pods = wanted.some(uncountedPod) ? (await snapshot.podsByOwner(here.namespace)).get(top.uid) : [];
  const missing = wanted.filter((pod) => !pods?.some(({ workload }) => workload.name === uncountedPod(pod)));
  const refusedAt = ({ revision = "" }: Dependent): string | undefined => memory.get("refused", revision);
  const refused = missing.filter(refusedAt);
  return { missing, refused, refusedSince: refused.map(refusedAt).sort()[0] };
}
