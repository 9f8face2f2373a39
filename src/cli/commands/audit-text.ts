import { printable } from "../../util/text.ts";
import { seen } from "../../policy/finding.ts";
import type { Policy } from "../../policy/needs-policy.ts";
import { count, table } from "../terminal.ts";
import type { Entry } from "../../inspect/audit/entries.ts";

export function isEnforced({ state }: Entry): boolean {
  return state !== "exempt" && state !== "excluded";
}

/** A table of one policy's entries, under a heading and over a tally. */
export function reportOf({ name, requirement }: Policy, entries: readonly Entry[]): string[] {
  const heading = `policy/${printable(name, 253)} (mode ${requirement.mode}, scope ${requirement.scope})`;
  if (entries.length === 0) return [`${heading} selects no namespace`];
  const rows = entries.flatMap((entry) => {
    const { namespace, workload, state, lacks } = entry;
    const lines = [...noteOn(entry), ...lacks.map((row) => `${row.need}: ${row.state} (${seen(row)})`)];
    const what = workload ?? (state === "excluded" ? "(any)" : "(none yet)");
    return lines.map((line, index) => [...(index === 0 ? [namespace, what] : ["", ""]), printable(line, 1000)]);
  });
  return [heading, ...table([["NAMESPACE", "WORKLOAD", "LACKS"], ...rows]), tallyOf(entries)];
}

function noteOn({ state, exemption, lacks }: Entry): string[] {
  if (state === "excluded") return ["excluded: the gate is never called here"];
  if (!exemption) return lacks.length === 0 ? ["nothing"] : [];
  const { until, reason } = exemption;
  const note = `exempt${until ? ` until ${until}` : ""}${reason ? ` (${reason})` : ""}`;
  return [lacks.length > 0 ? `${note}; otherwise:` : note];
}

function tallyOf(entries: readonly Entry[]): string {
  const enforced = entries.filter(isEnforced);
  const lacking = enforced.filter(({ lacks }) => lacks.length > 0);
  const namespaces = (some: readonly Entry[]): number => new Set(some.map(({ namespace }) => namespace)).size;
  const workloads = (some: readonly Entry[]): number => some.filter(({ workload }) => workload).length;
  const spared = ["exempt", "excluded"].flatMap((how) => {
    const amount = namespaces(entries.filter(({ state }) => state === how));
    return amount > 0 ? `; ${count(amount, "namespace")} ${how}` : [];
  });
  return `Unmet needs in ${namespaces(lacking)} of ${count(namespaces(enforced), "namespace")}, for ${workloads(lacking)} of ${count(workloads(enforced), "workload")}${spared.join("")}`;
}
