import { ANNOTATION, GATE, HELD_BY, VERDICT } from "../../api/keys.ts";
import type { KubeObject, Labels, Metadata } from "../../api/object.ts";
import type { SelectorTerm } from "../../needs/need.ts";
import { fromLabels, matches } from "../../needs/selector.ts";
import { at, listAt } from "../../readiness/fields.ts";
import { parseSource, type Source } from "../declarations/source.ts";
import { isOurContainer, isToldToWait } from "./init-container.ts";

export interface Pod extends KubeObject {
  spec?: { nodeName?: string; schedulingGates?: { name: string }[] };
  status?: { phase?: string; conditions?: { type: string; status: string; reason?: string; message?: string }[] };
}

export function isGated(pod: Pod): boolean {
  return pod.spec?.schedulingGates?.some(({ name }) => name === GATE) ?? false;
}

/** Whether the gate keeps it from starting, with a scheduling gate or in mode `init`. */
export function isWaiting(pod: Pod): boolean {
  return isGated(pod) || isToldToWait(pod);
}

/** Whether a new pod would wait as it is. A copy may have the container, but have lost the label or the verdict. */
export function arrivesWaiting(pod: Pod): boolean {
  const passed = ["go", "used"].includes(pod.metadata?.annotations?.[VERDICT] ?? "");
  return isGated(pod) || (!passed && listAt(pod.spec, "initContainers").some(isOurContainer));
}

/** The sources recorded on a held pod. One that was gated by hand answers to its own annotation. */
export function heldBy(pod: Pod): Source[] {
  return (pod.metadata?.annotations?.[HELD_BY] || ANNOTATION).split(",").map(parseSource);
}

interface NodeTerm {
  matchFields?: NodeRequirement[];
  matchExpressions?: NodeRequirement[];
}

interface NodeRequirement {
  key: string;
  operator: SelectorTerm["operator"] | "Gt" | "Lt";
  values?: string[];
}

const NODE_TERMS = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms"];

/** Where a pod runs or, for a DaemonSet's, will run: its controller pins it by affinity. */
export function nodeOf(pod: Pod): string | undefined {
  const fields = (at(pod.spec, ...NODE_TERMS) as NodeTerm[] | undefined)?.[0]?.matchFields;
  return (
    pod.spec?.nodeName || fields?.find(({ key, operator }) => key === "metadata.name" && operator === "In")?.values?.[0]
  );
}

/** Whether a pod's `nodeSelector` and required node affinity allow a node. */
export function selectsNode(spec: unknown, { name = "", labels }: Metadata): boolean {
  const holdsFor =
    (facts: Labels | undefined) =>
    ({ key, operator, values = [] }: NodeRequirement): boolean => {
      if (operator !== "Gt" && operator !== "Lt") return matches([{ key, operator, values }], facts);
      return Math.sign(Number(facts?.[key]) - Number(values[0])) === (operator === "Gt" ? 1 : -1);
    };
  const allows = ({ matchExpressions = [], matchFields = [] }: NodeTerm): boolean =>
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every(holdsFor(labels)) &&
    matchFields.every(holdsFor({ "metadata.name": name }));
  const terms = at(spec, ...NODE_TERMS) as NodeTerm[] | undefined;
  return matches(fromLabels(at(spec, "nodeSelector") as Labels | undefined), labels) && (terms?.some(allows) ?? true);
}
