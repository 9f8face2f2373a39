import { isCollection, isNode, isPair, type Node, type Pair, type YAMLMap, type YAMLSeq } from "yaml";
import { toYaml } from "./yaml.ts";

export type Entry = Node | Pair;

/** A document's text and the edits to it. It knows YAML's layout: indentation, dashes, commas and line ends. */
export class SourceText {
  private readonly edits: { start: number; end: number; text: string }[] = [];
  private readonly lineEnding: string;

  constructor(private readonly text: string) {
    this.lineEnding = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  }

  toString(): string {
    let at = 0;
    const pieces = this.edits
      .toSorted((a, b) => a.start - b.start || a.end - b.end)
      .map(({ start, end, text }) => {
        const kept = this.text.slice(at, start);
        at = Math.max(at, end);
        return kept + text.replaceAll("\n", this.lineEnding);
      });
    return pieces.join("") + this.text.slice(at);
  }

  /** Writes a value in place of an entry's own. `anchor` is the name that later aliases know it by. */
  replace(parent: YAMLMap | YAMLSeq, entry: Entry, value: unknown, anchor?: string): void {
    const node = isPair(entry) ? entry.value : entry;
    const [start, end] = [this.startOf(node), this.endOf(entry)];
    const label = anchor ? `&${anchor} ` : "";
    const column = this.columnOf(this.markOf(parent, entry));
    if (parent.flow || !isPair(entry)) return void this.edits.push({ start, end, text: label + JSON.stringify(value) });
    const colon = this.text.indexOf(":", this.endOf(entry.key)) + 1;
    const [head = "", ...body] = toYaml({ k: value }).slice("k:".length, -1).split("\n");
    // A comment after a one-line value would become part of a block of text, so it moves up to the key's line.
    const lineEnd = this.lineEnd(end, false);
    const comment = this.text.slice(Math.max(end, colon), lineEnd).trimEnd();
    const text = [
      `${anchor ? ` &${anchor}` : ""}${head}${comment}`,
      ...body.map((line) => (line ? " ".repeat(column) + line : "")),
    ].join("\n");
    this.edits.push({ start: colon, end: lineEnd, text });
  }

  /** Adds lines to the end of a `|` block. */
  append(scalar: Node, lines: string): void {
    const end = this.endOf(scalar);
    const indent = /[\r\n]( +)\S/.exec(this.text.slice(this.startOf(scalar), end))?.[1] ?? "";
    this.insertLines(this.lineEnd(end, true), lines, indent);
  }

  add(map: YAMLMap, fields: Record<string, unknown>, first: boolean): void {
    const [head, last] = [map.items[0], map.items.at(-1)];
    if (!map.flow && head && last) {
      const start = this.startOf(head);
      const indent = " ".repeat(this.columnOf(start));
      if (first) this.edits.push({ start, end: start, text: toYaml(fields).replace(/\n(?!\n)/g, `\n${indent}`) });
      else this.insertLines(this.lineEnd(this.endOf(last), true), toYaml(fields), indent);
      return;
    }
    const start = head ? this.startOf(head) : this.startOf(map) + 1;
    const indent = head && this.beginsLine(start) ? `\n${this.text.slice(this.lineStart(start), start)}` : undefined;
    const json = (value: unknown) =>
      indent ? JSON.stringify(value, null, 2).replaceAll("\n", indent) : JSON.stringify(value);
    const pairs = Object.entries(fields).map(([key, value]) => `${JSON.stringify(key)}: ${json(value)}`);
    this.edits.push({ start, end: start, text: [...pairs, ...(head ? [""] : [])].join(`,${indent ?? " "}`) });
  }

  /** Takes entries out of a collection that keeps at least one. A comment above an entry stays. */
  remove(parent: YAMLMap | YAMLSeq, gone: ReadonlySet<unknown>): void {
    const items: unknown[] = parent.items;
    const entries = items.filter((entry): entry is Entry => isPair(entry) || isNode(entry));
    const lastKept = entries.findLastIndex((entry) => !gone.has(entry));
    for (const [index, entry] of entries.entries()) {
      if (!gone.has(entry)) continue;
      const [start, end] = [this.markOf(parent, entry), this.endOf(entry)];
      const next = entries[index + 1];
      if (!parent.flow && this.beginsLine(start))
        this.edits.push({ start: this.lineStart(start), end: this.lineEnd(end, true), text: "" });
      else if (next && index < lastKept) this.edits.push({ start, end: this.markOf(parent, next), text: "" });
      else this.edits.push({ start: this.endOf(entries[index - 1]), end, text: "" });
    }
  }

  private insertLines(at: number, lines: string, indent: string): void {
    const text = lines.replace(/^(?=.)/gm, indent);
    this.edits.push({ start: at, end: at, text: /[\r\n]/.test(this.text.charAt(at - 1)) ? text : `\n${text}` });
  }

  /** Where an entry begins, with its dash or its anchor. */
  private markOf(parent: YAMLMap | YAMLSeq, entry: Entry): number {
    if (isPair(entry)) return this.startOf(entry);
    const token = parent.srcToken;
    const item = token && "items" in token ? token.items.find(({ value }) => value === entry.srcToken) : undefined;
    return item?.start.find(({ type }) => /^(seq-item-ind|anchor|tag)$/.test(type))?.offset ?? this.startOf(entry);
  }

  private startOf(entry: unknown): number {
    return isPair(entry) ? this.startOf(entry.key) : isNode(entry) ? (entry.range?.[0] ?? 0) : 0;
  }

  /** The end of an entry's last value. The library's own range also takes in the comments that follow. */
  private endOf(entry: unknown): number {
    if (isPair(entry)) return Math.max(this.endOf(entry.key) + 1, this.endOf(entry.value));
    if (isCollection(entry) && !entry.flow) return this.endOf(entry.items.at(-1));
    let end = isNode(entry) ? (entry.range?.[1] ?? 0) : 0;
    while (end > 0 && /\s/.test(this.text.charAt(end - 1))) end--;
    return end;
  }

  private lineStart(at: number): number {
    while (at > 0 && !/[\r\n]/.test(this.text.charAt(at - 1))) at--;
    return at;
  }

  private lineEnd(at: number, withBreak: boolean): number {
    const rest = withBreak ? /[^\r\n]*(\r\n?|\n)?/y : /[^\r\n]*/y;
    rest.lastIndex = at;
    return at + (rest.exec(this.text)?.[0].length ?? 0);
  }

  private columnOf(at: number): number {
    return at - this.lineStart(at);
  }

  private beginsLine(at: number): boolean {
    return this.text.slice(this.lineStart(at), at).trim() === "";
  }
}
