import type { Entry } from "../../inspect/audit/entries.ts";
import { seen } from "../../core/binding/finding.ts";
import type { Policy } from "../../core/policies/needs-policy.ts";
import { cached } from "../../util/maps.ts";
import { printable } from "../../util/text.ts";
import { count, table } from "../terminal.ts";

export function isEnforced({ state }: Entry): boolean {
  return state !== "exempt" && state !== "excluded";
}

/** A table of one policy's entries, under a heading and over a tally. What many namespaces lack together comes first. */
export function reportOf(
  { name, requirement }: Policy,
  entries: readonly Entry[],
  isShared: (need: string) => boolean,
): string[] {
  const heading = `policy/${printable(name, 253)} (mode ${requirement.mode}, scope ${requirement.scope})`;
  if (entries.length === 0) return [`${heading} selects no namespace`];
  const shared = sharedLacks(entries, isShared);
  const stated = [...shared].map(
    ([line, some]) => `${count(namespaces(some), "namespace")} (${count(workloads(some), "workload")}) lack ${line}`,
  );
  const rows = entries.flatMap((entry) => {
    const { namespace, workload, state, lacks } = entry;
    const own = lacks.map(lineOf).filter((line) => !isEnforced(entry) || !shared.has(line));
    const what = workload ?? (state === "excluded" ? "(any)" : "(none yet)");
    return [...noteOn(entry), ...own].map((line, index) => [...(index === 0 ? [namespace, what] : ["", ""]), line]);
  });
  const header = ["NAMESPACE", "WORKLOAD", shared.size > 0 ? "LACKS BESIDES" : "LACKS"];
  return [heading, ...stated, ...(rows.length > 0 ? table([header, ...rows]) : []), tallyOf(entries)];
}

function lineOf(row: Entry["lacks"][number]): string {
  return printable(`${row.need}: ${row.state} (${seen(row)})`, 1000);
}

/** The lines about one and the same object that more than one namespace would repeat, and the entries that have each. */
function sharedLacks(entries: readonly Entry[], isShared: (need: string) => boolean): Map<string, Entry[]> {
  const lacking = new Map<string, { need: string; some: Entry[] }>();
  for (const entry of entries.filter(isEnforced))
    for (const row of entry.lacks) cached(lacking, lineOf(row), () => ({ need: row.need, some: [] })).some.push(entry);
  const repeated = [...lacking].filter(([, { need, some }]) => namespaces(some) > 1 && isShared(need));
  return new Map(repeated.map(([line, { some }]) => [line, some]));
}

const namespaces = (some: readonly Entry[]): number => new Set(some.map(({ namespace }) => namespace)).size;
const workloads = (some: readonly Entry[]): number => some.filter(({ workload }) => workload).length;

function noteOn({ state, exemption, lacks }: Entry): string[] {
  if (state === "excluded") return ["excluded: the gate is never called here"];
  if (!exemption) return lacks.length === 0 ? ["nothing"] : [];
  const { until, reason } = exemption;
  const note = `exempt${until ? ` until ${until}` : ""}${reason ? ` (${reason})` : ""}`;
  return [printable(lacks.length > 0 ? `${note}; otherwise:` : note, 1000)];
}

function tallyOf(entries: readonly Entry[]): string {
  const enforced = entries.filter(isEnforced);
  const lacking = enforced.filter(({ lacks }) => lacks.length > 0);
  const spared = ["exempt", "excluded"].flatMap((how) => {
    const amount = namespaces(entries.filter(({ state }) => state === how));
    return amount > 0 ? `; ${count(amount, "namespace")} ${how}` : [];
  });
  return `Unmet needs in ${namespaces(lacking)} of ${count(namespaces(enforced), "namespace")}, for ${workloads(lacking)} of ${count(workloads(enforced), "workload")}${spared.join("")}`;
}
