import { withText } from "./format.ts";
import { parsePath } from "./jsonpath-syntax.ts";
import type { Need, Test } from "./need.ts";

const SECRET = /^secrets?(\.v1)?\.?$/;
const MENTIONS_SECRET = /(^|[\s"',])secrets?(\.v1)?\.?([\s"'/,]|$)/i;
const AFTER_PATH = /(jsonpath=(?!\W*metadata\b)(?:\[[^\]]*\]|[^=<>![])*(?:!=|[<>]=?|=))(?:"[^"]*"|'[^']*'|[^\s"']+)/gi;

export const GATE_READS_NO_SECRET =
  'the gate does not read a Secret\'s data; test a label or an annotation, or run "kubeneeds wait" with rights of its own';

/** Whether a test takes more of an object than the API server's metadata-only answer holds. */
export function looksPastMetadata(test: Test): boolean {
  if (test.kind !== "jsonpath") return false;
  const [first] = parsePath(test.path);
  return first?.kind !== "field" || !["metadata", "kind", "apiVersion"].includes(first.name);
}

export function readsSecretData(need: Need): boolean {
  return need.kind === "object" && SECRET.test(need.type) && need.tests.some(looksPastMetadata);
}

/** The need's line, safe to print. `secret/db --for jsonpath={.data.key}=VALUE: ready` would give the value away. */
export function shownText(need: Need): string {
  if (need.kind !== "object" || !readsSecretData(need)) return need.text;
  const masked = (test: Test): Test =>
    test.kind === "jsonpath" && test.value !== undefined && looksPastMetadata(test)
      ? { ...test, text: `jsonpath=${test.path}${test.operator ?? "="}***` }
      : test;
  return withText({ ...need, tests: need.tests.map(masked) }).text;
}

/** The same for a line that could not be read as a need. */
export function maskSecretValues(text: string): string {
  return MENTIONS_SECRET.test(text) ? text.replace(AFTER_PATH, "$1***") : text;
}
