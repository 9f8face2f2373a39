import { isDeepStrictEqual } from "node:util";

/** Whether two values would be stored alike: whatever the order of the keys, and with an undefined field as good as none. */
export function isSameJson(a: object, b: object): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}

function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The merge patch that turns `old` into `value`. It merges nested maps, so what only `old` has is removed by name. */
export function replacing(old: unknown, value: unknown): unknown {
  if (!isMap(old) || !isMap(value)) return value ?? null;
  return Object.fromEntries(Object.keys({ ...old, ...value }).map((key) => [key, replacing(old[key], value[key])]));
}

/** JSON that does not depend on the order of keys. */
export function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) =>
    isMap(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );
}
