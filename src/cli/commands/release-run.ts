import PQueue from "p-queue";
import { rollsOut } from "../../api/kinds.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import { isOperator } from "../../core/workloads/operators.ts";
import { titleOf } from "../../core/workloads/workload.ts";
import { freeFirstPods, freePod } from "../../holds/free.ts";
import { holdableOf } from "../../holds/holdables.ts";
import { Snapshot } from "../../inspect/cluster/snapshot.ts";
import { isAllowed, RELEASE_HOLDS } from "../../kube/access.ts";
import { ApiError, type Client, hasCode, ignoring } from "../../kube/client.ts";
import { Discovery } from "../../kube/discovery.ts";
import { ListCache } from "../../kube/list-cache.ts";
import type { Need } from "../../needs/need.ts";
import { describeError, EXIT, UsageError } from "../../util/errors.ts";
import { groupBy } from "../../util/maps.ts";
import { printable } from "../../util/text.ts";
import { exit } from "../child.ts";
import { type ClusterFlags, type Flags, openCluster } from "../flags.ts";
import { findWorkloadOrOperator, namespaceOf, readTarget } from "../target.ts";
import { count, print, printError, printJson, printWarning } from "../terminal.ts";
import { Rollouts } from "./release-rollouts.ts";

interface Result {
  namespace: string;
  pod: string;
  /** Set when `pod` names a Job that the gate had suspended, or a workload whose rollout it had kept. */
  kind?: string;
  heldBy: readonly string[];
  outcome: "released" | "gone" | "refused" | "error";
  dryRun?: boolean;
  reason?: string;
}

type ReleaseFlags = ClusterFlags & Flags<"allNamespaces" | "dryRun" | "output"> & { all?: boolean };

export async function release(args: readonly string[], flags: ReleaseFlags): Promise<void> {
  const { all, allNamespaces, dryRun } = flags;
  const target = readTarget(args, allNamespaces ? "-A" : all ? "--all" : undefined);
  if (!target && !all && !allNamespaces)
    throw new UsageError("name a workload, such as deployment/api, or pass --all for a namespace or -A for all");
  // kubectl lets -A win, which here would free far more than was meant.
  if (allNamespaces && flags.namespace) throw new UsageError("-A frees every namespace; for one, use --all with -n");
  const { client, namespace } = await openCluster(flags);
  const snapshot = new Snapshot(new ListCache(client));
  const pods = await (target
    ? podsOf(client, snapshot, namespaceOf(target, namespace), target)
    : snapshot.heldPods(allNamespaces ? undefined : namespace));
  const onePod = target?.kind === "object" && /^(po|pods?)$/i.test(target.type);

  const troubles: unknown[] = [];
  const message = `Released by ${dryRun || pods.length === 0 ? "" : await whoAmI(client)} with "kubeneeds release"`;
  const onTrouble = (error: unknown): unknown => troubles.push(error);
  // One pod that is released by name does not free the rest of its rollout.
  const rollouts = new Rollouts(client, snapshot, { dryRun, whole: !onePod });
  const free = async (pod: HeldPod): Promise<Result> => {
    const lift = (each: HeldPod): Promise<boolean> => freePod(client, each, message, onTrouble);
    const result = await attempt(pod, async () => {
      if (pod.group.planned) await checkRightToRelease(client, pod);
      if (pod.way === "rollout") return rollouts.free(pod).then(() => dryRun || lift(pod).catch(byLabelAlone));
      if (dryRun) return holdableOf(pod).release(client, pod, { dryRun });
      await rollouts.free(pod).catch(onTrouble);
      const found = await lift(pod);
      if (found && pod.way === "job") await freeFirstPods(client, pod, lift);
      return found;
    });
    if (!flags.output) show(result, flags);
    return { ...result, dryRun };
  };
  const queue = new PQueue({ concurrency: 16 });
  const results = await queue.addAll(
    pods.map((pod) => () => free(pod)),
    { throwOnTimeout: true },
  );
  client.close();

  const having = (outcome: Result["outcome"]): number => results.filter((each) => each.outcome === outcome).length;
  if (flags.output) printJson(results);
  else if (results.length === 0) print("no pod is held");
  else print(`${dryRun ? "would release" : "released"} ${tally(results)}`);
  if (troubles.length > 0) printWarning(`an Event or a condition was not written: ${describeError(troubles[0])}`);
  await exit(having("refused") > 0 ? EXIT.unmet : having("error") > 0 ? EXIT.unknown : EXIT.ok);
}

