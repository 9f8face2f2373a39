import type { KubeObject } from "../api/object.ts";
import { EVENTS, type Resource } from "../api/resource.ts";
import { hasCode } from "../kube/client.ts";
import type { Scope } from "../kube/list.ts";
import type { Lister } from "../kube/lister.ts";
import { textAt } from "../readiness/fields.ts";
import type { State } from "../readiness/verdict.ts";
import { cached, groupBy, memoized } from "../util/maps.ts";
import { timeOf } from "./event-times.ts";
import { type Node, objectTitle, subjectOf } from "./graph.ts";

/** The reader may not read the object, which says nothing of whether it exists. */
export const HIDDEN = "hidden";

function hidden(error: unknown): typeof HIDDEN {
  // A type that is not served, such as a driver's custom resource, tells as little as one that is forbidden.
  if (hasCode(error, 403, 404)) return HIDDEN;
  throw error;
}

const byInvolvedUid = memoized((events: readonly KubeObject[]) =>
  groupBy(events, (event) => textAt(event, "involvedObject", "uid")),
);

/** What one trace has read about broken objects, and their nodes. Pods that lack the same thing share its node. */
export class Evidence {
  private readonly nodes = new Map<string, Node>();
  private readonly lists = new Map<string, Promise<readonly KubeObject[] | typeof HIDDEN>>();

  constructor(private readonly lister: Lister) {}

  node(
    type: Pick<Resource, "kind" | "group">,
    name: string,
    namespace: string | undefined,
    state: State,
    reason: string,
  ): Node {
    const subject = subjectOf(type, name, namespace);
    const about = { title: objectTitle(type, name), namespace, subject, state, reason };
    return cached(this.nodes, `${subject} ${reason}`, () => ({ type: "object", ...about, notes: [], causes: [] }));
  }

  async read(scope: Scope & { name: string }): Promise<KubeObject | undefined | typeof HIDDEN> {
    // A volume may name anything, and the API server refuses a path that holds such a name.
    if (/^\.{0,2}$|[/%]/.test(scope.name)) return undefined;
    const found = await this.list(scope);
    return found === HIDDEN ? HIDDEN : found[0];
  }

  /** An object's Events that the field selector matches, newest first. */
  async events({ metadata }: KubeObject, fieldSelector: string): Promise<KubeObject[]> {
    const events = await this.list({ resource: EVENTS, namespace: metadata?.namespace, fieldSelector });
    const own = events === HIDDEN ? [] : (byInvolvedUid(events).get(metadata?.uid ?? "") ?? []);
    return own.toSorted((a, b) => timeOf(a).localeCompare(timeOf(b))).reverse();
  }

  private list(scope: Scope): Promise<readonly KubeObject[] | typeof HIDDEN> {
    return cached(this.lists, JSON.stringify(scope), () => this.lister.list(scope).catch(hidden));
  }
}
