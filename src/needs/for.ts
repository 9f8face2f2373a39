import { cut, didYouMean, quoted } from "../util/text.ts";
import { excludeEachOther, numberIn } from "./compare.ts";
import { normalisePath, parsePath } from "./jsonpath-syntax.ts";
import type { Comparison, Test } from "./need.ts";

const KINDS = ["create", "delete", "rollout", "finished", "condition", "jsonpath"];
const OPERATOR = /^(!=|[<>]=?|=)/;
const CONDITION_WORD = /^[A-Za-z0-9][-\w./:]{0,315}$/;

/** The values of all of a need's `--for` flags, without repeats. Throws if they can never hold together. */
export function parseTests(values: readonly string[]): Test[] {
  const tests = new Map<string, Test>();
  for (const test of values.map(parseTest)) {
    const rival = [...tests.values()].find((earlier) => contradicts(earlier, test));
    if (rival) throw contradiction(rival, test);
    // kubectl compares a condition's type and value without regard to case.
    const key = test.kind === "condition" ? test.text.toLowerCase() : test.text;
    if (!tests.has(key)) tests.set(key, test);
  }
  return [...tests.values()];
}

function contradicts(a: Test, b: Test): boolean {
  if (a.kind === "condition" && b.kind === "condition")
    return a.type.toLowerCase() === b.type.toLowerCase() && a.value.toLowerCase() !== b.value.toLowerCase();
  if (a.kind !== "jsonpath" || b.kind !== "jsonpath") return (a.kind === "delete") !== (b.kind === "delete");
  if (a.path !== b.path || a.value === undefined || b.value === undefined) return false;
  return excludeEachOther({ operator: a.operator, value: a.value }, { operator: b.operator, value: b.value });
}

function contradiction(a: Test, b: Test): SyntaxError {
  // The values are left out, since the object may be a Secret.
  if (a.kind === "jsonpath" && b.kind === "jsonpath")
    return new SyntaxError(`two comparisons of ${quoted(a.path)} cannot both hold; keep one`);
  const [first, second] = [a, b].map((test) => quoted(test.kind === "jsonpath" ? `jsonpath=${test.path}` : test.text));
  return new SyntaxError(`--for ${first} and --for ${second} cannot both hold; keep one`);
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
  const written = text.slice(0, end).trimEnd();
  if (written.startsWith("{") && !written.endsWith("}")) {
    throw new SyntaxError(
      "write the JSONPath as {.path} or {.path}=VALUE, with =, !=, >=, <=, > or < after the brace; every brace and quote must close",
    );
  }
  const path = normalisePath(written);
  parsePath(path);
  if (end === text.length) return { kind: "jsonpath", path, text: `jsonpath=${path}` };
  const operator = OPERATOR.exec(text.slice(end))?.[0] ?? "=";
  const rest = text.slice(end + operator.length);
  const value = (operator === "=" ? rest : rest.trim()).replace(/^['"]+/, "").replace(/(?<!['"])['"]+$/, "");
  if (value === "")
    throw new SyntaxError(
      `the JSONPath has no value after ${operator}; give one, or drop the ${operator} to ask only that the field is set`,
    );
  if (value.startsWith("="))
    throw new SyntaxError(`compare a JSONPath with a single =, as in {.status.phase}${operator}VALUE`);
  if (/^[<>]/.test(operator) && !Number.isFinite(numberIn(value)))
    throw new SyntaxError(`${operator} compares plain numbers, as in {.status.readyReplicas}${operator}2`);
  const test = { kind: "jsonpath", path, value, text: `jsonpath=${path}${operator}${value}` } as const;
  return operator === "=" ? test : { ...test, operator: operator as Comparison };
}

/** The first operator outside brackets and quotes. */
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
    else if (depth === 0 && OPERATOR.test(text.slice(at, at + 2))) return at;
  }
  return text.length;
}
