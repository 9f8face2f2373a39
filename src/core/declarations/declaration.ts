import { LRUCache } from "lru-cache";
import * as keys from "../../api/keys.ts";
import type { Labels } from "../../needs/need.ts";
import { MAX_NEEDS, parseNeeds } from "../../needs/parse.ts";
import { nearest, printable } from "../../util/text.ts";
import { type FieldError, type FieldPath, messagesOf, type PlacedNeed, type Remarks } from "./field-error.ts";
import {
  holdsPods,
  idleSettings,
  isSameNode,
  readSettings,
  type Requirement,
  sameNodeProblem,
  SETTING_KEYS,
  type Settings,
  type Written,
  type WrittenSetting,
} from "./requirement.ts";
import { OWN } from "./source.ts";

/** What a workload asks for in its annotations. */
export interface Declaration extends Requirement {
  /** Slips that change nothing, such as a misspelt key. */
  warnings: readonly string[];
}

/** The `kubeneeds.io/` annotations that a user wrote, or undefined if there are none. */
export function layerOf(annotations: Labels | undefined): Labels | undefined {
  let layer: Record<string, string> | undefined;
  for (const key in annotations) {
    const value = annotations[key];
    if (key.startsWith(keys.PREFIX) && !keys.GATES_OWN.includes(key) && typeof value === "string")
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
  const validated = validateDeclaration(
    kind,
    layers.map((annotations) => ({ annotations, path: [] })),
  );
  if (!validated) return undefined;
  const unknown = [...new Set(layers.flatMap(Object.keys))].filter((key) => !keys.DECLARATION_KEYS.includes(key));
  return {
    source: OWN,
    needs: validated.needs.map(({ need }) => need),
    errors: messagesOf(validated.errors),
    warnings: [...unknown.map(unknownKey), ...messagesOf(validated.warnings)],
    ...validated.settings,
  };
}

/** What `declare` reads, with the place of each part. `path` leads to a layer's annotations. */
export function validateDeclaration(
  kind: string,
  layers: readonly { annotations?: Labels; path: FieldPath }[],
): (Remarks & { needs: PlacedNeed[]; settings: Settings }) | undefined {
  const needs = new Map<string, PlacedNeed>();
  const errors: FieldError[] = [];
  for (const layer of layers) {
    const path = [...layer.path, keys.NEEDS];
    const parsed = parseNeeds(layer.annotations?.[keys.NEEDS] ?? "");
    for (const [index, need] of parsed.needs.entries())
      if (!needs.has(need.text)) needs.set(need.text, { need, path, line: parsed.lines[index] });
    for (const { line, message } of parsed.errors) errors.push({ path, line, message: `${keys.NEEDS}: ${message}` });
  }
  if (needs.size === 0 && errors.length === 0) return undefined;

  const setting = (name: string): WrittenSetting => {
    const layer = layers.findLast(({ annotations }) => annotations?.[name]?.trim());
    return { name, path: [...(layer?.path ?? []), name], text: layer?.annotations?.[name] };
  };
  if (needs.size > MAX_NEEDS) {
    const message = `the workload and its template declare ${needs.size} needs together, and the limit is ${MAX_NEEDS}`;
    errors.push({ path: setting(keys.NEEDS).path, message });
    needs.clear();
  }
  const written: Written = (key) => setting(SETTING_KEYS[key]);
  const settings = readSettings(written, "pod", errors);
  const sameNode = sameNodeProblem(kind === "DaemonSet", settings);
  for (const { need, path, line } of needs.values())
    if (sameNode && isSameNode(need)) errors.push({ path, line, message: `"${need.text}": ${sameNode}` });

  // Under delay, the gate holds a pod that an operator makes.
  const holds = holdsPods(settings.mode) || (settings.mode === "delay" && kind === "Pod");
  return { needs: [...needs.values()], settings, errors, warnings: idleSettings(written, settings, { holds }) };
}

export function unknownKey(key: string): string {
  const suffix = (name: string): string => name.slice(keys.PREFIX.length);
  const guess = nearest(suffix(key).toLowerCase(), keys.DECLARATION_KEYS.map(suffix));
  return `unknown annotation ${printable(key, 80)}${guess ? `; did you mean ${keys.PREFIX}${guess}?` : ""}`;
}
