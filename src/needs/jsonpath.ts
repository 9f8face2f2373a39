import { LRUCache } from "lru-cache";
import { parsePath, type Literal, type Operator, type Step } from "./jsonpath-syntax.ts";

const compiled = new LRUCache<string, Step[]>({ max: 1000, memoMethod: (path) => parsePath(path) });

/**
 * Every value at `path`. No step yields a node twice, so the time is linear in the
 * size of `value`. Throws only for a path that the needs parser would have refused.
 */
export function select(path: string, value: unknown): unknown[] {
  return walk(compiled.memo(path), value);
}

function walk(steps: readonly Step[], root: unknown): unknown[] {
  return steps.reduce((values, step) => values.flatMap((value) => children(step, value)), [root]);
}

function children(step: Step, value: unknown): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  if (step.kind === "all") return Object.values(value);
  if (step.kind === "descend") return withDescendants(value);
  if (!Array.isArray(value)) {
    return step.kind === "field" && Object.hasOwn(value, step.name) ? [Reflect.get(value, step.name)] : [];
  }
  switch (step.kind) {
    case "field":
      return [];
    case "index":
      return step.index < value.length && step.index >= -value.length ? [value.at(step.index)] : [];
    case "slice":
      return value.slice(step.start, step.end);
    case "filter": {
      const { path, comparison } = step;
      const holds = (found: unknown) => !comparison || compare(found, comparison.operator, comparison.literal);
      return value.filter((item) => walk(path, item).some(holds));
    }
  }
}

function withDescendants(root: object): object[] {
  const found = [root];
  for (const value of found)
    for (const child of Object.values(value)) if (typeof child === "object" && child !== null) found.push(child);
  return found;
}

/** As in kubectl, values of different types do not compare, not even as unequal. */
function compare(value: unknown, operator: Operator, literal: Literal): boolean {
  if (typeof value !== typeof literal) return false;
  const found = value as Literal;
  switch (operator) {
    case "==":
      return found === literal;
    case "!=":
      return found !== literal;
    case "<":
      return found < literal;
    case "<=":
      return found <= literal;
    case ">":
      return found > literal;
    case ">=":
      return found >= literal;
  }
}
