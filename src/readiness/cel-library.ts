import { isDeepStrictEqual } from "node:util";
import { type ASTNode, type Environment, EvaluationError, Optional, ParseError } from "@marcbachmann/cel-js";

type Scalar = bigint | number | string | boolean;

/** Adds the functions for strings, lists, patterns, sets and optional values that Kubernetes' CEL has and cel-js lacks. */
export function addKubernetesFunctions(environment: Environment): Environment {
  for (const [signature, handler] of Object.entries(FUNCTIONS)) environment.registerFunction(signature, handler);
  return environment
    .registerType("Sets", Sets)
    .registerConstant("sets", "Sets", new Sets())
    .registerFunction("Sets.contains(list, list): bool", (_, a, b) => containsAll(a, b))
    .registerFunction("Sets.equivalent(list, list): bool", (_, a, b) => containsAll(a, b) && containsAll(b, a))
    .registerFunction("Sets.intersects(list, list): bool", (_, a: unknown[], b) => a.some((x) => indexOf(b, x) >= 0))
    .registerFunction("optional.optMap(ast, ast): optional<dyn>", optionalMacro("optMap"))
    .registerFunction("optional.optFlatMap(ast, ast): optional<dyn>", optionalMacro("optFlatMap"));
}

class Sets {}

const FUNCTIONS = {
  "string.charAt(int): string": charAt,
  "string.replace(string, string): string": (text: string, old: string, fresh: string) =>
    replace(text, old, fresh, -1n),
  "string.replace(string, string, int): string": replace,
  "string.format(list): string": format,
  "string.find(string): string": (text: string, pattern: string) => new RegExp(pattern).exec(text)?.[0] ?? "",
  "string.findAll(string): list<string>": (text: string, pattern: string) => findAll(text, pattern, -1n),
  "string.findAll(string, int): list<string>": findAll,
  "list.indexOf(dyn): int": (list: unknown[], item: unknown) => BigInt(indexOf(list, item)),
  "list.lastIndexOf(dyn): int": (list: unknown[], item: unknown) => BigInt(list.findLastIndex((x) => same(x, item))),
  "list.isSorted(): bool": (list: unknown[]) => ordered(list).every((x, at, all) => x >= (all[at - 1] ?? x)),
  "list.min(): dyn": (list: unknown[]) => extreme(list, (a, b) => a < b),
  "list.max(): dyn": (list: unknown[]) => extreme(list, (a, b) => a > b),
  "list.sum(): dyn": sum,
};

/** CEL counts code points, and JavaScript counts UTF-16 units. */
function charAt(text: string, index: bigint): string {
  const characters = [...text];
  if (index < 0n || index > characters.length) throw new EvaluationError(`charAt: index ${index} is out of range`);
  return characters[Number(index)] ?? "";
}

/** A negative limit replaces all. As in Go, an empty string matches at each end and between characters. */
function replace(text: string, old: string, fresh: string, limit: bigint): string {
  const parts = old === "" ? ["", ...text, ""] : text.split(old);
  const end = limit < 0n ? parts.length : Number(limit) + 1;
  return [parts.slice(0, end).join(fresh), ...parts.slice(end)].join(old);
}

function findAll(text: string, pattern: string, limit: bigint): string[] {
  return (text.match(new RegExp(pattern, "g")) ?? []).slice(0, limit < 0n ? undefined : Number(limit));
}

const RADIX = new Map([
  ["d", 10],
  ["b", 2],
  ["o", 8],
  ["x", 16],
  ["X", 16],
]);

