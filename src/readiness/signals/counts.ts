import { numberAt } from "../fields.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Signal } from "./signal.ts";

/** The fields that count what is ready, then those that count what is wanted, each in order of preference. */
const COUNTS = [
  { have: ["availableReplicas", "readyReplicas", "updatedAvailableReplicas"], want: ["desiredReplicas", "replicas"] },
  { have: ["numberAvailable", "numberReady"], want: ["desiredNumberScheduled"] },
  { have: ["availableNodes", "readyNodes"], want: ["expectedNodes", "desiredNodes", "nodes"] },
  { have: ["readyInstances"], want: ["instances"] },
  { have: ["currentHealthy"], want: ["desiredHealthy", "expectedMachines"] },
  { have: ["available", "ready"], want: ["desired", "size", "total"] },
];

function first(holder: unknown, keys: string[]): number | undefined {
  return keys.map((key) => numberAt(holder, key)).find((count) => count !== undefined);
}

export function countSignals({ spec, status }: KubeObject): Signal[] {
  for (const fields of COUNTS) {
    const have = first(status, fields.have);
    const want = first(spec, fields.want) ?? first(status, fields.want);
    if (have === undefined || want === undefined) continue;
    const updated = first(status, ["updatedReplicas", "updatedNumberScheduled"]) ?? want;
    const seen = () => `${have} of ${want} ready${updated < want ? `, ${updated} updated` : ""}`;
    return [{ state: have > 0 && have >= want && updated >= want ? "ready" : "waiting", seen }];
  }
  return [];
}
