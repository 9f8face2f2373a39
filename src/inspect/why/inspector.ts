import PQueue from "p-queue";
import type { Context } from "../../engine/context.ts";
import type { Engine } from "../../engine/engine.ts";
import { NAMESPACES } from "../../api/resource.ts";
import type { Need } from "../../needs/need.ts";
import { parseNeeds } from "../../needs/parse.ts";
import type { Finding } from "../../policy/finding.ts";
import { ANNOTATION, NEEDS } from "../../api/keys.ts";
import { coversNamespace, coversObject } from "../../policy/needs-policy.ts";
import type { NeedReport, NeedsStatus } from "../../policy/needs-status.ts";
import { isSameNode, type Requirement } from "../../policy/requirement.ts";
import { type Chain, declarationOf, nextPodOf, topOf, type Workload } from "../../policy/workload.ts";
import { type Answer, answerOf, type Ask, askOf, asksOfHeld } from "../../engine/binding-results.ts";
import { recallJobs } from "../../engine/jobs.ts";
import { WorkloadHistory } from "../../engine/history.ts";
import { type Holding, remembered, type Snapshot } from "../snapshot.ts";

const READ_MS = 10_000;

export interface Told extends Finding {
  fromGate?: boolean;
}

type Status = NeedsStatus["status"];

/** Asks what the gate asks, with the caller's credentials, and takes the gate's word for what those cannot see. */
export class Inspector {
  // Wide, since needs that are under way together share their reads.
  private readonly queue = new PQueue({ concurrency: 64 });
  private readonly findings = new Map<string, Promise<Finding>>();

  constructor(
    private readonly engine: Engine,
    private readonly survey: Snapshot,
  ) {}

  /** What holds these pods. Alike pods are asked about once. */
  async ofHeld(held: readonly Holding[], status: Status): Promise<Answer[]> {
    const unlike = [...new Map(held.map((holding) => [holding.pod.key, holding])).values()];
    const recorded = new Set(unlike.flatMap(({ pod }) => pod.likeness.sources));
    recorded.delete(ANNOTATION);
    const readable = recorded.size > 0 ? await this.survey.policies() : [];
    const conditions = unlike.map(({ pod }) => pod.note?.message).join("\n");
    const policies =
      readable?.map(({ requirement }) => requirement) ??
      [...recorded].map((source) => asReported(source, status, conditions));
    const recall = recallOf(status);
    const asks = unlike.flatMap(({ pod: { likeness }, lineage }) => {
      const own = policies.filter(({ source }) => likeness.sources.includes(source));
      const started = likeness.revision !== undefined && status?.started?.[likeness.revision] !== undefined;
      return asksOfHeld(likeness, lineage, own, { started, recall });
    });
    return Promise.all(asks.map((ask) => this.answer(ask, status)));
  }

  /** What a new pod of this workload would meet. */
  ofNextPod(namespace: string, chain: Chain, requirement: Requirement, status: Status): Promise<Answer> {
    const needs = requirement.needs.filter((need) => !isSameNode(need));
    return this.answer(askOf(requirement, needs, chain, { namespace, recall: recallOf(status) }), status);
  }

  /** The sources that refuse its pods. Such pods never exist, so they carry no record. */
  async refusers(namespace: string, chain: Chain): Promise<Requirement[]> {
    const refuses = (requirement?: Requirement): requirement is Requirement => requirement?.mode === "reject-pods";
    const policies = (await this.survey.policies())?.filter(({ requirement }) => refuses(requirement)) ?? [];
    const home = policies.length > 0 ? await this.survey.object({ resource: NAMESPACES, name: namespace }) : undefined;
    const covering = policies.filter(
      (policy) =>
        home &&
        coversNamespace(policy, namespace, home.metadata?.labels, Date.now()) &&
        coversObject(policy, nextPodOf(topOf(chain))),
    );
    return [declarationOf(chain), ...covering.map(({ requirement }) => requirement)].filter(refuses);
  }

  /** For a caller who may not read policies: what they said when they last refused a pod, from its controller's Event. */
  async lastRefusal(namespace: string, workload: Workload): Promise<string[]> {
    if (await this.survey.policies()) return [];
    const message = (await this.survey.lastFailedCreate(namespace, workload)) ?? "";
    const lines = message.includes('kubeneeds.io" denied the request') ? message.split("\n").slice(1) : [];
    return lines.map((line) => line.trim()).filter((line) => line.includes("policy/"));
  }

  find(need: Need, context: Context): Promise<Finding> {
    const settle = async (): Promise<Finding> =>
      this.queue.add(() => this.engine.settle(need, context, Date.now() + READ_MS), { throwOnTimeout: true });
    // What one workload remembers is its own.
    if (context.recall) return settle();
    const namespace = (need.kind === "object" && need.namespace) || context.namespace;
    return remembered(this.findings, `${namespace} ${isSameNode(need) ? context.node : ""} ${need.text}`, settle);
  }

  private async answer(ask: Ask, status: Status): Promise<Answer> {
    const context: Context = { ...ask.context, trust: "caller" };
    const reports = status?.needs?.filter(({ source }) => source === ask.requirement.source) ?? [];
    const look = async (need: Need): Promise<Finding> => {
      const finding = await this.find(need, context);
      if (finding.parts) return { ...finding, parts: finding.parts.map((part) => withGatesWord(part, reports)) };
      if (need.kind !== "needset" || finding.obstacle !== "forbidden") return withGatesWord(finding, reports);
      // A status lists a NeedSet's members in its place.
      const members = needsIn(reports).filter(({ text }) => !ask.requirement.needs.some((each) => each.text === text));
      if (members.length === 0) return withGatesWord(finding, reports);
      return { ...finding, parts: await Promise.all(members.map(look)) };
    };
    return answerOf(ask, await Promise.all(ask.needs.map(look)));
  }
}

/** A need that the gate cannot check holds pods, however it looks to the caller. */
function withGatesWord(finding: Finding, reports: readonly NeedReport[]): Told {
  const report = reports.find(({ need }) => need === finding.need.text);
  if (!report || (finding.obstacle !== "forbidden" && report.state !== "unknown")) return finding;
  return { need: finding.need, state: report.state, reason: report.reason, fromGate: true };
}

function needsIn(reports: readonly NeedReport[]): Need[] {
  return reports.flatMap(({ need }) => (need === NEEDS ? [] : parseNeeds(need).needs));
}

/** A policy that the caller may not read, put together from what the gate reported of it. */
function asReported(source: string, status: Status, conditions: string): Requirement {
  const reports = status?.needs?.filter((report) => report.source === source) ?? [];
  const errors = reports.filter(({ need }) => need === NEEDS).map(({ reason }) => reason);
  if (reports.length === 0) errors.push("you may not read this policy, and no NeedsStatus lists its needs");
  const message = conditions.split(`; ${source}: `)[1]?.split(/; policy\/|\n/)[0];
  return { source, needs: needsIn(reports), errors, message, mode: "hold", scope: "pod", onTimeout: "hold" };
}

function recallOf(status: Status): Context["recall"] {
  if (Object.keys(status?.jobs ?? {}).length === 0) return undefined;
  const memory = new WorkloadHistory(
    () => status,
    () => Promise.reject(new Error("only the gate writes a NeedsStatus")),
  );
  return (need, namespace, found) => recallJobs(memory, need, namespace, found);
}
