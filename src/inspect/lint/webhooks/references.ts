import { groupOf, isFields, textAt } from "../../../readiness/fields.ts";
import { groupBy, memoized } from "../../../util/maps.ts";
import type { Bundle, Item } from "../bundle.ts";

/** Whether two objects may end up in one namespace. A cluster-scoped object is within reach of every namespace. */
export type MayShareNamespace = (a: Item, b: Item) => boolean;

/** A word in an object's fields, which may be the name of another object. */
interface Word {
  name: string;
  /** The kind that the field says it names, in lower case: `secret` for `secretKeyRef.name`. */
  hint: string;
  /** The whole value and the `namespace` field beside it, either of which may say where the other object is. */
  context: string;
}

/** Fields that name no other object. Labels often repeat a release's name, which many of its objects have. */
const NOT_REFERENCES = /^(labels|matchLabels|selector|status|image|versions|binaryData)$/;
const OWN_NAME_FIELDS = /^(name|generateName|namespace)$/;

/** Which objects of the input name which others. It errs towards finding a reference. */
export class References {
  private readonly byName: Map<string, Item[]>;
  readonly wordsOf = memoized(({ object }: Item): Word[] => {
    const metadata = Object.entries(object.metadata ?? {}).filter(([key]) => !OWN_NAME_FIELDS.test(key));
    const fields = object.kind === "Secret" ? {} : object;
    return wordsIn({ ...fields, apiVersion: "", kind: "", metadata: Object.fromEntries(metadata) }, "", "", []);
  });

  constructor(
    { items }: Bundle,
    private readonly mayShareNamespace: MayShareNamespace,
  ) {
    this.byName = groupBy(items, ({ name }) => name);
  }

  from(item: Item): Item[] {
    return this.wordsOf(item).flatMap((word) =>
      (this.byName.get(word.name) ?? []).filter((other) => this.reaches(item, word, other) && isNamedAs(other, word)),
    );
  }

  /** The Secrets and ConfigMaps that an item uses and the input lacks, so that something else has to make them. */
  missingFor(item: Item): string[] {
    const isPresent = (word: Word) =>
      this.byName.get(word.name)?.some((other) => isFilled(other, word.hint) && this.reaches(item, word, other));
    return this.wordsOf(item)
      .filter((word) => /(secrets?|configmap)$/.test(word.hint) && !isPresent(word))
      .map(({ name }) => name);
  }

  private reaches(item: Item, { context }: Word, other: Item): boolean {
    return item.namespace === "" || this.mayShareNamespace(item, other) || context.includes(other.namespace);
  }
}

function isFilled({ kind, object }: Item, hint: string): boolean {
  const size = (field: string) => Object.keys((object as Record<string, object>)[field] ?? {}).length;
  return hint.includes(kind.toLowerCase()) && size("data") + size("stringData") + size("binaryData") > 0;
}

/** A flag or a variable may name a core object in any way. A chart gives many others the release's name by chance. */
function isNamedAs({ kind, object }: Item, { hint }: Word): boolean {
  const lower = kind.toLowerCase();
  return (groupOf(object) === "" && kind !== "Pod") || (hint !== "" && (hint.endsWith(lower) || lower.endsWith(hint)));
}

function wordsIn(value: unknown, hint: string, namespace: string, words: Word[]): Word[] {
  if (typeof value === "string") {
    const context = `${value} ${namespace}`;
    // `db.data.svc` names the Service `db`.
    const names = (value.match(/[a-z\d][-a-z\d.:]*/g) ?? []).flatMap((word) => [word, word.replace(/[.:].*/, "")]);
    for (const name of new Set(names))
      words.push({ name, hint: name === value || value.endsWith(`/${name}`) ? hint : "", context });
  } else if (Array.isArray(value)) for (const each of value) wordsIn(each, hint, namespace, words);
  else if (isFields(value)) {
    for (const [key, field] of Object.entries(value)) {
      if (NOT_REFERENCES.test(key)) continue;
      const named = key === "name" ? textAt(value, "kind").toLowerCase() || hint : hintOf(key);
      wordsIn(field, named, textAt(value, "namespace"), words);
    }
  }
  return words;
}

function hintOf(key: string): string {
  if (key.endsWith("/inject-ca-from")) return "certificate";
  return key.replace(/(Name|KeyRef|Ref)s?$/, "").toLowerCase();
}
