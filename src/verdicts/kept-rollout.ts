import { TEMPLATE } from "../api/kinds.ts";
import { DAEMON_SETS, NODES, PODS } from "../api/resource.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { bindings } from "../core/binding/bindings.ts";
import { explainHold, isBlocked, withoutDetails } from "../core/binding/decide.ts";
import type { Planned } from "../core/binding/dependent.ts";
import { isUnmet, leavesOf } from "../core/binding/finding.ts";
import { isSameNode } from "../core/declarations/requirement.ts";
import { decideRelease } from "../core/held/release-decision.ts";
import type { KeptRollout } from "../core/status/needs-status.ts";
import { isWaiting } from "../core/status/revision.ts";
import { selectsNode } from "../core/workloads/pod.ts";
import { isHashed, partsOf, REVISION_HASH } from "../core/workloads/rollout.ts";
import { titleOf, type Workload, type WorkloadRef } from "../core/workloads/workload.ts";
import type { Check } from "../engine/evaluation/checks.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import type { Deps } from "../informers/deps.ts";
import { Client } from "../kube/client.ts";
import { getOne, listAll } from "../kube/list.ts";
import { at } from "../readiness/fields.ts";
import { type Evaluation, type Informers, presentPodOf } from "./evaluation.ts";

const READ_MS = 3000;

/** Whether a rollout is to be kept, and the checks that this rests on. */
export interface Keeping {
  checks: Check[];
  results: BindingResult[];
  kept?: KeptRollout;
}

/** The ReplicaSets that a Deployment's rollout would scale down, less those whose pods have never started. */
export function oldReplicaSets({ workloads, revisions }: Informers, ref: WorkloadRef, top: Workload): Workload[] {
  return workloads
    .childrenOf(ref.namespace, top)
    .filter((set) => set.rollout?.active && set.digest !== top.digest)
    .filter(({ uid, running }) => running || !isWaiting(revisions.revision(ref, uid)));
}

/** Whether a workload's controller has old pods to stop for an update. Undefined until it has seen the template. */
export function hasOldPods(caches: Informers, ref: WorkloadRef, top: Workload): boolean | undefined {
  if (top.kind !== "Deployment") return isHashed(top.kind) && top.rollout?.outdated;
  // Once the new pods all run, no replacement is left to be held.
  const done = caches.workloads
    .childrenOf(ref.namespace, top)
    .some((set) => set.digest === top.digest && set.rollout?.complete);
  return !done && oldReplicaSets(caches, ref, top).length > 0;
}

/**
 * Keeps the old pods of a workload that has some, if the pod that would replace one would be held or refused.
 * `look` evaluates such a pod, from the caches or by live reads.
 */
export async function keepingOf(
  deps: Informers & Pick<Deps, "client">,
  ref: WorkloadRef,
  top: Workload,
  look: (pod: Planned) => Evaluation | Promise<Evaluation>,
): Promise<Keeping> {
  const pod: Planned = { ...presentPodOf(deps, ref.namespace, top), replacing: true };
  const isDaemonSet = top.kind === "DaemonSet";
  const perNode =
    isDaemonSet &&
    bindings({ ...pod, node: "any" }, deps.policies.inForce(ref.namespace)).some(({ needs }) => needs.some(isSameNode));
  const nodes = perNode || top.rollout?.misscheduled ? await nodesOfPods(deps, ref, top) : undefined;
  const leavingNodes =
    nodes && top.rollout?.misscheduled ? await deselectedNodes(deps.client, ref, nodes.all) : undefined;

  const anywhere = await look(pod);
  // A source that gives up at its timeout would take the rollout past a need on a node, unless that need is judged too.
  const isKeptAnywhere = anywhere.results.some((each) => isBlocked(each) && each.requirement.onTimeout !== "release");
  const staying = perNode && !isKeptAnywhere ? nodes?.outdated.filter((node) => !leavingNodes?.includes(node)) : [];
  const evaluations = [anywhere];
  for (const node of staying ?? []) {
    const onNode = await look({ ...pod, node });
    evaluations.push(onNode);
    if (waitsForNode(onNode)) break;
  }
  const { dependent, results } =
    evaluations.findLast(waitsForNode) ?? evaluations.find((each) => each.results.some(isBlocked)) ?? anywhere;
  const checks = evaluations.flatMap((each) => each.checks);
  if (!results.some(isBlocked) || (await onlyTerminates(deps, ref, top))) return { checks, results };

  const stored = deps.statuses.of(ref)?.status?.keptRollout;
  const same = stored?.template === top.digest ? stored : undefined;
  const now = deps.clock.now();
  const decidedAt = new Date(now).toISOString();
  const kept: KeptRollout = {
    template: top.digest ?? "",
    since: decidedAt,
    heldBy: results.filter(isBlocked).map(({ requirement }) => requirement.source.text),
    message: explainHold(withoutDetails(results)),
    ...same,
    // A need may fail after the timeout, or a policy may come that has none. The next pod is then held after all.
    timedOut:
      (same?.timedOut && decideRelease(results, Date.parse(same.since), now).release !== undefined) || undefined,
    generation: top.generation ?? 0,
    decidedAt,
    revision: deps.workloads.madeRevision(ref.namespace, top).name,
    ordinals: top.rollout?.ordinals,
    leavingNodes,
    node: dependent.node,
  };
  return { checks, results, kept };
}

/** Only a StatefulSet's pods tell an eviction or a scale-down from, say, a rollback in mid-rollout. */
async function onlyTerminates(deps: Informers, ref: WorkloadRef, top: Workload): Promise<boolean> {
  return top.rollout?.mayOnlyTerminate === true && (await nodesOfPods(deps, ref, top)).outdated.length === 0;
}

function waitsForNode({ results }: Evaluation): boolean {
  return results.some(({ findings }) => leavesOf(findings).some((leaf) => isSameNode(leaf.need) && isUnmet(leaf)));
}

/** Running pods are not cached, so this reads them. */
async function nodesOfPods(
  deps: Informers,
  { namespace }: WorkloadRef,
  top: Workload,
): Promise<Record<"all" | "outdated", string[]>> {
  const query = { resource: PODS, namespace, selector: top.rollout?.selector };
  const { value, problem } = await deps.engine.live.settle((reader) => reader.list(query), deps.clock.now() + READ_MS);
  if (problem) throw new Error(`cannot read the pods of ${titleOf(top)}: ${problem.reason}`);
  const { hash } = partsOf(deps.workloads.madeRevision(namespace, top).name ?? "");
  const nodesOf = (pods: readonly Summary[]): string[] =>
    [...new Set(pods.flatMap(({ pod }) => pod?.node ?? []))].sort();
  return { all: nodesOf(value), outdated: nodesOf(value.filter(({ labels }) => labels?.[REVISION_HASH] !== hash)) };
}

/** Of these nodes, those that a DaemonSet's template no longer selects. No pod replaces theirs. */
async function deselectedNodes(
  client: Client,
  { namespace, name }: WorkloadRef,
  names: readonly string[],
): Promise<string[]> {
  const [set, nodes] = await Promise.all([
    getOne(client, { resource: DAEMON_SETS, namespace, name }),
    listAll(client, { resource: NODES, metadataOnly: true }),
  ]);
  const spec = at(set, ...TEMPLATE, "spec");
  const selected = new Set(nodes.flatMap(({ metadata = {} }) => (selectsNode(spec, metadata) ? metadata.name : [])));
  return names.filter((each) => !selected.has(each));
}
