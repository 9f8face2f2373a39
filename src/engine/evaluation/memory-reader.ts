import type { KubeObject } from "../../api/object.ts";
import { CRDS, nameOf, type Resource, sameType } from "../../api/resource.ts";
import { formatSelector, matches } from "../../needs/selector.ts";
import { groupOf, listAt, textAt } from "../../readiness/fields.ts";
import type { Rules } from "../../readiness/rules.ts";
import { cached, groupBy } from "../../util/maps.ts";
import { printable } from "../../util/text.ts";
import type { Outcome, Query, Reader, Reading } from "./reader.ts";
import { summarize, type Summary } from "./summary.ts";

type Index = Map<string, KubeObject[]>;

function absent(detail: string): Outcome {
  return { state: "unknown", reason: "not in the input", detail: printable(detail, 400), obstacle: "absent" };
}

const NO_DISCOVERY = absent("discovery was not checked, as that takes a cluster");

function definedBy({ spec }: KubeObject): Pick<Resource, "group" | "kind" | "plural"> {
  const kind = textAt(spec, "names", "kind");
  return { group: textAt(spec, "group"), kind, plural: textAt(spec, "names", "plural") || kind };
}

/**
 * Reads objects that came from files. Files hold only part of a cluster, so a query that matches nothing gets the
 * obstacle `absent`, not an empty list: the object may well exist.
 */
export class MemoryReader implements Reader {
  private readonly byType: Index;
  private readonly crds: Index;
  /** Built on first use, by type and by the name or label asked for, so that judging many objects stays linear. */
  private readonly indexes = new Map<string, Index>();

  constructor(
    objects: readonly KubeObject[],
    private readonly rules?: Rules,
  ) {
    this.byType = groupBy(objects, (object) => `${groupOf(object)}/${textAt(object, "kind")}`);
    this.crds = groupBy(this.ofType(CRDS), (crd) => `${definedBy(crd).group}/${definedBy(crd).kind}`);
  }

  types(): { problem: Outcome } {
    return { problem: NO_DISCOVERY };
  }

  probe(): Outcome {
    return NO_DISCOVERY;
  }

  list(query: Query): Reading<readonly Summary[]> {
    const { resource, name, selector = [], tests } = query;
    // Of two objects with one name, the later one stands, as with kubectl apply.
    const found =
      name === undefined
        ? this.candidates(query).filter(({ metadata }) => matches(selector, metadata?.labels))
        : this.candidates(query).slice(-1);
    if (found.length > 0) return { value: found.map((object) => summarize(resource, object, tests, this.rules)) };
    const wanted = name === undefined ? ` -l ${formatSelector(selector)}` : `/${name}`;
    return { problem: absent(`${resource.kind.toLowerCase()}${wanted} is not in the input, and was not checked`) };
  }

  /** The plural of a custom object's type, if the input has a CRD that defines the object's version. */
  pluralOf(object: KubeObject): string | undefined {
    const crd = this.crds.get(`${groupOf(object)}/${textAt(object, "kind")}`)?.at(-1);
    const isOwn = (version: unknown) => textAt(object, "apiVersion").endsWith(`/${textAt(version, "name")}`);
    return crd && listAt(crd.spec, "versions").some(isOwn) ? definedBy(crd).plural : undefined;
  }

  private ofType({ group, kind }: Resource): KubeObject[] {
    return this.byType.get(`${group}/${kind}`) ?? [];
  }

  /** The objects in the query's namespace that have its name, or else the first label that its selector fixes. */
  private candidates({ resource, namespace, name, selector }: Query): KubeObject[] {
    const term = selector?.find(({ operator, values }) => operator === "In" && values.length === 1);
    const path = name !== undefined ? ["name"] : term ? ["labels", term.key] : [];
    const scoped = resource.namespaced && namespace !== undefined;
    const id = JSON.stringify([nameOf(resource), scoped, path]);
    const index = cached(this.indexes, id, () => {
      // A CRD's name follows from its spec, so one that was cut down to its spec is found too.
      const valueOf = (object: KubeObject) =>
        sameType(resource, CRDS) && name !== undefined ? nameOf(definedBy(object)) : textAt(object.metadata, ...path);
      const keyOf = (object: KubeObject) => `${scoped ? textAt(object.metadata, "namespace") : ""}/${valueOf(object)}`;
      return groupBy(this.ofType(resource), keyOf);
    });
    return index.get(`${scoped ? namespace : ""}/${name ?? term?.values[0] ?? ""}`) ?? [];
  }
}
