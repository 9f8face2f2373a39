import type { KubeObject } from "../../api/object.ts";
import { CONFIG_MAPS, sameType } from "../../api/resource.ts";
import type { Scope } from "../../kube/list.ts";
import type { ReadCache } from "../../kube/read-cache.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import type { Query, Reader } from "../evaluation/reader.ts";
import { builtInSummary, summarize } from "../evaluation/summary.ts";
import { narrowing } from "./caches.ts";
import type { LiveSources } from "./live.ts";
import { failedRead, type Objects, settle } from "./settle.ts";

/** As `Live`, for a command that looks at many workloads: every object comes from the command's `ReadCache`. */
export class FromCache {
  constructor(
    private readonly cache: ReadCache,
    private readonly sources: LiveSources,
  ) {}

  settle<T>(look: (reader: Reader) => T, deadline: number): Promise<T> {
    const { cache } = this;
    const { discovery, probes, dial } = this.sources;
    return settle(look, deadline, {
      discovery,
      dial,
      peek: (query) => {
        const objects = cache.peek(scopeOf(query));
        return objects && this.judged(query, objects);
      },
      list: (query) =>
        cache.list(scopeOf(query)).then(
          (objects) => this.judged(query, objects),
          (error: unknown) => failedRead(error, query),
        ),
      probe: (api) => probes.live(api, false),
      poll: (key, ask) => cache.poll(key, ask, deadline),
    });
  }

  private judged({ resource, tests }: Query, objects: readonly KubeObject[]): Objects {
    // A ReadinessRule can change while the object does not, but none applies to a built-in type.
    const reusable = !tests?.length && isBuiltIn(resource.group);
    return {
      value: objects.map((object) =>
        reusable ? builtInSummary(resource, object) : summarize(resource, object, tests, this.sources.rules),
      ),
    };
  }
}

function scopeOf(query: Query): Scope {
  const { resource, namespace, tests } = query;
  // The cache may come to list every ConfigMap, and only a test reads their data.
  return { resource, namespace, metadataOnly: sameType(resource, CONFIG_MAPS) && !tests?.length, ...narrowing(query) };
}
