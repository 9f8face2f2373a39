import { ANNOTATION, GATE, HELD_BY } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { at } from "../../readiness/fields.ts";
import { parseSource, type Source } from "../declarations/source.ts";

export interface Pod extends KubeObject {
  spec?: { nodeName?: string; schedulingGates?: { name: string }[] };
  status?: { phase?: string; conditions?: { type: string; status: string; reason?: string; message?: string }[] };
}

export function isGated(pod: Pod): boolean {
  return pod.spec?.schedulingGates?.some(({ name }) => name === GATE) ?? false;
}

/** The sources recorded on a held pod. One that was gated by hand answers to its own annotation. */
export function heldBy(pod: Pod): Source[] {
  return (pod.metadata?.annotations?.[HELD_BY] || ANNOTATION).split(",").map(parseSource);
}

interface NodeTerm {
  matchFields?: { key: string; operator: string; values?: string[] }[];
}

const NODE_TERMS = [
  "spec",
  "affinity",
  "nodeAffinity",
  "requiredDuringSchedulingIgnoredDuringExecution",
  "nodeSelectorTerms",
];

/** Where a pod runs or, for a DaemonSet's, will run: its controller pins it by affinity. */
export function nodeOf(pod: Pod): string | undefined {
  const fields = (at(pod, ...NODE_TERMS) as NodeTerm[] | undefined)?.[0]?.matchFields;
  return (
    pod.spec?.nodeName || fields?.find(({ key, operator }) => key === "metadata.name" && operator === "In")?.values?.[0]
  );
}
