import { isDeepStrictEqual } from "node:util";

/** Whether two values would be stored alike: whatever the order of the keys, and with an undefined field as good as none. */
export function isSameJson(a: object, b: object): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}
