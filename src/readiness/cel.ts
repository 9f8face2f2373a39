import { Environment, EvaluationError, ParseError, TypeError as CelTypeError } from "@marcbachmann/cel-js";
import type { KubeObject } from "../api/object.ts";
import { addKubernetesFunctions } from "./cel-library.ts";
import { isFields } from "./fields.ts";

export const MAX_EXPRESSION_LENGTH = 4096;

/** Throws if the expression does, or gives something other than a boolean. */
export type Predicate = (self: unknown) => boolean;

let environment: Environment | undefined;

/** Throws an Error that says what is wrong, and where. */
export function compilePredicate(source: string): Predicate {
  if (source.length > MAX_EXPRESSION_LENGTH) throw new Error(`is longer than ${MAX_EXPRESSION_LENGTH} characters`);
  environment ??= addKubernetesFunctions(
    new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false }).registerVariable("self", "dyn"),
  );
  const { error, type } = environment.check(source);
  if (error) {
    const hint = error.code === "unknown_variable" ? "; the object is `self`, and strings need quotes" : "";
    throw new Error(
      `is not valid CEL: ${describeCelError(error)} at character ${(error.range?.start ?? 0) + 1}${hint}`,
    );
  }
  if (type !== "bool" && type !== "dyn") throw new Error(`must give true or false, but gives ${type}`);
  const run = environment.parse(source);
  return (self) => {
    const result: unknown = run({ self });
    if (typeof result !== "boolean") throw new Error("the result is not true or false");
    return result;
  };
}

/** One line: the library's `message` adds a drawing of the source. */
export function describeCelError(error: unknown): string {
  if (error instanceof EvaluationError || error instanceof ParseError || error instanceof CelTypeError) {
    return error.summary;
  }
  return error instanceof Error ? error.message : String(error);
}

export function isAbsentField(error: unknown): boolean {
  return (
    error instanceof EvaluationError &&
    ["no_such_key", "index_out_of_bounds", "optional_value_missing"].includes(error.code)
  );
}

/** The object as `self`. */
export function toSelf(object: KubeObject): unknown {
  return toCel({ ...object, metadata: { ...object.metadata, managedFields: undefined } });
}

/** CEL's ints are BigInts, and only a Map keeps a key such as `constructor` harmless. Null is absent, as in a CRD. */
function toCel(value: unknown): unknown {
  if (typeof value === "number") return Number.isSafeInteger(value) ? BigInt(value) : value;
  if (Array.isArray(value)) return value.map(toCel);
  if (!isFields(value)) return value;
  const map = new Map<string, unknown>();
  for (const key of Object.keys(value)) {
    if (value[key] !== null && value[key] !== undefined) map.set(key, toCel(value[key]));
  }
  return map;
}
