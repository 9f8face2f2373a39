import type { KubeObject } from "../../api/object.ts";
import { NEED_SETS, sameType } from "../../api/resource.ts";
import type { Reader } from "../../engine/evaluation/reader.ts";
import { summarize } from "../../engine/evaluation/summary.ts";

/** A reader in which the files' NeedSets stand in for the cluster's. */
export function withNeedSets(needSets: readonly KubeObject[]): (cluster: Reader) => Reader {
  const sets = new Map(needSets.map((set) => [set.metadata?.name, summarize(NEED_SETS, set)]));
  return (cluster) => ({
    ...cluster,
    list(query) {
      const set = sameType(query.resource, NEED_SETS) && sets.get(query.name);
      return set ? { value: [set] } : cluster.list(query);
    },
  });
}