function format(template: string, values: unknown[]): string {
  let next = 0;
  return template.replace(/%(?:\.(\d\d?))?(.?)/gs, (clause, precision = "6", verb: string) => {
    if (verb === "%") return "%";
    if (next >= values.length) throw new EvaluationError(`format: no value for ${clause}`);
    const value = values[next++];
    if (verb === "s" && (typeof value !== "object" || value === null)) return String(value);
    if (verb === "f" && isNumber(value)) return Number(value).toFixed(Number(precision));
    if (!RADIX.has(verb) || typeof value !== "bigint")
      throw new EvaluationError(`format: ${clause} cannot show its value`);
    const digits = value.toString(RADIX.get(verb));
    return verb === "X" ? digits.toUpperCase() : digits;
  });
}

function isNumber(value: unknown): value is bigint | number {
  return typeof value === "bigint" || typeof value === "number";
}

function same(a: unknown, b: unknown): boolean {
  return isNumber(a) && isNumber(b) ? a >= b && a <= b : isDeepStrictEqual(a, b);
}

function indexOf(list: unknown[], item: unknown): number {
  return list.findIndex((each) => same(each, item));
}

function containsAll(list: unknown[], items: unknown[]): boolean {
  return items.every((item) => indexOf(list, item) >= 0);
}

function ordered(list: unknown[]): Scalar[] {
  const areAll = (type: string) => list.every((item) => typeof item === type);
  if (list.every(isNumber) || areAll("string") || areAll("boolean")) return list as Scalar[];
  throw new EvaluationError("the list's items are not all numbers, all strings or all booleans");
}

function extreme(list: unknown[], beats: (a: Scalar, b: Scalar) => boolean): Scalar {
  if (list.length === 0) throw new EvaluationError("an empty list has no min or max");
  return ordered(list).reduce((best, item) => (beats(item, best) ? item : best));
}

/** JSON does not tell 1.0 from 1, so a list of doubles may arrive with ints in it. */
function sum(list: unknown[]): bigint | number {
  if (list.every((item) => typeof item === "bigint")) return list.reduce((total, item) => total + item, 0n);
  if (!list.every(isNumber)) throw new EvaluationError("sum: the list's items are not all numbers");
  return list.reduce((total: number, item) => total + Number(item), 0);
}

/** The parts of cel-js that a macro is handed, for which it has no types. */
interface Scope {
  forkWithVariable(name: string, type: unknown): Scope;
  reuse(parent: Scope): Scope;
  setIterValue(value: unknown, evaluator: Evaluator): Scope;
}
interface Checker {
  check(node: ASTNode, scope: Scope): { kind: string; valueType?: unknown };
  getType(name: string): unknown;
}
interface Evaluator {
  run(node: ASTNode, scope: Scope): unknown;
}

/** `OPTIONAL.optMap(NAME, EXPRESSION)` evaluates the expression, with the name bound, only if there is a value. */
function optionalMacro(name: "optMap" | "optFlatMap") {
  return ({ receiver, args: [variable, body] }: { receiver: ASTNode; args: [ASTNode, ASTNode] }) => {
    if (variable.op !== "id") throw new ParseError(`${name} takes a variable's name first`, variable);
    let inner: Scope;
    return {
      async: false,
      typeCheck(checker: Checker, _: unknown, scope: Scope) {
        const { kind } = checker.check(receiver, scope);
        if (kind !== "optional" && kind !== "dyn") throw new ParseError(`${name} takes an optional value`, receiver);
        inner = scope.forkWithVariable(variable.args, checker.getType("dyn"));
        checker.check(body, inner);
        return checker.getType("optional<dyn>");
      },
      evaluate(evaluator: Evaluator, _: unknown, scope: Scope) {
        const optional = evaluator.run(receiver, scope);
        if (!(optional instanceof Optional)) throw new EvaluationError(`${name} takes an optional value, as .? gives`);
        if (!optional.hasValue()) return optional;
        const result = evaluator.run(body, inner.reuse(scope).setIterValue(optional.value(), evaluator));
        if (name === "optMap") return Optional.of(result);
        if (result instanceof Optional) return result;
        throw new EvaluationError("optFlatMap's expression must give an optional value");
      },
    };
  };
}
