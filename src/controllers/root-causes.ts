import { setImmediate } from "node:timers/promises";
import PQueue from "p-queue";
import { CLAIMS, PODS, sameType } from "../api/resource.ts";
import type { Deps } from "../informers/deps.ts";
import { type Blocker, LastHop } from "../diagnosis/last-hop.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import { fromLabels } from "../needs/selector.ts";
import { describe, type Finding, seen } from "../core/binding/finding.ts";
import type { Report } from "../core/status/needs-status.ts";
import { type Provider, provides } from "../core/workloads/providers.ts";
import { type Cause, type RootCause, traceRootCause, worstCause } from "../diagnosis/root-cause.ts";
import type { Chain, Workload } from "../core/workloads/workload.ts";
import { cached } from "../util/maps.ts";
import { WorkQueue } from "../util/work-queue.ts";
import { obstaclesOf } from "./report.ts";
import { type Caches, parseWorkloadKey, type WorkloadKey, type WorkloadState } from "./state.ts";

/** Most holds of an ordinary rollout are over sooner, and cost no read and no further write. */
const FIRST_TRACE_MS = 2000;
/** Running pods are not watched, so a namespace is traced again, less and less often. */
const SLOWEST_TRACE_MS = 30_000;
const READ_MS = 5000;
/** Reads, and statuses rewritten for their root cause alone, in the whole cluster. */
const PER_SECOND = 10;

interface Stuck {
  chains: Chain[];
  causes: Cause[];
  /** Its unmet needs and their states. A trace holds only while these stay the same. */
  summary: string;
  /** Null if the root cause is one of its own needs. */
  traced?: RootCause | null;
}

/**
 * Follows the needs of workloads whose pods are held or refused to their root cause. It never leaves the namespace:
 * a tenant reads the answer, and an outage elsewhere then rewrites nothing here.
 */
export class RootCauses {
  private readonly namespaces = new Map<string, { stuck: Map<WorkloadKey, Stuck>; waitMs: number }>();
  private readonly pace = new PQueue({ interval: 1000 / PER_SECOND, intervalCap: 1 });
  private readonly queue: WorkQueue<string>;

  constructor(
    private readonly deps: Pick<Caches, "engine" | "workloads" | "statuses"> &
      Pick<Deps, "client" | "tenancy" | "clock" | "log">,
    /** Called for each workload whose root cause has changed. */
    private readonly enqueue: (key: WorkloadKey) => void,
  ) {
    const { log, clock } = deps;
    this.queue = new WorkQueue({ what: "trace root causes", reconcile: (key) => this.reconcile(key), log, clock });
  }

  stop(): void {
    this.queue.stop();
    this.pace.clear();
  }

  update(key: WorkloadKey, state: WorkloadState | undefined): void {
    const { namespace } = parseWorkloadKey(key);
    const here = this.namespaces.get(namespace) ?? { stuck: new Map<WorkloadKey, Stuck>(), waitMs: 0 };
    const was = here.stuck.get(key);
    const causes = state ? causesOf(state, (finding) => this.causeOf(namespace, finding)) : [];
    const summary = [...new Set(causes.map(({ need, state }) => `${need} ${state}`))].join();
    if (state && causes.length > 0) {
      const chains: Chain[] = [[state.top], ...state.holds.map(({ dependent }) => dependent.chain)];
      here.stuck.set(key, { chains, causes, summary, traced: was?.summary === summary ? was.traced : undefined });
    } else here.stuck.delete(key);
    if (here.stuck.size === 0) return void this.namespaces.delete(namespace);
    this.namespaces.set(namespace, here);
    if (summary === (was?.summary ?? "")) return;
    here.waitMs = FIRST_TRACE_MS;
    this.queue.addAfter(namespace, FIRST_TRACE_MS);
  }

  /** Until a workload is traced, a stored root cause that may still hold is kept, or a new leader would rewrite them all. */
  of(key: WorkloadKey, report: Report): Pick<Report, "rootCause" | "rootCauseVia"> {
    const workload = parseWorkloadKey(key);
    const stuck = this.namespaces.get(workload.namespace)?.stuck.get(key);
    const stored = this.deps.statuses.named(workload)?.status;
    const stands = stored?.rootCauseVia && stored.waitingFor === report.waitingFor && stored.state === report.state;
    if (stuck && stuck.traced === undefined && stands)
      return { rootCause: stored.rootCause, rootCauseVia: stored.rootCauseVia };
    if (stuck?.traced) return { rootCause: stuck.traced.text, rootCauseVia: stuck.traced.via };
    const own = report.cycle ? "its needs form a cycle" : worstCause(stuck?.causes ?? [])?.text;
    return { rootCause: stuck && own, rootCauseVia: undefined };
  }

