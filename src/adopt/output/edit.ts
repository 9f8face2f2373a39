import { isDeepStrictEqual } from "node:util";
import { isAlias, isMap, isNode, isPair, isScalar, isSeq, parseDocument, type YAMLMap, type YAMLSeq } from "yaml";
import { at, isFields, listAt, type Fields } from "../../readiness/fields.ts";
import { SourceText, type Entry } from "./source-text.ts";

/** Stands for the value of a node that is being taken out. */
const GONE = Symbol("gone");

/**
 * Edits the text of a document whose value is `old`, so that its value is `wanted`. Parts of `wanted` that do not
 * change must be the same objects as in `old`, and a list may lose items or change them, but not both.
 */
export function editDocument(text: string, old: unknown, wanted: unknown): string {
  // The parser takes neither a lone CR nor a BOM before `---`. The replacements keep every offset for the edits.
  const plain = text.replace(/\r(?!\n)/g, "\n").replace(/^\ufeff---/, "--- ");
  const { contents } = parseDocument(plain, {
    keepSourceTokens: true,
    uniqueKeys: false,
    schema: "failsafe",
    logLevel: "silent",
  });
  const editor = new Editor(new SourceText(text));
  editor.collection(contents, old, wanted);
  return editor.source.toString();
}

class Editor {
  /** Each anchor's value before and after the edits so far. An alias is left alone while that is the value it wants. */
  private readonly anchors = new Map<string, { old: unknown; now: unknown }>();

  constructor(readonly source: SourceText) {}

  collection(node: unknown, old: unknown, wanted: unknown): void {
    if (isMap(node)) this.map(node, isFields(old) ? old : {}, wanted);
    if (isSeq(node)) this.sequence(node, listAt(old), wanted);
  }

  private entry(parent: YAMLMap | YAMLSeq, entry: Entry, old: unknown, wanted: unknown): void {
    const node = isPair(entry) ? entry.value : entry;
    if (isAlias(node)) return wanted === GONE ? undefined : this.alias(parent, entry, node.source, wanted);
    if (!isNode(node)) return;
    const isEmpty = isMap(node) && node.items.length === 0 && !parent.flow;
    const inPlace = wanted === GONE || wanted === old || (isMap(node) && !isEmpty) || isSeq(node);
    if (inPlace) this.collection(node, old, wanted);
    else if (
      isScalar(node) &&
      node.type === "BLOCK_LITERAL" &&
      typeof old === "string" &&
      /\S\n$/.test(old) &&
      String(wanted).startsWith(old)
    )
      this.source.append(node, String(wanted).slice(old.length));
    else this.source.replace(parent, entry, wanted, node.anchor);
    if (node.anchor) this.anchors.set(node.anchor, { old, now: wanted });
  }

  private alias(parent: YAMLMap | YAMLSeq, entry: Entry, name: string, wanted: unknown): void {
    const anchor = this.anchors.get(name);
    if (!anchor || isDeepStrictEqual(anchor.now, wanted)) return;
    // The anchor went with a removed container, so the first alias that is left takes its place.
    const moves = anchor.now === GONE;
    this.source.replace(parent, entry, wanted, moves ? name : undefined);
    if (moves) anchor.now = wanted;
  }

  private map(node: YAMLMap, old: Fields, wanted: unknown): void {
    const keyOf = (key: unknown) => (isScalar(key) ? String(key.value) : "");
    // Of a repeated key, the last one counts.
    const own = new Map(node.items.map((pair) => [keyOf(pair.key), pair]));
    const dropped = (key: string) => Object.hasOwn(old, key) && at(wanted, key) === undefined;
    for (const pair of node.items) {
      const key = keyOf(pair.key);
      if (key === "<<") this.merge(node, pair, wanted === GONE);
      else if (wanted === GONE || dropped(key)) this.entry(node, pair, old[key], GONE);
      else if (own.get(key) === pair) this.entry(node, pair, at(old, key), at(wanted, key));
    }
    if (!isFields(wanted) || wanted === old) return;
    this.source.remove(node, new Set(node.items.filter((pair) => dropped(keyOf(pair.key)))));
    for (const [key, value] of Object.entries(wanted))
      if (!own.has(key) && value !== old[key]) this.source.add(node, { [key]: value }, key === "metadata");
    // A key that comes from `<<` cannot be deleted here, so it is set to null.
    for (const key of Object.keys(old))
      if (dropped(key) && !own.has(key)) this.source.add(node, { [key]: null }, false);
  }

  /** If an edit changed the anchor that `<<` refers to, the old value is written out, so that this map does not change. */
  private merge(parent: YAMLMap | YAMLSeq, entry: Entry, gone: boolean): void {
    const node = isPair(entry) ? entry.value : entry;
    if (isSeq(node)) for (const item of node.items.filter(isNode)) this.merge(node, item, gone);
    else if (isAlias(node) && !gone) this.alias(parent, entry, node.source, this.anchors.get(node.source)?.old);
  }

  private sequence(node: YAMLSeq, old: readonly unknown[], wanted: unknown): void {
    const items = listAt(wanted);
    const gone = new Set<unknown>();
    for (const [index, item] of node.items.entries()) {
      const stays = items.length === old.length || items.includes(old[index]);
      if (!stays) gone.add(item);
      if (isNode(item))
        this.entry(node, item, old[index], !stays ? GONE : items.length === old.length ? items[index] : old[index]);
    }
    if (wanted !== GONE && gone.size > 0) this.source.remove(node, gone);
  }
}
