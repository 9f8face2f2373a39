import type { FieldPath } from "../../core/declarations/field-error.ts";

const [START, END, FIRST, TYPE] = [0, 1, 2, 3];
const WIDTH = 4;
/** The children of a collection larger than this are indexed once, so that many look-ups in a List stay linear. */
const INDEXED_SIZE = 16;

/** A type of zero or more marks an alias, and is the node that it refers to. */
export const NODE = { scalar: -1, sequence: -2, mapping: -3 } as const;

/** Where a field's name, or a list's item, is written, and the node of its value. */
type Children = Map<string | number, { label: number; value: number }>;

/**
 * Where each node of a YAML text is written, in 16 bytes a node. Nodes are numbered as they end, so the descendants
 * of a node are those from its `first` up to itself.
 */
export class Positions {
  count = 0;
  private table = new Int32Array(256 * WIDTH);
  private readonly indexed = new Map<number, Children>();
  private lineStarts?: number[];

  constructor(readonly text: string) {}

  /** `start` may lie in the space and comments before the node. */
  add(start: number, end: number, first: number, type: number): number {
    if (this.count * WIDTH === this.table.length) {
      const larger = new Int32Array(this.table.length * 2);
      larger.set(this.table);
      this.table = larger;
    }
    const row = this.count * WIDTH;
    this.table[row + START] = start;
    this.table[row + END] = end;
    this.table[row + FIRST] = first;
    this.table[row + TYPE] = type;
    return this.count++;
  }

  startOf(node: number): number {
    return this.skipSpace(this.get(node, START));
  }

  skipSpace(offset: number): number {
    const { text } = this;
    for (; ; offset++) {
      if (text[offset] === "#") offset = text.indexOf("\n", offset);
      if (offset < 0) return text.length;
      if (text[offset] !== " " && text[offset] !== "\n" && text[offset] !== "\t") return offset;
    }
  }

  isKey(node: number): boolean {
    let offset = this.get(node, END);
    while (this.text[offset] === " " || this.text[offset] === "\t") offset++;
    return this.get(node, TYPE) === NODE.scalar && this.text[offset] === ":";
  }

  /** The line of a field, or of the nearest field above it that exists. `inner` is a line within its text. */
  lineOf(root: number, path: FieldPath, inner?: number): number {
    let [node, label] = [root, root];
    for (const step of path) {
      const child = this.childrenOf(node).get(this.get(node, TYPE) === NODE.sequence ? Number(step) : step);
      if (!child) return this.lineAt(this.startOf(label));
      label = child.label;
      node = this.get(child.value, TYPE) >= 0 ? this.get(child.value, TYPE) : child.value;
    }
    // Only a `|` block keeps its lines as they are in the file.
    const start = this.startOf(node);
    const isBlock = inner && /^([&!]\S* +)*\|/.test(this.text.slice(start, start + 200));
    return isBlock ? this.lineAt(start) + inner : this.lineAt(this.startOf(label));
  }

  lineAt(offset: number): number {
    const starts = (this.lineStarts ??= [0]);
    for (let next = starts.at(-1) ?? 0; next <= offset;) {
      next = this.text.indexOf("\n", next) + 1 || Infinity;
      starts.push(next);
    }
    let [low, high] = [0, starts.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  private get(node: number, column: number): number {
    return this.table[node * WIDTH + column] ?? 0;
  }

  private childrenOf(parent: number): Children {
    const known = this.indexed.get(parent);
    if (known) return known;
    const nodes: number[] = [];
    for (let node = parent - 1; node >= this.get(parent, FIRST); node = this.get(node, FIRST) - 1) nodes.push(node);
    const children: Children = new Map();
    for (const [index, node] of nodes.reverse().entries()) {
      if (this.get(parent, TYPE) === NODE.sequence) children.set(index, { label: node, value: node });
      else if (this.isKey(node)) {
        const key = this.text.slice(this.startOf(node), this.get(node, END)).trim();
        children.set(key.replace(/^["']|["']$/g, ""), { label: node, value: nodes[index + 1] ?? node });
      }
    }
    if (nodes.length > INDEXED_SIZE) this.indexed.set(parent, children);
    return children;
  }
}
