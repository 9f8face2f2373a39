import { describeCycle, findCycle, type Step } from "../policy/cycles.ts";
import { leavesOf, seen, worst } from "../policy/finding.ts";
import { NEEDS } from "../api/keys.ts";
import { type NeedReport, type Report, shortList } from "../policy/needs-status.ts";
import { provides } from "../policy/providers.ts";
import { type Chain, titleOf } from "../policy/workload.ts";
import type { Answer } from "../engine/binding-results.ts";
import type { Dependent } from "./dependent.ts";

/** The answers that stop a workload's pods right now. */
function obstaclesOf(dependent: Dependent): Answer[] {
  const held = [...dependent.groups].flatMap(({ answers }) => answers);
  const refusing = dependent.refusesPods ? dependent.answer : undefined;
  return refusing ? [...held, refusing] : held;
}

export function answersOf(dependent: Dependent): Answer[] {
  const declared = dependent.answer;
  return [...(declared ? [declared] : []), ...[...dependent.groups].flatMap(({ answers }) => answers)];
}

/** Each need once. A DaemonSet's `--same-node` need shows the worst of its held pods' nodes. */
export function needsOf(answers: readonly Answer[]): NeedReport[] {
  const reports = new Map<string, NeedReport>();
  const add = (report: NeedReport): void => {
    const key = `${report.source} ${report.need}`;
    reports.set(key, worst([reports.get(key) ?? report, report]) ?? report);
  };
  for (const { requirement, findings, unmet } of answers) {
    const { source, errors } = requirement;
    if (errors.length > 0) add({ need: NEEDS, source, state: "unknown", reason: errors.join("; ") });
    for (const finding of leavesOf(findings)) {
      if (finding.state === "ready" || unmet.includes(finding))
        add({ need: finding.need.text, source, state: finding.state, reason: seen(finding) });
    }
  }
  return [...reports.values()];
}

export function reportOf(
  dependent: Dependent,
  needs: NeedReport[],
  cycle: readonly Step<Dependent>[] | undefined,
): Report {
  const { namespace } = dependent.subject;
  const title = ({ subject }: Dependent): string | undefined =>
    subject.namespace === namespace ? titleOf(subject) : undefined;
  return {
    state: worst(needs)?.state ?? "ready",
    waitingFor: shortList([...new Set(needs.filter(({ state }) => state !== "ready").map(({ need }) => need))]),
    heldPods: dependent.heldPods,
    needs,
    cycle: cycle && describeCycle(dependent, cycle, title),
  };
}

/** The way by which a workload ends up waiting for itself. `within` gives the dependents of a namespace. */
export function cycleOf(
  start: Dependent,
  within: (namespace: string) => Iterable<Dependent>,
): Step<Dependent>[] | undefined {
  const chainsOf = ({ top, groups }: Dependent): Chain[] => [[top], ...[...groups].map(({ lineage }) => lineage.chain)];
  return findCycle(start, function* (from) {
    for (const { need, providers = [] } of new Set(obstaclesOf(from).flatMap(({ unmet }) => unmet))) {
      for (const provider of providers) {
        for (const to of within(provider.namespace)) {
          const stuck = to.groups.size > 0 || to.refusesPods;
          if (stuck && chainsOf(to).some((chain) => provides(provider, provider.namespace, chain)))
            yield { via: need.text, to };
        }
      }
    }
  });
}
