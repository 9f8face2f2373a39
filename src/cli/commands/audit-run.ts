import type { KubeObject } from "../../api/object.ts";
import { NAMESPACES } from "../../api/resource.ts";
import type { Engine } from "../../engine/engine.ts";
import { engineWithGatesAddresses } from "../../inspect/cluster/allow-list.ts";
import { readDrafts } from "../../inspect/audit/drafts.ts";
import { entriesOf, selects } from "../../inspect/audit/entries.ts";
import { addedKinds, appliedPolicies, gatesReports } from "../../inspect/audit/inventory.ts";
import { withNeedSets } from "../../inspect/audit/reader.ts";
import { Snapshot } from "../../inspect/cluster/snapshot.ts";
import type { Client } from "../../kube/client.ts";
import { ListCache } from "../../kube/list-cache.ts";
import { getOne, listAll } from "../../kube/list.ts";
import { parseNeeds } from "../../needs/parse.ts";
import { exemptionOf, type Policy } from "../../core/policies/needs-policy.ts";
import { coveredAgents } from "../../core/policies/policy-warnings.ts";
import { isSameNode } from "../../core/declarations/requirement.ts";
import { CliError, EXIT, UsageError } from "../../util/errors.ts";
import { didYouMean } from "../../util/text.ts";
import { before } from "../../util/timing.ts";
import { exit } from "../child.ts";
import { type ClusterFlags, type Flags, openCluster } from "../flags.ts";
import { exitCodeOf } from "../report.ts";
import { print, printJson, printWarning } from "../terminal.ts";
import { isEnforced, reportOf } from "./audit-text.ts";

export type AuditFlags = ClusterFlags &
  Flags<"allNamespaces" | "filename" | "output", "timeout"> & { excludeNamespace?: string[] };

export async function audit(names: readonly string[], flags: AuditFlags): Promise<void> {
  const drafts = flags.filename ? await readDrafts(flags.filename) : { policies: [], needSets: [], warnings: [] };
  for (const warning of drafts.warnings) printWarning(warning);
  const { client } = await openCluster(flags);
  const only = flags.allNamespaces ? undefined : flags.namespace;
  const deadline = Date.now() + (flags.timeout.ms || Infinity);
  const inTime = async <T extends object>(work: Promise<T>): Promise<T> => {
    const result = await before(deadline, work);
    if (!result) throw new CliError(`the API server did not answer within ${flags.timeout.text}`, EXIT.unknown);
    return result;
  };

  const cache = new ListCache(client);
  const engine = await inTime(engineWithGatesAddresses(client, cache));
  const policies = named(names, drafts.policies.length > 0 ? drafts.policies : await inTime(appliedPolicies(client)));
  if (policies.length === 0) printWarning("the cluster has no NeedsPolicy; -f previews one from a file");
  for (const need of policies.flatMap(({ requirement }) => requirement.needs.filter(isSameNode)))
    printWarning(`"${need.text}" is left out, as it depends on each pod's node`);
  const snapshot = new Snapshot(cache);
  const [namespaces, excluded, workloads, statuses = []] = await inTime(
    Promise.all([
      namespacesOf(client, only),
      snapshot.excludedNamespaces(),
      addedKinds(engine.types.discovery, policies).then((added) => snapshot.topmost(only, added)),
      snapshot.statusesIn(only),
    ]),
  );
  if (!excluded)
    printWarning(
      "cannot see the gate's webhooks, so kube-system is taken as excluded; --exclude-namespace adds others",
    );
  const inventory = {
    excluded: [...(excluded ?? ["kube-system"]), ...(flags.excludeNamespace ?? [])],
    workloads,
    statuses: new Map(statuses.map((status) => [status.spec.workloadUID, status])),
    reportedIn: gatesReports(drafts.policies.length > 0 ? [] : policies, statuses),
    now: Date.now(),
  };
  const audits = policies.map((policy) => {
    const selected = namespaces.filter((each) => selects(policy, each)).map(({ metadata }) => metadata?.name ?? "");
    return { policy, selected };
  });
  const everyWorkload = [...workloads].flatMap(([namespace, some]) =>
    some.map((workload) => ({ namespace, workload })),
  );
  for (const { policy, selected } of audits) {
    const isEnforcedIn = (name: string): boolean =>
      selected.includes(name) && !inventory.excluded.includes(name) && !exemptionOf(policy, name, inventory.now);
    for (const { message } of coveredAgents(policy, everyWorkload, isEnforcedIn))
      printWarning(`${policy.requirement.source.text}: ${message}`);
  }
  const withDrafts = withNeedSets(drafts.needSets);
  const results = await engine.look(
    (live) =>
      audits.map(({ policy, selected }) => ({
        policy,
        entries: selected.flatMap((name) => entriesOf(policy, name, withDrafts(live), inventory)),
      })),
    deadline,
  );

  const all = results.flatMap(({ entries }) => entries);
  if (flags.output === "json") printJson(all);
  else
    for (const [index, { policy, entries }] of results.entries())
      print([...(index > 0 ? [""] : []), ...reportOf(policy, entries, (need) => isShared(need, engine))].join("\n"));
  await exit(exitCodeOf(all.filter(isEnforced).flatMap(({ lacks }) => lacks)));
}

/** Whether a need means the same thing from every namespace. */
function isShared(text: string, { types }: Engine): boolean {
  const [need] = parseNeeds(text).needs;
  if (need?.kind !== "object" || need.namespace !== undefined) return true;
  return !types.discovery.served?.resolve(need.type).resource?.namespaced;
}

/** Takes `NAME`, `policy/NAME` as messages have it, and `needspolicy.kubeneeds.io/NAME` as kubectl prints it. */
function named(typed: readonly string[], policies: readonly Policy[]): readonly Policy[] {
  if (typed.length === 0) return policies;
  const known = new Map(policies.map((policy) => [policy.name, policy]));
  return [...new Set(typed.map((name) => name.replace(/^(needs)?polic(y|ies)(\.kubeneeds\.io)?\//i, "")))].map(
    (name) => {
      const policy = known.get(name);
      if (policy) return policy;
      const fix = /\.(ya?ml|json)$/.test(name) ? "; give a file with -f" : didYouMean(name, known.keys());
      throw new UsageError(`there is no policy "${name}"${fix}`);
    },
  );
}

async function namespacesOf(client: Client, name: string | undefined): Promise<KubeObject[]> {
  const scope = { resource: NAMESPACES, metadataOnly: true };
  if (name === undefined) return listAll(client, scope);
  const namespace = await getOne(client, { ...scope, name });
  if (!namespace) throw new UsageError(`there is no namespace "${name}"`);
  return [namespace];
}
