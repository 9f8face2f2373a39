import { workloadResource } from "../api/kinds.ts";
import { API_SERVICES, NEED_SETS, sameType, SERVICES } from "../api/resource.ts";
import { podsBehind, podsBehindApi } from "../engine/evaluation/links.ts";
import type { Reader } from "../engine/evaluation/reader.ts";
import type { Need } from "../needs/need.ts";
import type { PlacedNeed } from "../core/declarations/field-error.ts";
import { type ProvidedNeed, waitsForPods } from "../core/policies/policy-warnings.ts";

/** The needs that running workloads meet, whatever their state now. NeedSets are opened up. */
export function providedNeeds(needs: readonly PlacedNeed[], reader: Reader): ProvidedNeed[] {
  return needs.flatMap(({ need: listed, path }) => {
    const set = listed.kind === "needset" ? reader.list({ resource: NEED_SETS, name: listed.name }).value : undefined;
    return (set?.[0]?.needSet?.needs ?? [listed])
      .filter(waitsForPods)
      .flatMap((need) =>
        [...new Set(providerNamespaces(need, reader))].map((namespace) => ({ need, path, namespace })),
      );
  });
}

function providerNamespaces(need: Need, reader: Reader): (string | undefined)[] {
  if (need.kind === "apiversion") return podsBehindApi(need, reader).map(({ namespace }) => namespace);
  if (need.kind !== "object") return [];
  const type = reader.types(() => true).value?.resolve(need.type).resource;
  if (!type) return [];
  const { name, namespace, selector, tests } = need;
  if (workloadResource(type.kind)?.group === type.group) return type.kind === "CronJob" ? [] : [namespace];
  if (tests.length > 0) return [];
  if (sameType(type, SERVICES)) {
    // A Service that is not there yet most likely selects pods. One with no selector has no provider in the cluster.
    const found = namespace ? reader.list({ resource: type, namespace, name, selector }).value : undefined;
    return found?.length && !found.some(({ selects }) => selects) ? [] : [namespace];
  }
  if (!sameType(type, API_SERVICES) && !type.kind.endsWith("WebhookConfiguration")) return [];
  return podsBehind(reader.list({ resource: type, name, selector }).value ?? [], reader).map((pods) => pods.namespace);
}
