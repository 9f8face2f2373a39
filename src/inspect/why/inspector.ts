import { NEEDS } from "../../api/keys.ts";
import { type BindingResult, resultOf } from "../../core/binding/binding-result.ts";
import { type Binding, bindings, type Policies } from "../../core/binding/bindings.ts";
import type { Dependent } from "../../core/binding/dependent.ts";
import {
  appliedDependent,
  claimedOwner,
  heldDependent,
  nextPod,
  podAfterKeptRollout,
} from "../../core/binding/dependents.ts";
import { type Finding, isUnmet, usesImages } from "../../core/binding/finding.ts";
import { withJobsMet } from "../../core/binding/started-under.ts";
import { isSameImage, isSameNode, type Mode, stopsFirst } from "../../core/declarations/requirement.ts";
import { parseSource, type Source } from "../../core/declarations/source.ts";
import { type Policy, readPolicy } from "../../core/policies/needs-policy.ts";
import { storedMemory } from "../../core/status/memory.ts";
import type { NeedReport, NeedsStatus } from "../../core/status/needs-status.ts";
import { type Chain, type Owner, reportedAs, topOf } from "../../core/workloads/workload.ts";
import type { Engine } from "../../engine/engine.ts";
import { type Check, checksOf } from "../../engine/evaluation/checks.ts";
import type { Context } from "../../engine/evaluation/context.ts";
import type { Need } from "../../needs/need.ts";
import { parseNeeds } from "../../needs/parse.ts";
import { cached } from "../../util/maps.ts";
import type { Holding } from "../cluster/namespace-snapshot.ts";
import type { Snapshot } from "../cluster/snapshot.ts";

/** As long as the client waits for a slow list. */
export const READ_MS = 75_000;
const NO_POLICIES: Policies = { all: [], since: () => 0 };

type Status = NeedsStatus["status"];

/** Asks what the gate asks, with the caller's credentials, and takes the gate's word for what those cannot see. */
export class Inspector {
  private readonly findings = new Map<string, Promise<Finding>>();

  constructor(
    private readonly engine: Engine,
    private readonly snapshot: Snapshot,
    private readonly allProviders = false,
  ) {}

  /** What holds these pods. Alike pods are asked about once. */
  async ofHeld(held: readonly Holding[]): Promise<BindingResult[]> {
    const unlike = [...new Map(held.map((holding) => [holding.pod.key, holding])).values()];
    const results = unlike.map(({ pod: { group }, lineage }) => {
      const { dependent, owner } = heldDependent(group, lineage);
      return this.evaluate(dependent, owner, (status) =>
        group.heldBy.flatMap((source) => asReported(source, status, "hold")),
      );
    });
    return (await Promise.all(results)).flat();
  }

  /** What would hold the new pods of a kept rollout among these, although it does not keep the old ones. */
  async afterKept(held: readonly Holding[]): Promise<BindingResult[]> {
    const kept = held.find(({ pod }) => pod.group.rollout);
    const pod = kept && podAfterKeptRollout(heldDependent(kept.pod.group, kept.lineage).dependent);
    if (!pod) return [];
    // A caller who may not read the policies knows this of them: the status lists their needs, and they do not hold.
    const reported = (status: Status): Policy[] => {
      const isOther = ({ source }: NeedReport): boolean => !kept.pod.group.heldBy.some(({ text }) => text === source);
      return policiesBehind(status?.needs?.filter(isUnmet).filter(isOther), status, "hold").map((policy) => ({
        ...policy,
        requirement: { ...policy.requirement, updateMode: "stop-first" },
      }));
    };
    return this.evaluate(pod, topOf(pod.chain), reported, ({ requirement }) => stopsFirst(requirement));
  }

  /** What refuses these pods, which their controller has yet to make. With `hold`, what would hold them too. */
  async ofMissing(pods: readonly Dependent[], mode: "reject-pods" | "hold" = "reject-pods"): Promise<BindingResult[]> {
    const reported = (status: Status): Policy[] =>
      mode === "hold" || status?.newPods === "refused"
        ? policiesBehind(status?.needs?.filter(isUnmet), status, mode)
        : [];
    const stops = ({ action }: Pick<Binding, "action">): boolean => action === "refuse" || action === mode;
    const look = async (pod: Dependent): Promise<BindingResult[]> => {
      const top = topOf(pod.chain);
      const results = await this.evaluate(pod, top, reported, (binding) => stops(binding) || !!binding.refusable);
      // Only the gate knows which Services are behind a webhook, so its status says whether a hold refuses pods.
      const status = (await this.snapshot.inNamespace(pod.namespace)).statuses.get(top.uid)?.status;
      return results.filter((result) => stops(result) || (status?.newPods === "refused" && result.unmet.length > 0));
    };
    return (await Promise.all(pods.map(look))).flat();
  }

  /** What a workload declares itself. */
  async ofDeclared(namespace: string, chain: Chain): Promise<BindingResult[]> {
    const results = await this.evaluate(appliedDependent(namespace, chain), topOf(chain));
    const status = (await this.snapshot.inNamespace(namespace)).statuses.get(topOf(chain).uid)?.status;
    // Unless the workload waits, its present revision is among those that have started.
    return status?.waiting ? results : withJobsMet(results, Object.values(status?.startedUnder ?? {}).flat());
  }

