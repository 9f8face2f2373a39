import { WORKLOAD_KINDS } from "../../api/kinds.ts";
import type { SelectorTerm } from "../../needs/need.ts";
import { parseNeedList } from "../../needs/parse.ts";
import { formatSelector, fromLabelSelector, type LabelSelector, parseSelector } from "../../needs/selector.ts";
import { printable } from "../../util/text.ts";
import { aboutListed, type FieldError, type PlacedNeed } from "../declarations/field-error.ts";
import { isSameNode, readSettings, sameNodeProblem, type Settings, type Written } from "../declarations/requirement.ts";

export interface Exemption {
  name: string;
  until?: string;
  reason?: string;
}

export interface PolicySpec {
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  kinds?: string[];
  needs?: string[];
  mode?: string;
  updateMode?: string;
  scope?: string;
  timeout?: string;
  onTimeout?: string;
  message?: string;
  failurePolicy?: "Fail" | "Ignore";
  exempt?: { namespaces?: Exemption[]; users?: string[]; groups?: string[] };
}

/** `errors` here are those that make a stored object malformed. `validatePolicy` adds what only its author is told. */
interface NeedList {
  needs: PlacedNeed[];
  errors: FieldError[];
}

interface ReadSpec extends NeedList {
  written: Written;
  settings: Settings;
  kinds: readonly string[];
  selectable: boolean;
}

export function readPolicySpec(spec: PolicySpec): ReadSpec {
  const written: Written = (key) => ({ name: `spec.${key}`, path: ["spec", key], text: spec[key] });
  const errors: FieldError[] = [];
  const settings = readSettings(written, "revision", errors);
  if (settings.mode === "init") {
    const message = "spec.mode: a policy cannot use init, since a tenant can change a container's image; use hold";
    errors.push({ path: ["spec", "mode"], message });
  }
  const kinds = spec.kinds?.length ? spec.kinds : WORKLOAD_KINDS;
  const onDaemonSets = kinds.every((kind) => kind === "DaemonSet");
  const list = readNeedList(spec, sameNodeProblem(onDaemonSets, settings));
  const unselectable = [
    ...selectorErrors("namespaceSelector", spec.namespaceSelector),
    ...selectorErrors("objectSelector", spec.objectSelector),
  ];
  errors.push(...list.errors, ...unselectable);
  return { needs: list.needs, errors, written, settings, kinds, selectable: unselectable.length === 0 };
}

export function readSetSpec(spec: Pick<PolicySpec, "needs">): NeedList {
  const { needs, errors } = readNeedList(spec, "--same-node belongs on the DaemonSet, not in a NeedSet");
  for (const placed of needs)
    if (placed.need.kind === "needset") errors.push(aboutListed(placed, "NeedSets do not nest; list its needs here"));
  return { needs, errors };
}

function readNeedList(spec: Pick<PolicySpec, "needs">, sameNode: string | undefined): NeedList {
  const parsed = parseNeedList(spec.needs ?? []);
  const item = (line = 1) => ["spec", "needs", line - 1];
  const needs = parsed.needs.map((need, index) => ({ need, path: item(parsed.lines[index]) }));
  const errors: FieldError[] = parsed.errors.map(({ line, message }) => ({
    path: item(line),
    message: `spec.needs: ${message}`,
  }));
  for (const placed of needs) if (sameNode && isSameNode(placed.need)) errors.push(aboutListed(placed, sameNode));
  return { needs, errors };
}

function selectorErrors(field: string, selector: LabelSelector | undefined): FieldError[] {
  // In the order of `fromLabelSelector`.
  const paths = [
    ...Object.keys(selector?.matchLabels ?? {}).map((key) => ["matchLabels", key]),
    ...(selector?.matchExpressions ?? []).map((_, index) => ["matchExpressions", index]),
  ];
  return fromLabelSelector(selector).flatMap((term, index) => {
    const problem = termProblem(term);
    if (!problem) return [];
    const message = `spec.${field}: "${printable(term.key, 80)}": ${problem}`;
    return { path: ["spec", field, ...(paths[index] ?? [])], message };
  });
}

function termProblem(term: SelectorTerm): string | undefined {
  const takesValues = term.operator === "In" || term.operator === "NotIn";
  if (takesValues !== term.values.length > 0)
    return `${term.operator} takes ${takesValues ? "at least one value" : "no values"}`;
  try {
    // Text such as `a,b` in a key or value reads back as something else.
    const [back, ...more] = parseSelector(formatSelector([term]));
    const same =
      more.length === 0 && back?.key === term.key && term.values.every((value) => back.values.includes(value));
    return same ? undefined : "not a valid label key and value";
  } catch (error) {
    return (error as Error).message;
  }
}
