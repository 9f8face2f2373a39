import { LRUCache } from "lru-cache";
import type { Labels, Need } from "../needs/need.ts";
import { parseNeeds } from "../needs/parse.ts";
import { nearest, printable } from "../util/text.ts";
import * as keys from "../api/keys.ts";
import {
  idleTimeout,
  misplaced,
  readSettings,
  type Requirement,
  sameNodeProblem,
  type Written,
} from "./requirement.ts";

/** What a workload asks for in its annotations. */
export interface Declaration extends Requirement {
  /** Slips that change nothing, such as a misspelt key. */
  warnings: readonly string[];
}

const MAX_NEEDS = 64;
const GATES_OWN = [keys.INHERITED, keys.HELD_BY, keys.REVISION];

/** The `kubeneeds.io/` annotations that a user wrote, or undefined if there are none. */
export function layerOf(annotations: Labels | undefined): Labels | undefined {
  let layer: Record<string, string> | undefined;
  for (const key in annotations) {
    const value = annotations[key];
    if (key.startsWith(keys.PREFIX) && !GATES_OWN.includes(key) && typeof value === "string")
      (layer ??= {})[key] = value;
  }
  return layer;
}

const declarations = new LRUCache<string, { declaration?: Declaration }>({
  maxSize: 2 ** 21,
  sizeCalculation: (_, key) => key.length + 100,
});

/**
 * Combines layers from `layerOf`, outermost first: needs add up, and the innermost setting wins.
 * `kind` is that of the topmost workload. Undefined if nothing is declared.
 */
export function declare(kind: string, layers: readonly (Labels | undefined)[]): Declaration | undefined {
  const present = layers.filter((layer) => layer !== undefined);
  if (present.length === 0) return undefined;
  let key = kind;
  // Lengths keep the parts apart, whatever they hold.
  for (const layer of present) {
    key += "|";
    for (const name in layer) key += `${name.length},${layer[name]?.length},${name}${layer[name]}`;
  }
  let known = declarations.get(key);
  if (!known) declarations.set(key, (known = { declaration: read(kind, present) }));
  return known.declaration;
}

function read(kind: string, layers: readonly Labels[]): Declaration | undefined {
  const needs = new Map<string, Need>();
  const errors: string[] = [];
  for (const layer of layers) {
    const parsed = parseNeeds(layer[keys.NEEDS] ?? "");
    for (const need of parsed.needs) needs.set(need.text, need);
    for (const { message } of parsed.errors) errors.push(`${keys.NEEDS}: ${message}`);
  }
  if (needs.size === 0 && errors.length === 0) return undefined;
  if (needs.size > MAX_NEEDS) {
    errors.push(`the workload and its template declare ${needs.size} needs together, and the limit is ${MAX_NEEDS}`);
    needs.clear();
  }

  const setting = (key: string): Written["mode"] => [key, layers.findLast((layer) => layer[key]?.trim())?.[key]];
  const written = {
    mode: setting(keys.MODE),
    updateMode: setting(keys.UPDATE_MODE),
    scope: setting(keys.SCOPE),
    timeout: setting(keys.TIMEOUT),
    onTimeout: setting(keys.ON_TIMEOUT),
  };
  const settings = readSettings(written, "pod", errors);
  const all = [...needs.values()];
  errors.push(...misplaced(all, sameNodeProblem(kind === "DaemonSet", settings)));

  const warnings = [...new Set(layers.flatMap(Object.keys))]
    .filter((key) => !keys.DECLARATION_KEYS.includes(key))
    .map(unknownKey);
  if (settings.onTimeout === "release" && !written.timeout[1])
    warnings.push(`${keys.ON_TIMEOUT} does nothing without ${keys.TIMEOUT}`);
  const idle = idleTimeout(kind, settings);
  if (idle) warnings.push(idle);
  return { source: keys.ANNOTATION, needs: all, errors, warnings, ...settings };
}

export function unknownKey(key: string): string {
  const suffix = (name: string): string => name.slice(keys.PREFIX.length);
  const guess = nearest(suffix(key).toLowerCase(), keys.DECLARATION_KEYS.map(suffix));
  return `unknown annotation ${printable(key, 80)}${guess ? `; did you mean ${keys.PREFIX}${guess}?` : ""}`;
}
