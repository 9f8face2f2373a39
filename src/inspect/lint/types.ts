import type { KubeObject } from "../../api/object.ts";
import { at, groupOf } from "../../readiness/fields.ts";
import { addTo, cached } from "../../util/maps.ts";
import { nearest } from "../../util/text.ts";
import { BUILT_IN_TYPES, type KnownType, likelySlipOf, typeOf } from "../../manifests/built-in-types.ts";

/** A guess compares a word with every type, so input with endless types and misspellings would take quadratic time. */
const MAX_GUESSES = 200;

/** For a kind whose CRD is not in the files, the name is all there is to go by. */
const CLUSTER_SCOPED =
  /^(Namespace|Node|PersistentVolume|CustomResourceDefinition|APIService|Cluster\w+|(?!SecretProvider)\w+Class|CSI(Driver|Node)|(Mutating|Validating)\w+|NeedSet)$/;

/** The built-in types, and those that a set of manifests defines or uses. */
export class KnownTypes {
  private readonly types = new Map<string, KnownType>();
  /** By `SPELLING` and by `SPELLING.GROUP`. */
  private readonly bySpelling = new Map<string, KnownType[]>();
  private readonly guesses = new Map<string, string | undefined>();
  private readonly scopes = new Map<string, unknown>();

  constructor(objects: readonly KubeObject[]) {
    const add = (type: KnownType) => {
      if (this.types.has(`${type.group}/${type.kind}`)) return;
      this.types.set(`${type.group}/${type.kind}`, type);
      for (const spelling of type.spellings)
        for (const key of [spelling, `${spelling}.${type.group}`]) addTo(this.bySpelling, key, type);
    };
    BUILT_IN_TYPES.forEach(add);
    for (const { spec } of objects.filter(({ kind }) => kind === "CustomResourceDefinition")) {
      const [kind, ...names] = ["kind", "plural", "singular", "shortNames"].map((name) => at(spec, "names", name));
      const group = at(spec, "group");
      if (typeof group !== "string" || typeof kind !== "string") continue;
      add(typeOf(group, kind, names.flat()));
      this.scopes.set(`${group}/${kind}`, at(spec, "scope"));
    }
    for (const object of objects)
      if (!this.types.has(`${groupOf(object)}/${object.kind}`)) add(typeOf(groupOf(object), object.kind ?? ""));
  }

  resolve(text: string): KnownType | undefined {
    const [word, group] = split(text);
    return this.bySpelling.get(group === undefined ? word : `${word}.${group}`)?.[0];
  }

  isNamespaced(group: string, kind: string): boolean {
    const scope = this.scopes.get(`${group}/${kind}`);
    return scope ? scope !== "Cluster" : !CLUSTER_SCOPED.test(kind);
  }

  /** What an unknown type is a slip for. The cluster may well have types that the files do not, so this is strict. */
  meant(text: string): string | undefined {
    return cached(this.guesses, text, () => (this.guesses.size < MAX_GUESSES ? this.guess(text) : undefined));
  }

  private guess(text: string): string | undefined {
    const [word, group] = split(text);
    const spellings = this.inGroup(group).flatMap((type) => type.spellings);
    const others = group === undefined ? ["apiversion", "needset"] : [];
    const guess = likelySlipOf(word, [...spellings, ...others]);
    if (guess) return guess + text.slice(word.length);
    const homes = (this.bySpelling.get(word) ?? []).map((type) => type.group);
    const home = group ? nearest(group, homes) : undefined;
    return home && `${word}.${home}`;
  }

  private inGroup(group: string | undefined): KnownType[] {
    return [...this.types.values()].filter((type) => group === undefined || type.group === group);
  }
}

function split(text: string): [word: string, group?: string] {
  const [word = "", ...rest] = text.replace(/\.$/, "").split(".");
  return rest.length === 0
    ? [word]
    : [word, rest.slice(/^v\d+((alpha|beta)\d+)?$/.test(rest[0] ?? "") ? 1 : 0).join(".")];
}
