import { CONTROLLERS } from "../api/kinds.ts";
import { NAMESPACES, PODS, sameType } from "../api/resource.ts";
import { operatorKind } from "../core/workloads/operators.ts";
import { reportedAs, titleOf, type Workload, workloadOf } from "../core/workloads/workload.ts";
import type { Engine } from "../engine/engine.ts";
import { engineWithGatesAddresses } from "../inspect/cluster/allow-list.ts";
import { firstReads } from "../inspect/cluster/first-reads.ts";
import { type Snapshot, unlessHidden } from "../inspect/cluster/snapshot.ts";
import type { Client } from "../kube/client.ts";
import type { Discovery } from "../kube/discovery.ts";
import { ListCache } from "../kube/list-cache.ts";
import type { Lister } from "../kube/lister.ts";
import type { ReadCache } from "../kube/read-cache.ts";
import { WatchCache } from "../kube/watch-cache.ts";
import { parseArguments } from "../needs/arguments.ts";
import type { Need } from "../needs/need.ts";
import { UsageError } from "../util/errors.ts";
import { quoted } from "../util/text.ts";
import { type ClusterFlags, type Flags, openCluster } from "./flags.ts";

/** The one `TYPE/NAME` or `TYPE NAME` that `why` and `release` take, if there is one. */
export function readTarget(args: readonly string[], everything: string | undefined): Need | undefined {
  if (args.length === 0) return undefined;
  if (everything) throw new UsageError(`give a name or ${everything}, not both`);
  const { needs, errors } = parseArguments(args, []);
  if (errors.length > 0) throw new UsageError(errors.map(({ message }) => message).join("; "));
  const [need] = needs;
  if (!need || needs.length > 1) throw new UsageError("name one object, such as deployment/api");
  if (need.kind === "object" && (need.allNamespaces || need.fieldSelector))
    throw new UsageError("-A and --field-selector belong in a need only for check and wait");
  if (need.kind === "object" && need.name === undefined && !need.selector)
    throw new UsageError(`write TYPE/NAME, such as deployment/${need.type === "deployment" ? "api" : need.type}`);
  return need;
}

export function namespaceOf(need: Need, fallback: string): string {
  return (need.kind === "object" && need.namespace) || fallback;
}

/** The workload that a target names. Undefined if it names something else. */
export async function findWorkload(
  lister: Lister,
  discovery: Discovery,
  namespace: string,
  need: Need,
): Promise<Workload | undefined> {
  if (need.kind !== "object") return undefined;
  if (!discovery.served?.resolve(need.type).resource) await discovery.refresh();
  if (!discovery.served) throw discovery.error;
  const resolution = discovery.served.resolve(need.type);
  if (!resolution.resource) throw new UsageError(`${need.type}: ${resolution.reason}`);
  const resource = [PODS, ...CONTROLLERS].find((each) => sameType(each, resolution.resource));
  if (!resource || need.name === undefined) return undefined;
  const [object] = await lister.list({ resource, namespace, name: need.name });
  if (object) return workloadOf(object);
  throw new UsageError(`there is no ${titleOf({ kind: resource.kind, name: need.name })} in namespace ${namespace}`);
}

/** The custom resource that a target names, if it controls one of these pods. It is not read, so that takes no right. */
export async function findOperator(
  discovery: Discovery,
  need: Need,
  pods: () => Promise<readonly Workload[]>,
): Promise<Workload | undefined> {
  if (need.kind !== "object" || need.name === undefined) return undefined;
  const resource = discovery.served?.resolve(need.type).resource;
  if (!resource?.group.includes(".")) return undefined;
  const kind = operatorKind(resource);
  const pod = (await pods()).find(({ operator }) => operator?.kind === kind && operator.name === need.name);
  return pod && reportedAs(pod);
}

/** A target that is neither of the two gives undefined. */
export async function findWorkloadOrOperator(
  snapshot: Snapshot,
  discovery: Discovery,
  namespace: string,
  need: Need,
): Promise<Workload | undefined> {
  const pods = async (): Promise<Workload[]> => ((await snapshot.pods(namespace)) ?? []).map((pod) => pod.workload);
  return (await findWorkload(snapshot.lister, discovery, namespace, need)) ?? findOperator(discovery, need, pods);
}

export type TargetFlags = ClusterFlags & Flags<"allNamespaces" | "output">;

export interface Opened {
  client: Client;
  /** A `WatchCache` under `--watch`. */
  cache: ReadCache;
  engine: Engine;
  target: Need | undefined;
  namespace: string;
  /** Undefined for all namespaces. */
  scope: string | undefined;
}

/** What `why` and `timeline` were asked about, and an engine that sees addresses as the gate does. */
export async function openTarget(
  args: readonly string[],
  flags: TargetFlags & { watch?: boolean; dependents?: boolean },
): Promise<Opened> {
  const target = readTarget(args, flags.allNamespaces ? "-A" : undefined);
  const { client, namespace: current } = await openCluster(flags);
  const cache = flags.watch ? new WatchCache(client) : new ListCache(client);
  const namespace = target ? namespaceOf(target, current) : current;
  const scope = flags.allNamespaces ? undefined : namespace;
  cache.prefetch(firstReads(flags.dependents ? undefined : scope));
  const [engine] = await Promise.all([engineWithGatesAddresses(client, cache), requireNamespace(cache, scope)]);
  void Promise.all([engine.types.discovery.refresh(), engine.ruleCache.load(true)]);
  return { client, cache, engine, target, namespace, scope };
}

/** Every list in a misspelt namespace is empty, which would pass for "nothing is held". */
export async function requireNamespace(lister: Lister, name: string | undefined): Promise<void> {
  const found = name === undefined ? undefined : await lister.list({ resource: NAMESPACES, name }).catch(unlessHidden);
  if (found?.length === 0) throw new UsageError(`there is no namespace ${quoted(name ?? "")}`);
}
