import { isDeepStrictEqual } from "node:util";
import PQueue from "p-queue";
import { describe, worst } from "../core/binding/finding.ts";
import type { Report } from "../core/status/needs-status.ts";
import { type Node, reach } from "../diagnosis/graph.ts";
import { worstCause } from "../diagnosis/root-cause.ts";
import { Tracer } from "../diagnosis/tracer.ts";
import type { Deps } from "../informers/deps.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import { ownTurn } from "../util/timing.ts";
import { WorkQueue } from "../util/work-queue.ts";
import { obstaclesOf } from "./report.ts";
import { parseWorkloadKey, type WorkloadKey, type WorkloadState } from "./state.ts";
import { gatesReader, type Stuck, type TraceDeps } from "./trace-reader.ts";

/** Most holds of an ordinary rollout are over sooner, and so cost no read and no further write. */
const FIRST_TRACE_MS = 2000;
/** Running pods are not watched, so a namespace is traced again, less and less often. */
const SLOWEST_TRACE_MS = 30_000;
/** Reads, and statuses rewritten for their root cause alone, in the whole cluster. */
const PER_SECOND = 10;

type Traced = Pick<Report, "rootCause" | "rootCauseVia" | "cycle" | "cycleLeavesNamespace">;

interface Entry extends Stuck {
  /** The worst of its own needs, which is its root cause unless a trace finds out more. */
  own: string;
  /** Its unmet needs and their states. A trace holds only while these stay the same. */
  summary: string;
  /** Undefined until it has been traced, and null if the trace found nothing beyond `own`. */
  traced?: Traced | null;
}

interface Namespace {
  stuck: Map<WorkloadKey, Entry>;
  waitMs: number;
  /** The other namespaces that its cycles passed through at the last trace. */
  partners: Set<string>;
}

/** Traces the workloads that the gate stops, one namespace at a time, for the root cause and cycle in their statuses. */
export class RootCauses {
  private readonly namespaces = new Map<string, Namespace>();
  private readonly pace = new PQueue({ interval: 1000 / PER_SECOND, intervalCap: 1 });
  private readonly queue: WorkQueue<string>;

  constructor(
    private readonly deps: TraceDeps & Pick<Deps, "statuses" | "log">,
    /** Called for each workload whose root cause or cycle has changed. */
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
    const here = cached(this.namespaces, namespace, (): Namespace => ({
      stuck: new Map(),
      waitMs: 0,
      partners: new Set(),
    }));
    const [was, now] = [here.stuck.get(key), state && stuckOf(state)];
    const same = was?.summary === now?.summary;
    if (now) here.stuck.set(key, { ...now, traced: same ? was?.traced : undefined });
    else here.stuck.delete(key);
    if (here.stuck.size === 0) this.namespaces.delete(namespace);
    if (same) return;
    here.waitMs = FIRST_TRACE_MS;
    for (const each of [namespace, ...here.partners])
      if (this.namespaces.has(each)) this.queue.addAfter(each, FIRST_TRACE_MS);
  }

  /** Until a workload is traced, what its status says is kept if it may still hold. A new leader would else rewrite them all. */
  of(key: WorkloadKey, report: Report): Traced {
    const workload = parseWorkloadKey(key);
    const stuck = this.namespaces.get(workload.namespace)?.stuck.get(key);
    const stored = this.deps.statuses.named(workload)?.status;
    const stands = stored?.waitingFor === report.waitingFor && stored?.state === report.state;
    const traced = stuck && (stuck.traced === undefined && stands ? this.stored(key, stuck) : stuck.traced);
    return traced ?? tracedOf({ rootCause: stuck?.own });
  }

  private stored(key: WorkloadKey, { own }: Entry): Traced | null {
    const stored = tracedOf(this.deps.statuses.named(parseWorkloadKey(key))?.status ?? {});
    return stored.rootCause === undefined || isDeepStrictEqual(stored, tracedOf({ rootCause: own })) ? null : stored;
  }

  private async reconcile(namespace: string): Promise<void> {
    const here = this.namespaces.get(namespace);
    if (!here) return this.queue.forget(namespace);
    const pace = (): Promise<void> => this.pace.add(() => {});
    const stuckIn = (each: string): Entry[] => [...(this.namespaces.get(each)?.stuck.values() ?? [])];
    const tracer = new Tracer(gatesReader(this.deps, namespace, stuckIn, pace), { tenantsOnly: true });
    const roots = [...here.stuck].map(([key, stuck]) => ({ key, stuck, node: tracer.workload(namespace, stuck.top) }));
    await tracer.complete();

    // A cycle that has just closed is news for its members' namespaces too, where nothing has changed.
    const members = [...reach(roots.map(({ node }) => node)).keys()].filter(({ cycle }) => cycle);
    const partners = new Set(
      members.flatMap((member) => (member.namespace === namespace ? [] : (member.namespace ?? []))),
    );
    for (const partner of partners) if (!here.partners.has(partner)) this.queue.addAfter(partner, FIRST_TRACE_MS);
    here.partners = partners;

    for (const { key, stuck, node } of roots) {
      await ownTurn();
      const [traced, shown] = [statedFor(node), this.stored(key, stuck)];
      const differs = [shown, stuck.traced ?? shown].some((each) => !isDeepStrictEqual(each, traced));
      if (differs) await pace();
      const now = here.stuck.get(key);
      if (now?.summary !== stuck.summary) continue;
      now.traced = traced;
      if (differs) this.enqueue(key);
    }
    here.waitMs = Math.min(here.waitMs * 2, SLOWEST_TRACE_MS);
    this.queue.addAfter(namespace, here.waitMs);
  }
}

/** Has every field, so that a status loses those that no longer hold. */
function tracedOf({ rootCause, rootCauseVia, cycle, cycleLeavesNamespace }: Traced): Traced {
  return { rootCause, rootCauseVia, cycle, cycleLeavesNamespace };
}

function statedFor(node: Node): Traced | null {
  const cause = worstCause(node);
  if (!cause) return null;
  const { path, leavesNamespace } = node.cycle ?? {};
  const rootCauseVia = cause.via.length > 0 ? cause.via : undefined;
  return { rootCause: cause.text, rootCauseVia, cycle: path, cycleLeavesNamespace: leavesNamespace };
}

function stuckOf(state: WorkloadState): Entry | undefined {
  const results = obstaclesOf(state);
  const needs = results.flatMap(({ requirement: { errors, source }, unmet }) => [
    ...errors.map((error) => ({ need: source.text, state: "unknown" as const, text: `${source.text}: ${error}` })),
    ...unmet.map((finding) => ({ need: finding.need.text, state: finding.state, text: describe(finding) })),
  ]);
  const own = worst(needs);
  const summary = [...new Set(needs.map(({ need, state }) => `${need} ${state}`))].join();
  const held = state.holds.flatMap(({ pods }) => pods);
  return own && { top: state.top, results, held, own: printable(own.text, 500), summary };
}