  /** All that a new revision would be asked for, as a workload or as pods. Each source once. */
  async ofNewRevision(namespace: string, chain: Chain): Promise<BindingResult[]> {
    const reported = (status: Status): Policy[] => policiesBehind(status?.needs, status, "hold");
    const results: BindingResult[] = [];
    for (const dependent of [nextPod(namespace, chain), appliedDependent(namespace, chain)]) {
      const isNew = ({ requirement }: Binding): boolean =>
        !results.some((known) => known.requirement.source.text === requirement.source.text);
      results.push(...(await this.evaluate(dependent, topOf(chain), reported, isNew)));
    }
    return results;
  }

  /** `reports` stand in for probes: the gate's view of the network is not the caller's. */
  async find(need: Need, asked: Context, reports: readonly NeedReport[] = []): Promise<Finding> {
    const relevant = need.kind === "needset" ? reports : reports.filter((report) => report.need === need.text);
    const settle = (): Promise<Finding> => {
      const context: Context = { reported: ({ text }) => relevant.find((report) => report.need === text), ...asked };
      return this.engine.settle(need, context, Date.now() + READ_MS);
    };
    // A finding that rests on one workload's remembered Jobs or images would be wrong for any other workload.
    if (asked.recall || isSameImage(need)) return settle();
    const namespace = (need.kind === "object" && need.namespace) || asked.namespace;
    const key = JSON.stringify([namespace, isSameNode(need) && asked.node, need.text, relevant]);
    const shared = await cached(this.findings, key, settle);
    return usesImages(shared) ? settle() : shared;
  }

  /** `reported` stands in for the policies if the caller may not read them. Without it, no policy counts. */
  private async evaluate(
    dependent: Dependent,
    owner: Owner,
    reported?: (status: Status) => Policy[],
    keep: (binding: Binding) => boolean = () => true,
  ): Promise<BindingResult[]> {
    const { namespace, chain } = dependent;
    const [{ statuses }, inForce] = await Promise.all([
      this.snapshot.inNamespace(namespace),
      reported ? this.snapshot.inForce(namespace) : NO_POLICIES,
    ]);
    const status = statuses.get(reportedAs(topOf(chain)).uid)?.status;
    const policies = inForce ?? { all: reported?.(status) ?? [], since: () => -Infinity };
    const [memory, claimed] = [owner, claimedOwner(dependent)].map((each) =>
      storedMemory(each && statuses.get(each.uid)?.status),
    );
    const bound = bindings(dependent, policies, memory).filter(keep);
    if (bound.length === 0) return [];
    return Promise.all(checksOf(bound, {}, memory, claimed).map((check) => this.check(check, status)));
  }

  private async check({ binding, needs, context: gates }: Check, status: Status): Promise<BindingResult> {
    const context: Context = { allProviders: this.allProviders, ...gates, trust: "caller" };
    const reports = status?.needs?.filter(({ source }) => source === binding.requirement.source.text) ?? [];
    const look = async (need: Need): Promise<Finding> => {
      const finding = await this.find(need, context, reports);
      if (finding.parts) return { ...finding, parts: finding.parts.map((part) => withGatesWord(part, reports)) };
      if (need.kind !== "needset" || finding.obstacle !== "forbidden") return withGatesWord(finding, reports);
      // A status lists a NeedSet's members in its place.
      const members = needsIn(reports).filter(
        ({ text }) => !binding.requirement.needs.some((each) => each.text === text),
      );
      if (members.length === 0) return withGatesWord(finding, reports);
      return { ...finding, parts: await Promise.all(members.map(look)) };
    };
    return resultOf(binding, await Promise.all(needs.map(look)));
  }
}

/** Takes the gate's report where the caller may not look, and where the gate cannot: its `unknown` holds the pod. */
function withGatesWord(finding: Finding, reports: readonly NeedReport[]): Finding {
  const report = reports.find(({ need }) => need === finding.need.text);
  if (!report || (finding.obstacle !== "forbidden" && report.state !== "unknown")) return finding;
  return { need: finding.need, state: report.state, reason: report.reason, fromGate: true };
}

function needsIn(reports: readonly NeedReport[]): Need[] {
  return reports.flatMap(({ need }) => (need === NEEDS ? [] : parseNeeds(need).needs));
}

function policiesBehind(reports: readonly NeedReport[] = [], status: Status, mode: Mode): Policy[] {
  return [...new Set(reports.map(({ source }) => source))].flatMap((text) =>
    asReported(parseSource(text), status, mode),
  );
}

/** A policy that the caller may not read, put together from what the gate reported of it. */
function asReported(source: Source, status: Status, mode: Mode): Policy[] {
  if (source.kind !== "policy") return [];
  const reports = status?.needs?.filter((report) => report.source === source.text) ?? [];
  const errors = reports.filter(({ need }) => need === NEEDS).map(({ reason }) => reason);
  if (reports.length === 0) errors.push("you may not read this policy, and no NeedsStatus lists its needs");
  const message = status?.messages?.find((each) => each.source === source.text)?.message;
  const policy = readPolicy({ metadata: { name: source.name }, spec: { mode, scope: "pod" } });
  return [{ ...policy, requirement: { ...policy.requirement, needs: needsIn(reports), errors, message } }];
}
