import { at, isFields, listAt, numberAt, quote, textAt } from "../fields.ts";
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

/** A number or a list of the members that are not ready. */
const UNREADY =
  /^((unavailable|pending)Replicas|numberUnavailable|(unready|notReady|unhealthy)(Replicas|Members|Nodes|Pods)?|failed(Replicas|Members|Nodes))$/;

/** What `spec.replicas` and `spec.size` count, under the names that a status gives it. */
const SERVERS = /^(Count|Pods|Members|Nodes|Instances|Servers)$/;

function first(holder: unknown, keys: string[]): number | undefined {
  return keys.map((key) => numberAt(holder, key)).find((count) => count !== undefined);
}

/** What the numbers in a status say, and the fields that give a present value beside a wanted one. */
export function countSignals(subject: Subject): Signal[] {
  const { spec, status } = subject.object;
  const short = shortCounts(status, "status", spec);
  return [...readyCount(subject), ...short, ...shortfalls(subject), ...unreached(subject), ...address(subject)];
}

function against(seen: () => string, hasNone = false): Signal[] {
  return [{ state: "waiting", fault: hasNone ? "impaired" : undefined, seen }];
}

function shortfalls({ object: { spec, status }, isRun }: Subject): Signal[] {
  const [have, want] = [numberAt(status, "replicas"), numberAt(spec, "replicas")];
  if (have === 0 && want === 0) return against(() => "scaled to zero");
  if (Number(have) < Number(want)) return against(() => `${have} of ${want} replicas exist`);
  const exitCode = numberAt(status, "exitCode") ?? 0;
  if (exitCode !== 0) return against(() => `status.exitCode is ${exitCode}`);
  const streak = first(status, ["consecutiveFailures", "consecutiveErrors"]) ?? 0;
  if (streak > 0) return against(() => `its last ${streak} attempts failed`);
  const active = numberAt(status, "active") ?? 0;
  if (isRun && active > 0) return against(() => `${active} still active`);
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

/** As for an Ingress. */
function address({ object: { status }, provisions }: Subject): Signal[] {
  const has = !provisions && listAt(status, "loadBalancer", "ingress").length > 0;
  return has ? [{ state: "ready", seen: () => "its load balancer has an address" }] : [];
}

/** The sum over a list of groups in the spec, such as `nodePools[].replicas`. */
function wantedInGroups(spec: unknown): number | undefined {
  const key = Object.keys(isFields(spec) ? spec : {}).find((name) => /^node(Sets|Pools|Groups)$/.test(name));
  const sizes = listAt(spec, key ?? "").map((group) => first(group, ["count", "replicas"]) ?? 0);
  return sizes.reduce((sum, size) => sum + size, 0) || undefined;
}

function readyCount({ object: { spec, status } }: Subject): Signal[] {
  for (const fields of COUNTS) {
    // A controller that counts updated replicas counts ready ones too, and Go leaves out a count of zero.
    const isZero = fields.have.includes("readyReplicas") && at(status, "updatedReplicas") !== undefined;
    const have = first(status, fields.have) ?? (isZero ? 0 : undefined);
    const want = first(spec, fields.want) ?? first(status, fields.want) ?? wantedInGroups(spec);
    if (have === undefined || want === undefined) continue;
    const updated = first(status, ["updatedReplicas", "updatedNumberScheduled"]) ?? want;
    const seen = () => `${have} of ${want} ready${updated < want ? `, ${updated} updated` : ""}`;
    return [{ state: have > 0 && have >= want && updated >= want ? "ready" : "waiting", seen }];
  }
  return [];
}

/** Any pair, such as `readyMembers` and `members`. It may count only a part, so it is never evidence for. */
export function shortCounts(holder: unknown, path: string, spec?: unknown): Signal[] {
  return Object.keys(isFields(holder) ? holder : {}).flatMap((key): Signal[] => {
    const count = numberAt(holder, key);
    const field = () => quote(`${path}.${key}`, 80);
    // Go leaves out a count of zero, so a status with no ready replica may give only the number that is missing.
    const unready = UNREADY.test(key) ? (count ?? listAt(holder, key).length) : 0;
    if (unready > 0) return against(() => `${field()}: ${unready} unavailable`, unready === at(holder, "replicas"));
    const [match, noun = ""] = /^(?:ready|healthy)([A-Z]\w+)?$/.exec(key) ?? [];
    if (!match || count === undefined) return [];
    const plain = noun ? noun.charAt(0).toLowerCase() + noun.slice(1) : "size";
    const want =
      first(holder, [`desired${noun}`, `expected${noun}`, `total${noun}`, plain]) ??
      first(spec, SERVERS.test(noun) ? [plain, "replicas", "size"] : [plain]);
    return count < Number(want) ? against(() => `${field()} is ${count} of ${want}`, count === 0) : [];
  });
}