  private async reconcile(namespace: string): Promise<void> {
    const here = this.namespaces.get(namespace);
    if (!here) return this.queue.forget(namespace);
    const { client, tenancy } = this.deps;
    const lastHop = new LastHop(client, { secrets: tenancy.secrets, pace: () => this.pace.add(() => {}) });
    const known = new Map<string, Promise<Cause[]>>();
    const behind = (provider: Provider): Promise<Cause[]> =>
      cached(known, JSON.stringify(provider), () => this.behind(provider, [...here.stuck.values()], lastHop));
    for (const [key, { causes, summary, traced: was }] of [...here.stuck]) {
      // Reviews are answered in between.
      await setImmediate();
      const traced = (await traceRootCause(namespace, causes, behind)) ?? null;
      const stored = this.deps.statuses.named(parseWorkloadKey(key))?.status;
      const shown = stored?.rootCauseVia ? { text: stored.rootCause, via: stored.rootCauseVia } : null;
      const differs = [shown, was ?? shown].some((each) => JSON.stringify(each) !== JSON.stringify(traced));
      if (differs) await this.pace.add(() => {});
      const now = here.stuck.get(key);
      if (now?.summary !== summary) continue;
      now.traced = traced;
      if (differs) this.enqueue(key);
    }
    here.waitMs = Math.min(here.waitMs * 2, SLOWEST_TRACE_MS);
    this.queue.addAfter(namespace, here.waitMs);
  }

  /** What stops a provider: its own needs if the gate stops it, or else whatever keeps a pod unready or unmade. */
  private async behind(provider: Provider, stuck: readonly Stuck[], lastHop: LastHop): Promise<Cause[]> {
    const { namespace, kind, name = "" } = provider;
    const stopped = stuck.filter(({ chains }) => chains.some((chain) => provides(provider, namespace, chain)));
    if (stopped.length > 0) return stopped.flatMap(({ causes }) => causes);
    const found: Pick<Blocker, "reason" | "notes" | "causes"> = { reason: "", notes: [], causes: [] };
    if (kind === CLAIMS.kind) {
      await lastHop.ofClaim(found, namespace, name);
      return blockersOf(found);
    }
    const all = [...this.deps.workloads.all(namespace)];
    const makers = all.flatMap(({ workload, verdict }) =>
      workload && verdict.state !== "ready" && provides(provider, namespace, [workload]) ? workload : [],
    );
    const [pod] = (await this.podsOf(provider, makers[0]))
      .filter(({ verdict, pod }) => verdict.state !== "ready" && !pod?.finished)
      .sort((a, b) => a.created - b.created || a.name.localeCompare(b.name));
    if (!pod) {
      const owned = all.flatMap(({ workload }) =>
        workload && makers.some(({ uid }) => uid === workload.owner?.uid) ? workload : [],
      );
      await lastHop.ofMissingPods(found, namespace, [...makers, ...owned]);
      return blockersOf(found);
    }
    await lastHop.ofPod(found, namespace, pod.name);
    // `found.reason` counts a crash loop's restarts, and each one would rewrite the statuses.
    const [need, { state }] = [`pod/${pod.name}`, pod.verdict];
    return [{ need, state, text: `${need}: ${state} (${seen(pod.verdict)})`, blockers: blockersOf(found) }];
  }

  private async podsOf({ namespace, kind, name, selector }: Provider, maker?: Workload): Promise<readonly Summary[]> {
    const pods = kind === "Pod" ? { name, selector } : { selector: fromLabels(maker?.podLabels) };
    if (kind !== "Pod" && !pods.selector?.length) return [];
    await this.pace.add(() => {});
    const query = { resource: PODS, namespace, ...pods };
    return (await this.deps.engine.live.settle((reader) => reader.list(query), Date.now() + READ_MS)).value ?? [];
  }

  private causeOf(home: string, finding: Finding): Cause {
    const { need, state, providers } = finding;
    const cause = { need: need.text, state, text: describe(finding), providers };
    if (need.kind !== "object" || need.name === undefined) return cause;
    const type = this.deps.engine.types.discovery.served?.resolve(need.type).resource;
    // No workload provides a claim, but its StorageClass may be absent.
    const claim = { namespace: need.namespace ?? home, kind: CLAIMS.kind, name: need.name };
    return type && sameType(type, CLAIMS) ? { ...cause, providers: [claim] } : cause;
  }
}

function causesOf(state: WorkloadState, causeOf: (finding: Finding) => Cause): Cause[] {
  const causes = obstaclesOf(state).flatMap(({ requirement: { errors, source }, unmet }): Cause[] => [
    ...errors.map((error): Cause => ({ need: source.text, state: "unknown", text: `${source.text}: ${error}` })),
    ...unmet.map(causeOf),
  ]);
  return [...new Map(causes.map((cause) => [cause.text, cause])).values()];
}

function blockersOf({ causes }: Pick<Blocker, "causes">): Cause[] {
  return causes.map(({ to }) => {
    const { title, state, reason } = to;
    return { need: title, state, text: `${title}: ${state} (${reason})`, blockers: blockersOf(to) };
  });
}
