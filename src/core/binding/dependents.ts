import { podOwnerKind, WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { Source } from "../declarations/source.ts";
import type { PodGroup } from "../held/held-pod.ts";
import type { HoldRecord } from "../held/hold-record.ts";
import { newestFirst, type WorkloadMemory } from "../status/memory.ts";
import { isAmong, ordinalOf, podNameOf } from "../workloads/ordinals.ts";
import { isHashed, partsOf, revisionOf, revisionUnder } from "../workloads/rollout.ts";
import { type Chain, type Lineage, type Owner, podOf, titleOf, topOf, type Workload } from "../workloads/workload.ts";
import type { Dependent, Planned, Reviewed } from "./dependent.ts";

const NEW_POD = { kind: "Pod", extraKind: false, update: false, dryRun: false, gateable: true };
const BY_CONTROLLER = { ...NEW_POD, madeBy: "controller" } as const;
const BY_OPERATOR = { ...NEW_POD, madeBy: "operator" } as const;

/** When a topmost workload's revision was made, if that is known. */
export type BornOf = (top: Workload, revision: string) => Planned["born"];

/** For a command, which reads no ControllerRevision. Had the gate found one too new to pass, it would be on record as held. */
const BY_THE_RECORD: BornOf = () => "before every policy";

/** The pod that waits in a group, and the workload whose history it shares. */
export function heldDependent(
  group: PodGroup,
  lineage: Lineage,
  bornOf = BY_THE_RECORD,
): { dependent: Dependent; owner: Owner } {
  const { namespace, self, heldBy, record, node } = group;
  if (group.rollout && !lineage.lost) {
    const top = topOf(lineage.chain);
    const born = group.revision ? bornOf(top, group.revision) : undefined;
    return {
      dependent: { ...presentPod(namespace, top, { name: group.revision }), born, node, replacing: true },
      owner: top,
    };
  }
  const owner = historyOwner(group, lineage);
  const revision = group.revision && revisionUnder(owner.uid, group.revision);
  const situation = revision ? BY_CONTROLLER : BY_OPERATOR;
  const whole = group.planned
    ? { ...recordInPlaceOf(self, [], lineage), ...record }
    : (record ?? recordInPlaceOf(self, heldBy, revision ? lineage : undefined));
  return {
    dependent: { stage: "held", ...lineage, namespace, situation, revision, node, heldBy, record: whole },
    owner,
  };
}

/**
 * A source with `stop-first` has no part in keeping a rollout, but its needs will hold the new pods all the same. So
 * whatever reports a kept rollout also asks about this pod, for the bindings that `stopsFirst`.
 */
export function podAfterKeptRollout(dependent: Dependent): Planned | undefined {
  return dependent.stage === "planned" && dependent.replacing ? { ...dependent, replacing: false } : undefined;
}

/** For a pod that has our gate and no record: all that its other marks still tell. */
export function recordInPlaceOf(self: Workload, heldBy: readonly Source[], believed?: Lineage): HoldRecord {
  const selectedBy = heldBy.flatMap(({ name }) => name ?? []);
  const record = { labels: self.labels, kinds: [], owners: believed?.chain.slice(1), selectedBy };
  // If only policies hold a pod that has no owner, nothing suggests that it ever inherited a need.
  return self.owner || selectedBy.length < heldBy.length
    ? record
    : { ...record, declared: { kind: "Pod", layers: [] } };
}

/** Anyone can claim an owner, so a pod shares only in the history of the workload that it was admitted under. */
function historyOwner({ self, record, revision }: PodGroup, { chain, lost }: Lineage): Owner {
  // With no revision, the only history is that of Jobs seen complete.
  if (!revision) return self.operator ?? self;
  const [top, recorded] = [topOf(chain), record?.owners?.at(-1)];
  if (!recorded) return lost ?? top;
  const same = chain[1]?.uid === partsOf(revision).uid || titleOf(top) === titleOf(recorded);
  return same && !lost ? top : recorded;
}

/** The owner that a pod only names, as a restored or copied one does. */
export function claimedOwner({ revision, chain, record }: Dependent): Owner | undefined {
  if (revision !== undefined) return undefined;
  return chain.length > 1 ? topOf(chain) : record?.declared?.owner;
}

/** A pod that a built-in controller has just made. */
export function newPod(namespace: string, chain: Chain, revision: string): Reviewed {
  return { stage: "review", namespace, chain, situation: BY_CONTROLLER, revision, born: chain[1]?.created };
}

/** A workload as its author applies it. */
export function appliedDependent(namespace: string, chain: Chain, update = false): Planned {
  const { kind } = chain[0];
  const extraKind = !WORKLOAD_KINDS.includes(kind);
  return {
    namespace,
    chain,
    stage: "planned",
    situation: { kind, extraKind, update, dryRun: false, gateable: kind === "Pod", madeBy: "user" },
  };
}

/** The next pod of `makers[0]`, which is followed by its own owners. A topmost workload stands for a new revision. */
export function nextPod(namespace: string, makers: Chain, revision = "", hash?: string): Planned {
  const [first] = makers;
  if (first.kind === "Pod") return appliedDependent(namespace, makers);
  const kind = podOwnerKind(first.kind);
  const owners: Chain = kind === first.kind ? makers : [{ ...first, kind, outer: undefined, owner: first }, ...makers];
  const pod = podOf(owners[0]);
  if (hash !== undefined) pod.labels = { ...pod.labels, "controller-revision-hash": hash };
  return {
    namespace,
    chain: [pod, ...owners],
    stage: "planned",
    situation: BY_CONTROLLER,
    revision,
    born: revision ? first.created : undefined,
  };
}

/** A topmost workload's revision. It has no name until its controller has made a ReplicaSet or ControllerRevision. */
export interface PresentRevision {
  name?: string;
  born?: number;
}

/** The next pod of a topmost workload's present template. */
export function presentPod(namespace: string, top: Workload, { name = "", born }: PresentRevision): Planned {
  return { ...nextPod(namespace, [top], name, partsOf(name).hash), born };
}

/** For a pod that a controller has adopted and did not make, such as a restored one: the next that it will make. */
export function newOwnersNextPod({
  namespace,
  chain: [self, maker, ...owners],
  lost,
  revision,
  stage,
}: Dependent): Planned | undefined {
  const underNewOwner = revisionOf(self);
  if (stage !== "held" || !maker || lost || !underNewOwner || underNewOwner === revision) return undefined;
  return nextPod(namespace, [maker, ...owners], underNewOwner, partsOf(underNewOwner).hash);
}

/**
 * The next pod of each revision of a topmost workload whose controller has fewer pods than it wants. A StatefulSet's or
 * DaemonSet's revision may be older than the workload, if that was orphaned and applied again, so `bornOf` is asked.
 */
export function missingPods(
  namespace: string,
  top: Workload,
  children: Iterable<Workload>,
  memory: WorkloadMemory,
  bornOf: BornOf,
): Planned[] {
  const chains: Chain[] = [[top], ...[...children].map((child): Chain => [child, top])];
  return chains.flatMap((chain): Planned | [] => {
    const [{ kind, uid, lacksPods, deleting, template, rollout }] = chain;
    if (!isHashed(kind)) return lacksPods ? nextPod(namespace, chain, uid) : [];
    const refusedPod = (revision = ""): string | undefined => podNameOf(memory.get("refusedPods", revision));
    const refused = newestFirst(memory, "refused").find((name) => isStillAsked(chain[0], name, refusedPod(name)));
    const uncounted = !deleting && rollout?.ordinals && isAmong(refusedPod(refused), rollout.ordinals);
    if (!lacksPods && !uncounted) return [];
    // A DaemonSet does not say which hash its template has. A refusal shows it, or else it is the last that started.
    const present = kind === "StatefulSet" && template ? `${uid}.${template}` : newestFirst(memory, "started")[0];
    const revision = refused ?? present;
    if (!revision) return { ...nextPod(namespace, chain), born: "before every policy" };
    const next = nextPod(namespace, chain, revision, partsOf(revision).hash);
    const [pod, ...owners] = next.chain;
    const { node, ...likeness } = memory.get("refusedPods", revision) ?? {};
    return { ...next, born: bornOf(top, revision) ?? next.born, node, chain: [{ ...pod, ...likeness }, ...owners] };
  });
}

/** After a rollback or a lower partition, a StatefulSet makes the pod that was refused from another revision. */
function isStillAsked({ kind, template, rollout }: Workload, revision: string, podName?: string): boolean {
  const { hash } = partsOf(revision);
  if (kind !== "StatefulSet" || !template || hash === template) return true;
  const updated = ordinalOf(podName) >= (rollout?.partition ?? Infinity);
  return hash === rollout?.currentRevision && !updated;
}

/**
 * The name of a missing pod that only a refusal tells of. A StatefulSet counts the pods that it has yet to scale away, so
 * its count can be full while it lacks one. The refusal may also be out of date, so look whether it has that pod.
 */
export function uncountedPod({ chain: [pod, maker] }: Dependent): string | undefined {
  return maker?.lacksPods ? undefined : podNameOf(pod);
}