/** A tenant cannot write a NeedsStatus. The gate sees the workload's label, and ends the hold. */
function byLabelAlone(error: unknown): true {
  ignoring(403)(error);
  return true;
}

function tally(results: readonly Result[]): string {
  const nouns = groupBy(results, ({ kind = "" }) => (rollsOut(kind) ? "kept rollout" : "held pod"));
  return [...nouns]
    .map(
      ([noun, some]) => `${some.filter(({ outcome }) => outcome === "released").length} of ${count(some.length, noun)}`,
    )
    .join(" and ");
}

async function podsOf(client: Client, snapshot: Snapshot, namespace: string, target: Need): Promise<HeldPod[]> {
  const workload = await findWorkloadOrOperator(snapshot, new Discovery(client), namespace, target);
  if (!workload) throw new UsageError(`${target.text} is not one workload or pod; "why" shows what it holds up`);
  const [{ held, partial }, pods] = await Promise.all([snapshot.inNamespace(namespace), snapshot.heldPods(namespace)]);
  if (isOperator(workload))
    return pods.filter(({ group: { self } }) => self.operator && titleOf(self.operator) === titleOf(workload));
  const own = held.get(workload.uid) ?? [];
  if (partial && own.length === 0 && pods.length > 0)
    printWarning("you may not list every kind of workload here, so pods may have been missed; name them as pod/NAME");
  return own.map(({ pod }) => pod);
}

async function attempt({ kind, namespace, name, group }: HeldPod, lift: () => Promise<boolean>): Promise<Result> {
  const about = { namespace, pod: name, ...(kind !== "Pod" && { kind }), heldBy: group.heldBy.map(({ text }) => text) };
  try {
    return { ...about, outcome: (await lift()) ? "released" : "gone" };
  } catch (error) {
    const policies = group.heldBy.flatMap(({ kind, text }) => (kind === "policy" ? text : [])).join(" and ");
    const guarded = hasCode(error, 403) && error.message.includes("holds.kubeneeds.io");
    const reason = guarded
      ? `${policies} holds it, and lifting that takes the verb release on holds.kubeneeds.io, which the chart's on-call ClusterRole grants`
      : describeError(error);
    return { ...about, outcome: hasCode(error, 400, 403, 422) ? "refused" : "error", reason };
  }
}

/** Anyone who may patch a Job can resume it. Its pods would then be held again, with its deadline running. */
async function checkRightToRelease(client: Client, { namespace, group }: HeldPod): Promise<void> {
  if (!group.heldBy.some(({ kind }) => kind === "policy")) return;
  if (!(await isAllowed(client, { ...RELEASE_HOLDS, namespace })))
    throw new ApiError(403, "the verb release on holds.kubeneeds.io is not granted");
}

function show({ kind, namespace, pod, outcome, reason }: Result, { allNamespaces, dryRun }: ReleaseFlags): void {
  const title = `${titleOf({ kind: kind ?? "Pod", name: pod })}${allNamespaces ? ` -n ${namespace}` : ""}`;
  if (reason) printError(`${title} stays held: ${reason}`);
  else print(printable(`${title} ${outcome === "gone" ? "is gone" : "released"}${dryRun ? " (dry run)" : ""}`, 1000));
}

/** For the Event. Every authenticated user may ask this. */
async function whoAmI(client: Client): Promise<string> {
  const review = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  const answer = await client
    .post<{ status?: { userInfo?: { username?: string } } }>(`/apis/${review.apiVersion}/selfsubjectreviews`, review)
    .catch(() => undefined);
  return printable(answer?.status?.userInfo?.username ?? "hand");
}
