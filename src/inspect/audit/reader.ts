import type { KubeObject } from "../../api/object.ts";
import { NEED_SETS, sameType } from "../../api/resource.ts";
import type { Reader } from "../../engine/evaluation/reader.ts";
import { summarize, type Summary } from "../../engine/evaluation/summary.ts";
import { groupBy, memoized } from "../../util/maps.ts";

/** Past this many namespaces, one list for the whole cluster is cheaper than a read in each. */
const FEW = 8;

/**
 * Gives a reader for one namespace's needs, in which the files' NeedSets stand in for the cluster's. What each of many
 * namespaces looks for at home is listed once for all, where the caller may.
 */
export function readerFor(needSets: readonly KubeObject[], namespaces: number): (live: Reader, home: string) => Reader {
  const sets = new Map(needSets.map((set) => [set.metadata?.name, summarize(NEED_SETS, set)]));
  const byNamespace = memoized((all: readonly Summary[]) => groupBy(all, ({ namespace }) => namespace));

  return (live, home) => ({
    ...live,
    list(query) {
      const { resource, namespace, name, selector } = query;
      const set = sameType(resource, NEED_SETS) && sets.get(name);
      if (set) return { value: [set] };
      if (namespace !== home || namespaces <= FEW) return live.list(query);
      const everywhere = { namespace: undefined, name: undefined, selector: name === undefined ? selector : undefined };
      const { value, problem } = live.list({ ...query, ...everywhere });
      if (problem) return problem.obstacle === "forbidden" ? live.list(query) : { problem };
      return { value: (byNamespace(value).get(home) ?? []).filter((each) => name === undefined || each.name === name) };
    },
  });
}
