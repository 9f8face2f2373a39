import { quoted } from "../util/text.ts";

export type Literal = string | number | boolean;
export type Operator = "==" | "!=" | "<=" | ">=" | "<" | ">";

export type Step =
  | { kind: "field"; name: string }
  | { kind: "all" }
  | { kind: "descend" }
  | { kind: "index"; index: number }
  | { kind: "slice"; start?: number; end?: number }
  | { kind: "filter"; path: Step[]; comparison?: { operator: Operator; literal: Literal } };

const MAX_STEPS = 32;
const MAX_LENGTH = 1024;

// Sticky patterns whose alternatives never overlap, so that none backtracks far.
const FIELD = /\.((?:[^\s.,[\]{}()$@*'"=!<>&|\\]|\\.)+)/y;
const KEY = /\[\s*(?:'([^']*)'|"([^"]*)")\s*\]/y;
const ALL = /\.\*|\[\*\]/y;
const DESCEND = /\.(?=\.[^.[])/y;
// kubectl reads `[]` as `[0]`.
const INDEX = /\[(-?\d{1,9})?\]/y;
const SLICE = /\[(-?\d{1,9})?:(-?\d{1,9})?\]/y;
const FILTER_START = /\[\?\(\s*@/y;
const COMPARISON = /\s*(==|!=|<=|>=|<|>)\s*(?:'([^']*)'|"([^"]*)"|(-?\d+(?:\.\d+)?)|(true|false))/y;
const FILTER_END = /\s*\)\]/y;

/** kubectl takes `{.a.b}`, `{a.b}`, `.a.b`, `a.b` and `{$.a.b}` alike. This gives the first. */
export function normalisePath(path: string): string {
  const inner = (path.startsWith("{") && path.endsWith("}") ? path.slice(1, -1) : path).trim().replace(/^[$@]/, "");
  return `{${/^[.[]/.test(inner) ? "" : "."}${inner}}`;
}

/** Throws a SyntaxError that is safe to print. */
export function parsePath(path: string): Step[] {
  if (path.length > MAX_LENGTH) throw new SyntaxError(`the JSONPath is longer than ${MAX_LENGTH} characters`);
  const text = normalisePath(path).slice(1, -1);
  let at = 0;
  let count = 0;
  let descended = false;

  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const fail = (fix: string): never => {
    throw new SyntaxError(
      `cannot read the JSONPath at ${at < text.length ? quoted(text.slice(at), 30) : "its end"}; ${fix}`,
    );
  };

  function filter(): Step {
    const path = steps(true);
    const match = take(COMPARISON);
    if (!take(FILTER_END)) fail(`write a filter as [?(@.type=="Ready")], with one comparison and quotes around text`);
    if (!match) return { kind: "filter", path };
    const literal = match[2] ?? match[3] ?? (match[4] === undefined ? match[5] === "true" : Number(match[4]));
    return { kind: "filter", path, comparison: { operator: match[1] as Operator, literal } };
  }

  function step(inFilter: boolean): Step | undefined {
    let match = take(FIELD) ?? take(KEY);
    if (match) return { kind: "field", name: (match[1] ?? match[2] ?? "").replace(/\\(.)/g, "$1") };
    if (take(ALL)) return { kind: "all" };
    if ((match = take(INDEX))) return { kind: "index", index: Number(match[1] ?? 0) };
    if ((match = take(SLICE))) return { kind: "slice", start: bound(match[1]), end: bound(match[2]) };
    // A second descent, or one in a filter, would visit a value once for each of its ancestors.
    if (!inFilter && !descended && take(DESCEND)) {
      descended = true;
      return { kind: "descend" };
    }
    return !inFilter && take(FILTER_START) ? filter() : undefined;
  }

  function steps(inFilter: boolean): Step[] {
    const found: Step[] = [];
    for (let next = step(inFilter); next; next = step(inFilter)) {
      if (++count > MAX_STEPS) throw new SyntaxError(`the JSONPath has more than ${MAX_STEPS} steps`);
      found.push(next);
    }
    return found;
  }

  const parsed = steps(false);
  if (text.startsWith("..", at))
    fail("recursive descent works once, before a field and outside a filter; spell out the path");
  if (at < text.length) fail("use fields, [0], [*] and filters, as in {.status.phase}");
  return parsed;
}

function bound(text: string | undefined): number | undefined {
  return text === undefined ? undefined : Number(text);
}
