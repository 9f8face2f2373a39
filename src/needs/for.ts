import { cut, didYouMean, quoted } from "../util/text.ts";
import { normalisePath, parsePath } from "./jsonpath-syntax.ts";
import type { Test } from "./need.ts";

const KINDS = ["create", "delete", "rollout", "finished", "condition", "jsonpath"];
const CONDITION_WORD = /^[A-Za-z0-9][-\w./:]{0,315}$/;

/** The values of all of a need's `--for` flags, without repeats. Throws if they can never hold together. */
export function parseTests(values: readonly string[]): Test[] {
  const tests = new Map<string, Test>();
  for (const test of values.map(parseTest)) {
    const earlier = tests.get(subject(test));
    if (earlier && expected(earlier) !== expected(test)) throw contradiction(earlier, test);
    if (!earlier) tests.set(subject(test), test);
  }
  const deleted = tests.get("delete");
  const other = [...tests.values()].find((test) => test !== deleted);
  if (deleted && other) throw contradiction(deleted, other);
  return [...tests.values()];
}

// kubectl compares a condition's type and value without regard to case.
function subject(test: Test): string {
  if (test.kind === "condition") return `condition=${test.type.toLowerCase()}`;
  return test.kind === "jsonpath" && test.value !== undefined ? `${test.path}=` : test.text;
}

function expected(test: Test): string | undefined {
  return test.kind === "condition" ? test.value.toLowerCase() : test.kind === "jsonpath" ? test.value : undefined;
}

function contradiction(a: Test, b: Test): SyntaxError {
  return new SyntaxError(`--for ${quoted(a.text)} and --for ${quoted(b.text)} cannot both hold; keep one`);
}

function parseTest(text: string): Test {
  const [head, rest] = cut(text, "=");
  const kind = head.toLowerCase();
  if (kind === "jsonpath" && rest) return parseJsonPath(rest);
  if (text.includes(",")) {
    throw new SyntaxError(
      "--for takes one test; repeat --for for another test, or put a space after the comma to start another need",
    );
  }
  if (kind === "condition" && rest) return parseCondition(rest);
  if (kind === "condition") throw new SyntaxError("the condition has no type; write --for condition=Ready");
  if (kind === "jsonpath")
    throw new SyntaxError("the JSONPath is missing; write --for jsonpath={.status.phase}=Running");
  if (kind === "create" || kind === "delete" || kind === "rollout" || kind === "finished") {
    if (rest !== undefined) throw new SyntaxError(`--for ${kind} takes no value`);
    return { kind, text: kind };
  }
  const all = "; use create, delete, rollout, finished, condition=TYPE[=VALUE] or jsonpath={.path}[=VALUE]";
  const condition = /^(ready|available|complete|established)$/.test(kind) ? `; did you mean condition=${head}?` : "";
  throw new SyntaxError(`${quoted(text)} is not a test${condition || didYouMean(kind, KINDS) || all}`);
}

function parseCondition(text: string): Test {
  const [type, typed = "True"] = cut(text, "=");
  if (!CONDITION_WORD.test(type) || !CONDITION_WORD.test(typed)) {
    throw new SyntaxError(`cannot read the condition ${quoted(text)}; write condition=TYPE or condition=TYPE=VALUE`);
  }
  const value = ["True", "False", "Unknown"].find((status) => status.toLowerCase() === typed.toLowerCase()) ?? typed;
  return { kind: "condition", type, value, text: `condition=${type}${value === "True" ? "" : `=${value}`}` };
}

function parseJsonPath(typed: string): Test {
  // Quotes that a shell would have removed survive in an exec-form command, and inside other quotes.
  const text = typed.replace(/^(['"])(\{.*\})\1/, "$2");
  const end = endOfPath(text);
  if (text.startsWith("{") && text[end - 1] !== "}") {
    throw new SyntaxError(
      "write the JSONPath as {.path} or {.path}=VALUE: only = compares, and every brace and quote must close",
    );
  }
  const path = normalisePath(text.slice(0, end));
  parsePath(path);
  if (end === text.length) return { kind: "jsonpath", path, text: `jsonpath=${path}` };
  const value = text
    .slice(end + 1)
    .replace(/^['"]+/, "")
    .replace(/(?<!['"])['"]+$/, "");
  if (value === "")
    throw new SyntaxError(
      "the JSONPath has no value after =; give one, or drop the = to ask only that the field exists",
    );
  if (value.startsWith("=")) throw new SyntaxError("compare a JSONPath with a single =, as in {.status.phase}=Running");
  return { kind: "jsonpath", path, value, text: `jsonpath=${path}=${value}` };
}

/** The first `=` outside brackets and quotes. */
function endOfPath(text: string): number {
  let depth = 0;
  let quote: string | undefined;
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (quote) quote = char === quote ? undefined : quote;
    else if (char === "\\") at++;
    else if (char === '"' || char === "'") quote = char;
    else if (char === "[") depth++;
    else if (char === "]") depth--;
    else if (char === "=" && depth === 0) return at;
  }
  return text.length;
}
