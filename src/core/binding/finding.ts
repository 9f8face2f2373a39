import type { Need } from "../../needs/need.ts";
import type { State } from "../../readiness/verdict.ts";
import type { Provider } from "../workloads/providers.ts";

/** The state of one need, holding only what its reader may see. */
export interface Finding {
  need: Need;
  state: State;
  reason: string;
  detail?: string;
  /** Of a NeedSet: its members. */
  parts?: readonly Finding[];
  /** Of an unmet need: what would meet it. For the gate's own use, and never shown. */
  providers?: readonly Provider[];
  /** Of a need that any Job of its name meets: the images that this Job ran. For the gate's own use. */
  jobImages?: readonly string[];
  /** Of an unmet need: it acts on a pod as that is created, as a LimitRange or an injector does. */
  actsOnNewPods?: boolean;
  /** If it acts as a Service behind a webhook: when that webhook's configuration was created, in epoch ms. */
  webhookCreated?: number;
  /** Taken from a status that the gate wrote, by a caller who cannot see what the gate sees. */
  fromGate?: boolean;
  /**
   * Why it is `unknown`, where that changes what to do: a cold cache is worth a live read, a cap is not. `denied` is an
   * address outside `probes.allow`, and `unlisted` a name that DNS puts outside it.
   */
  obstacle?: "cold" | "capped" | "denied" | "unlisted" | "forbidden" | "invalid" | "unreachable" | "absent";
}

export function isUnmet({ state }: { state: string }): boolean {
  return state !== "ready";
}

export function hasFailed({ state }: { state: State }): boolean {
  return state === "failed";
}

/** Whether a pod that was created now, to wait, would miss what it waits for. */
export function wouldBeMissed(unmet: readonly Finding[]): boolean {
  return unmet.some(({ actsOnNewPods }) => actsOnNewPods);
}

/** Its cache has yet to be read, or its address to answer. */
export function isCold({ obstacle }: Finding): boolean {
  return obstacle === "cold";
}

/** The findings that are not ready, with NeedSets opened up. */
export function unmetOf(findings: readonly Finding[]): Finding[] {
  return findings.some(isUnmet) ? leavesOf(findings).filter(isUnmet) : [];
}

export function leavesOf(findings: readonly Finding[]): Finding[] {
  const leaves: Finding[] = [];
  for (const finding of findings) leaves.push(...(finding.parts ?? [finding]));
  return leaves;
}

/** Whether a finding holds only for dependents with the same images. */
export function usesImages(finding: Finding): boolean {
  return leavesOf([finding]).some(({ need }) => need.kind === "object" && need.sameImage);
}

/** What was seen: `no ready endpoint`, `not finished: 1 active`. It follows the state, so `failed` is not said twice. */
export function seen({ reason, detail }: Pick<Finding, "reason" | "detail">): string {
  if (!detail) return reason;
  return reason === "failed" ? detail : `${reason}: ${detail}`;
}

/** `job/migrate: waiting (not finished: 1 active)` */
export function describe(finding: Finding): string {
  return `${finding.need.text}: ${finding.state} (${seen(finding)})`;
}

const WORST_FIRST: readonly State[] = ["failed", "unknown", "missing", "waiting", "ready"];

export function worst<T extends { state: State }>(items: readonly T[]): T | undefined {
  for (const state of WORST_FIRST) {
    const item = items.find((candidate) => candidate.state === state);
    if (item) return item;
  }
  return undefined;
}

/** How a NeedSet with these members stands. */
export function outcomeOfSet(parts: readonly Finding[]): Omit<Finding, "need"> {
  const ready = parts.filter(({ state }) => state === "ready").length;
  const obstacles = parts.map(({ obstacle }) => obstacle);
  const obstacle = (["capped", "cold"] as const).find((each) => obstacles.includes(each)) ?? worst(parts)?.obstacle;
  return { state: worst(parts)?.state ?? "ready", reason: `${ready} of ${parts.length} needs met`, parts, obstacle };
}
