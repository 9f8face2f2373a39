import { type EventType, loadAll, type State, YAMLException } from "js-yaml";
import { UsageError } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import { type InputBudget, TooLarge } from "../limits.ts";
import { NODE, Positions } from "./positions.ts";
import { KUBECTL_SCHEMA } from "./scalars.ts";

interface Child {
  node: number;
  value: unknown;
}

/** A node that the parser has begun, and what had been read by then. */
interface Open {
  start: number;
  first: number;
  values: number;
  bytes: number;
  /** How many children it has so far, the last one, and those that `checkKeys` has to see. */
  size: number;
  last?: Child;
  suspects?: { node: number; value: string }[];
}

/** What pasting leaves behind, and the parser's own words do not name. */
const SLIPS: readonly [RegExp, string][] = [
  [/\0/, "this is binary, or UTF-16 with no byte order mark; save it as UTF-8"],
  [/^```/m, "remove the Markdown fence (```)"],
  [/^ *[\u00a0\u3000]|:[\u00a0\u3000]/m, "this line has a no-break or wide space; type an ordinary one"],
  [/^[ \t]*\/[/*] /m, "neither JSON nor YAML has // comments; remove it"],
];
const SUSPECT_KEY = /^(kind$|kubeneeds\.io\/|\/[/*] )|[\u00a0\u3000]/;

/** Each document's value and its node in `positions`. Lines must end in `\n`. Throws a UsageError. */
export function readYaml(text: string, file: string, budget: InputBudget): Pick<Reader, "documents" | "positions"> {
  const reader = new Reader(text, file, budget);
  // `json` lets a key repeat. The budget bounds merges, and a CRD's schema can nest past the default depth.
  const options = { schema: KUBECTL_SCHEMA, json: true, maxDepth: 500, maxTotalMergeKeys: Number.MAX_SAFE_INTEGER };
  try {
    loadAll(text, null, { ...options, listener: (event, state) => reader.listen(event, state) });
  } catch (error) {
    if (error instanceof TooLarge) throw reader.refusal(reader.documentStart, error.message);
    if (!(error instanceof YAMLException)) throw error;
    // The exception's own message quotes the lines around it, which may be a Secret's.
    const alias = /^unidentified alias "(.*)"$/.exec(error.reason)?.[1];
    const offset = error.mark.position;
    throw alias ? reader.unanchored(offset, alias) : reader.syntaxError(offset, printable(error.reason));
  }
  return reader;
}

/** Follows the parser, to note where each node is, to count it, and to refuse what would silently lose a field. */
class Reader {
  readonly documents: Child[] = [];
  readonly positions: Positions;
  documentStart = 0;
  private readonly stack: Open[] = [];
  private readonly anchors = new Map<string, Child & { values: number; bytes: number }>();

  constructor(
    private readonly text: string,
    private readonly file: string,
    private readonly budget: InputBudget,
  ) {
    this.positions = new Positions(text);
  }

  listen(event: EventType, state: State & { anchor?: string | null }): void {
    const { used } = this.budget;
    const start = state.position;
    if (event === "open") {
      if (this.stack.length === 0) this.documentStart = start;
      this.stack.push({ start, first: this.positions.count, values: used.values, bytes: used.bytes, size: 0 });
      return;
    }
    const open = this.stack.pop();
    if (!open) return;
    const value: unknown = state.result;
    // In a block, the parser first tries each node as a key, and so reports it once more inside itself.
    const child = open.size === 1 && open.last && Object.is(open.last.value, value) ? open.last : this.add(open, state);
    if (state.anchor) {
      const bytes = used.bytes - open.bytes + state.position - open.start;
      this.anchors.set(state.anchor, { ...child, values: used.values - open.values, bytes });
    }
    const parent = this.stack.at(-1);
    if (!parent) return void this.documents.push(child);
    parent.size++;
    parent.last = child;
    if (typeof value === "string" && value.length < 400 && SUSPECT_KEY.test(value))
      (parent.suspects ??= []).push({ node: child.node, value });
  }

  private add(open: Open, { kind, result: value, position }: State): Child {
    const { positions, budget } = this;
    let type: number = kind === "mapping" || kind === "sequence" ? NODE[kind] : NODE.scalar;
    if (kind === "mapping") this.checkKeys(open, value);
    const start = kind === null && value !== null ? positions.skipSpace(open.start) : undefined;
    if (start !== undefined && this.text[start] === "*") {
      const name = /^[^\s,[\]{}]*/.exec(this.text.slice(start + 1, position))?.[0] ?? "";
      const anchor = this.anchors.get(name);
      if (!anchor || !Object.is(anchor.value, value)) throw this.unanchored(start, name);
      budget.spend("values", anchor.values);
      budget.spend("bytes", anchor.bytes);
      type = anchor.node;
    } else budget.spend("values", 1);
    return { node: positions.add(open.start, position, open.first, type), value };
  }

  /** Charts repeat keys harmlessly, and the last one wins. But these would lose an object or a need. */
  private checkKeys({ start, suspects = [] }: Open, map: object): void {
    const { positions } = this;
    // The parser turns a key that is a map, as in `{{ .Values.name }}`, into this text.
    if (Object.hasOwn(map, "[object Object]"))
      throw this.syntaxError(positions.skipSpace(start), "a key must be plain text");
    const keys = suspects.filter(({ node }) => positions.isKey(node));
    const seen = keys.length > 1 ? new Set<string>() : undefined;
    for (const { node, value: key } of keys) {
      const offset = positions.startOf(node);
      // These parse, but as part of the key, so that the field would be lost.
      const slip = /["']/.test(this.text.charAt(offset)) ? undefined : SLIPS.find(([pattern]) => pattern.test(key));
      if (slip) throw this.refusal(offset, slip[1]);
      const twoObjects = this.stack.length === 0 && key === "kind";
      if (seen?.has(key) && (twoObjects || key.startsWith("kubeneeds.io/"))) {
        const fix = twoObjects ? "put a --- line between objects" : "merge the two";
        throw this.refusal(offset, `${printable(key)} appears twice; ${fix}`);
      }
      seen?.add(key);
    }
  }

  refusal(offset: number, message: string): UsageError {
    const line = this.positions.lineAt(Math.min(offset, this.text.trimEnd().length));
    return new UsageError(`${this.file}:${line}: ${message}`);
  }

  unanchored(offset: number, alias: string): UsageError {
    const start = this.text.lastIndexOf(`*${alias}`, offset);
    const rule = "needs an anchor that is complete before it, in the same document";
    return this.refusal(start, `the alias *${printable(alias, 80)} ${rule}`);
  }

  syntaxError(offset: number, reason: string): UsageError {
    const end = this.text.indexOf("\n---", offset);
    const source = this.text.slice(this.documentStart, end < 0 ? undefined : end);
    const slip = SLIPS.find(([pattern]) => pattern.test(source));
    if (slip) return this.refusal(this.documentStart + source.search(slip[0]), slip[1]);
    const hint = /\{\{[- .]/.test(source) ? "; if this is a chart, render it first with helm template" : "";
    return this.refusal(offset, `not valid YAML or JSON: ${reason}${hint}`);
  }
}
