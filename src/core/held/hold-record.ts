import { z } from "zod";
import { HELD_BY, RECORD, REVISION } from "../../api/keys.ts";
import { declare } from "../declarations/declaration.ts";
import type { Requirement } from "../declarations/requirement.ts";
import { asItWasMade, isSuperseded } from "../workloads/rollout.ts";
import { OWN } from "../declarations/source.ts";
import {
  type Chain,
  declarationOf,
  inheritedLayers,
  type Lineage,
  type Owner,
  titleOf,
  topOf,
} from "../workloads/workload.ts";

const map = z.record(z.string(), z.string());
const names = z.array(z.string());
const owner = z.object({ kind: z.string(), name: z.string(), uid: z.string() });

const declared = z.object({
  /** The topmost owner that the layers were read from. */
  owner: owner.optional(),
  /** The kind that made the pod, which decides whether `--same-node` is allowed. */
  kind: z.string(),
  layers: z.array(map),
});

const schema = z.object({
  /** The pod's labels and its owners' kinds. Policies select by these, and never by a later edit. */
  labels: map.optional(),
  kinds: names,
  /** Innermost first. Only for a built-in controller's pod, since anyone else can claim any owner. */
  owners: z.array(owner.extend({ labels: map.optional() })).optional(),
  images: names.optional(),
  /** What it inherits. The gate keeps this current while the pod has its owner. Absent if that was never read. */
  declared: declared.optional(),
  /** The policies that exempted whoever created it. */
  exempt: names.optional(),
  /** The policies that held it, or the pod that it is a copy of, although they do not select it as it is. */
  selectedBy: names.optional(),
  /** When its hold began, in epoch ms, if that was before its creation: its Job was suspended. */
  since: z.number().optional(),
  /** Every source that held it counted its revision as started: it is a replacement. */
  started: z.boolean().optional(),
  /** What that revision started under. An orphan's new topmost owner has no history until the gate has copied it. */
  startedUnder: names.optional(),
  /** Its owner's template has moved on. The gate keeps this current too. */
  superseded: z.boolean().optional(),
  /** What its superseded ReplicaSet last inherited, which binds the pod until it starts, even if it leaves that owner. */
  madeUnder: z.array(map).optional(),
});

/** What admission writes on a pod that it holds, as JSON in `kubeneeds.io/record`. */
export type HoldRecord = z.infer<typeof schema>;

/** What a held pod carries beside its gate and label. */
export interface Marks {
  heldBy: readonly string[];
  revision?: string;
  record?: HoldRecord;
}

/** What a suspended Job keeps of its CronJob. Whoever can edit the Job can edit this, so no part of it spares a pod. */
export function jobRecord(record: HoldRecord | undefined): HoldRecord | undefined {
  return record?.declared?.owner?.kind === "CronJob" ? { kinds: record.kinds, declared: record.declared } : undefined;
}

/** Undefined values, for a pod that is not held. */
export function annotationsOf(marks: Marks | undefined): Record<string, string | undefined> {
  return {
    [HELD_BY]: marks?.heldBy.join(","),
    [REVISION]: marks?.revision,
    [RECORD]: marks?.record && JSON.stringify(marks.record),
  };
}

/** Undefined for anything that the gate would not have written. */
export function parseRecord(text: string | undefined): HoldRecord | undefined {
  try {
    return text ? schema.safeParse(JSON.parse(text)).data : undefined;
  } catch {
    return undefined;
  }
}

/** Whether the pod has an owner whose declaration replaces the recorded one. */
function followsOwner({ chain, lost }: Lineage, { declared, owners }: HoldRecord): boolean {
  const top = topOf(chain);
  if (lost || chain.length === 1) return false;
  if (!declared?.owner || chain.some(({ uid }) => uid === declared.owner?.uid)) return true;
  // Its ReplicaSet or Job was orphaned. That has a stale copy of the declaration, or none.
  if (owners?.some(({ uid }) => uid === top.uid)) return false;
  return top.outer !== undefined || titleOf(top) === titleOf(declared.owner);
}

/** What the record should now say that the pod inherits. */
export function declaredBy(lineage: Lineage, record: HoldRecord | undefined): HoldRecord["declared"] {
  const { chain, lost } = lineage;
  const [self] = chain;
  if (record && (record.declared || self.marked) && !followsOwner(lineage, record)) return record.declared;
  if (lost && self.marked) return undefined;
  const { kind, name, uid } = topOf(chain);
  const from = chain.length > 1 ? { kind, name, uid } : undefined;
  // A pod that has inherited goes on doing so, even if its marker is edited away.
  const layers = from && record?.declared?.layers.length ? (topOf(chain).outer ?? []) : inheritedLayers(chain);
  return { owner: from, kind: self.owner?.kind ?? self.kind, layers: [...layers] };
}

/** Whether a pod's revision is superseded or, if it has lost its owner, was by then. */
export function wasSuperseded(lineage: Lineage, record: HoldRecord | undefined): boolean {
  return record?.owners && !followsOwner(lineage, record) ? (record.superseded ?? false) : isSuperseded(lineage.chain);
}

/** A held pod's record, with the parts that follow its owner brought up to date. */
export function currentRecord(lineage: Lineage, record: HoldRecord): HoldRecord {
  return {
    ...record,
    declared: declaredBy(lineage, record),
    superseded: wasSuperseded(lineage, record) || undefined,
    madeUnder: followsOwner(lineage, record) ? madeUnder(lineage.chain) : record.madeUnder,
  };
}

/** Undefined unless the pod's ReplicaSet is superseded. */
export function madeUnder(chain: Chain): HoldRecord["madeUnder"] {
  const made = asItWasMade(chain);
  return made === chain ? undefined : [...inheritedLayers(made)];
}

/** The annotations that bind the first of a chain: its owner's while it has one, and otherwise the recorded ones. */
export function declarationFor(lineage: Lineage, record: HoldRecord | undefined): Requirement | undefined {
  const { chain, lost } = lineage;
  if (!record && !lost) return declarationOf(chain);
  const inherited = declaredBy(lineage, record);
  return inherited ? declare(inherited.kind, [...inherited.layers, chain[0].inner]) : unknownDeclaration(lost);
}

function unknownDeclaration(owner: Owner | undefined): Requirement {
  const lack = owner ? `its owner ${titleOf(owner)} cannot be found` : "it has no owner and no record";
  const errors = [`${lack}, so its needs are not known`];
  return { source: OWN, needs: [], errors, ownerless: true, mode: "hold", scope: "pod", onTimeout: "hold" };
}

/** The pod and its owners as they were admitted. */
export function recordedChain([self]: Chain, { labels, owners = [] }: HoldRecord): Chain {
  return [{ ...self, labels, podLabels: labels }, ...owners.map((each) => ({ ...each, marked: false }))];
}
