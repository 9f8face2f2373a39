import type { KubeObject } from "../api/object.ts";
import type { Deps } from "../informers/deps.ts";
import { termsOfUngated } from "../core/binding/bindings.ts";
import { newPod, revisionHistory } from "../core/binding/dependents.ts";
import { isGated, type Pod } from "../core/workloads/pod.ts";
import { isSuperseded, revisionOf } from "../core/workloads/rollout.ts";
import { topOf, type Workload, workloadOf } from "../core/workloads/workload.ts";
import { WorkQueue } from "../util/work-queue.ts";
import { refOf } from "./state.ts";

/** A pod can arrive before its owner does, on another watch. */
const OWNER_MS = 10_000;
const RETRY_MS = 50;
const READ_MS = 2000;
/** A non-leader stores a start only if the leader has not by then. */
const PATIENCE_MS = 1000;

/**
 * Records that a revision has started when the watch shows a pod of it being created with no gate. Only the creation is
 * evidence: a tenant can later give a running pod any owner. It runs on every replica, keyed by revision.
 */
export class StartController {
  private readonly queue: WorkQueue;
  /** The pod that was last seen for each queued revision. */
  private readonly seen = new Map<string, { namespace: string; pod: Workload; gated: boolean; at: number }>();
  private running = false;

  constructor(
    private readonly deps: Pick<
      Deps,
      "workloads" | "policies" | "newPods" | "statuses" | "adoption" | "lease" | "clock" | "log"
    >,
  ) {
    const { log, clock } = deps;
    this.queue = new WorkQueue({
      what: "record a started revision",
      reconcile: (key) => this.reconcile(key),
      log,
      clock,
    });
  }

  /** Call before the pods' watch starts, so that no creation is missed. They wait here until `start`. */
  watch(): void {
    this.deps.newPods.onCreate((object: KubeObject) => {
      const pod = workloadOf(object);
      const revision = revisionOf(pod);
      if (!revision || this.seen.get(revision)?.gated === false) return;
      const namespace = object.metadata?.namespace ?? "";
      this.seen.set(revision, { namespace, pod, gated: isGated(object as Pod), at: this.deps.clock.now() });
      if (this.running) this.queue.add(revision);
    });
  }

  start(): void {
    this.running = true;
    for (const revision of this.seen.keys()) this.queue.add(revision);
  }

  stop(): void {
    this.queue.stop();
  }

  private async reconcile(revision: string): Promise<void> {
    const { workloads, policies, statuses, adoption, lease, clock } = this.deps;
    const seen = this.seen.get(revision);
    if (!seen) return;
    const { namespace, pod, gated, at } = seen;
    const { chain, lost } = workloads.lineage(namespace, pod);
    if (lost && clock.now() - at < OWNER_MS) return this.queue.addAfter(revision, RETRY_MS);

    if (!lost) {
      const owner = refOf(namespace, topOf(chain));
      const history = () => statuses.history(owner);
      if (Date.parse(history().get("refused", revision) ?? "") <= at) history().forget("refused", revision);
      if (!gated && !history().get("started", revision)) {
        const dependent = newPod(namespace, chain, revision);
        // An old revision may have been let through on its age, which is not its StatefulSet's or DaemonSet's.
        if (isSuperseded(chain)) dependent.born = await workloads.birthOf(namespace, chain, 0, Date.now() + READ_MS);
        const terms = termsOfUngated(dependent, policies.inForce(namespace), revisionHistory(history(), revision));
        if (terms) history().start(revision, terms);
      }
      const patience = lease.isLeader ? 0 : at + PATIENCE_MS - clock.now();
      if (history().unsaved("started") && patience > 0) return this.queue.addAfter(revision, patience);
      if (history().unsaved("started")) await adoption.save(owner);
    }
    if (this.seen.get(revision) === seen) this.seen.delete(revision);
  }
}
