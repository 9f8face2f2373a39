import { isFields, numberAt, quote, textAt } from "../fields.ts";
import type { Signal, Subject } from "./signal.ts";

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

/** What the numbers in a status say, and the fields that give a present value beside a wanted one. */
export function countSignals(subject: Subject): Signal[] {
  const ready = readyCount(subject);
  const counted = ready.length > 0 ? ready : partialCounts(subject.object.status, "status");
  return [...counted, ...shortfalls(subject), ...unreached(subject)];
}

const against = (seen: () => string): Signal[] => [{ state: "waiting", seen }];

/** Go leaves out a count of zero, so a status with no ready replica may give only the number that is missing. */
function shortfalls({ object: { status }, isRun }: Subject): Signal[] {
  const unavailable = first(status, ["unavailableReplicas", "numberUnavailable"]) ?? 0;
  if (unavailable > 0) return against(() => `${unavailable} unavailable`);
  const failed = numberAt(status, "failed") ?? 0;
  return isRun && failed > 0 && !numberAt(status, "succeeded") ? against(() => `${failed} failed, 0 succeeded`) : [];
}

/** `currentVersion` beside `targetVersion`, or `currentState` beside `desiredState`. */
function unreached({ object: { status } }: Subject): Signal[] {
  return Object.keys(isFields(status) ? status : {}).flatMap((key) => {
    const noun = /^(?:desired|target)([A-Z]\w*)$/.exec(key)?.[1];
    const [have, want] = noun ? [textAt(status, `current${noun}`), textAt(status, key)] : [];
    if (!have || !want || have.toLowerCase() === want.toLowerCase()) return [];
    return against(() => `status.${quote(`current${noun}`, 60)} is ${quote(have, 80)}, not ${quote(want, 80)}`);
  });
}

function readyCount({ object: { spec, status } }: Subject): Signal[] {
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

/** Any other pair, such as `readyMembers` and `members`. It may count only a part, so it is never evidence for. */
export function partialCounts(holder: unknown, path: string): Signal[] {
  return Object.keys(isFields(holder) ? holder : {}).flatMap((key) => {
    const [, initial, rest] = /^ready([A-Z])(\w+)$/.exec(key) ?? [];
    const have = numberAt(holder, key);
    if (!initial || have === undefined) return [];
    const want = first(holder, [`desired${initial}${rest}`, `${initial.toLowerCase()}${rest}`]) ?? 0;
    return have < want ? against(() => `${quote(`${path}.${key}`, 80)} is ${have} of ${want}`) : [];
  });
}
