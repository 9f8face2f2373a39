import { PODS } from "../api/resource.ts";
import type { Reader } from "../engine/evaluation/reader.ts";
import { describeCycle, findDeadlocks, type Step, type Wait } from "../diagnosis/deadlock.ts";
import type { Report } from "../core/status/needs-status.ts";
import { reportedAs } from "../core/workloads/operators.ts";
import { type Provider, provides } from "../core/workloads/providers.ts";
import { type Chain, titleOf, topOf } from "../core/workloads/workload.ts";
import { obstaclesOf } from "./report.ts";
import { type Caches, parseWorkloadKey, type WorkloadKey, workloadKey, type WorkloadState } from "./state.ts";

const READ_MS = 5000;
/** Stands for whatever could meet a need and waits for nothing. */
const FREE = "";

/** A workload whose pods are held or refused. */
interface Stuck {
  chains: Chain[];
  waits: { via: string; provider: Provider }[];
}

/** Which stuck workloads wait for which, as each was last reconciled. */
export class Cycles {
  private readonly stuck = new Map<string, Map<WorkloadKey, Stuck>>();
  private readonly members = new Map<WorkloadKey, WorkloadKey[]>();

  constructor(
    private readonly caches: Caches,
    /** Called for each other workload that has entered or left a cycle. */
    private readonly enqueue: (key: WorkloadKey) => void,
  ) {}

  update(key: WorkloadKey, state: WorkloadState | undefined): void {
    const { namespace } = parseWorkloadKey(key);
    const here = this.stuck.get(namespace) ?? new Map<WorkloadKey, Stuck>();
    const unmet = new Set((state ? obstaclesOf(state) : []).flatMap((result) => result.unmet));
    const waits = [...unmet].flatMap(({ need, providers = [] }) =>
      providers.map((provider) => ({ via: need.text, provider })),
    );
    if (state && waits.length > 0)
      here.set(key, { waits, chains: [[state.top], ...state.holds.map(({ dependent }) => dependent.chain)] });
    else if (here.delete(key)) this.setMembers(key, []);
    if (here.size > 0) this.stuck.set(namespace, here);
    else this.stuck.delete(namespace);
  }

  /** The way by which a workload ends up waiting for itself. A promise only if the stuck workloads alone show one. */
  find(key: WorkloadKey): Promise<Pick<Report, "cycle" | "cycleLeavesNamespace">> | undefined {
    if (this.cycleOf(key, () => false)) return this.confirm(key);
    this.setMembers(key, []);
    return undefined;
  }

  /** A Service that also selects a pod which is free to start is no deadlock. Running pods are not cached, so this reads. */
  private async confirm(key: WorkloadKey): Promise<Pick<Report, "cycle" | "cycleLeavesNamespace">> {
    const look = (reader: Reader): Step<WorkloadKey>[] | undefined =>
      this.cycleOf(key, (provider) => this.hasFreeRunner(provider, reader));
    const steps = await this.caches.engine.live.settle(look, Date.now() + READ_MS);
    this.setMembers(key, steps?.map(({ to }) => to) ?? []);
    const home = parseWorkloadKey(key).namespace;
    const title = (each: WorkloadKey): string | undefined => {
      const workload = parseWorkloadKey(each);
      return workload.namespace === home ? titleOf(workload) : undefined;
    };
    return {
      cycle: steps && describeCycle(key, steps, title),
      cycleLeavesNamespace: steps?.some(({ to }) => !title(to)) || undefined,
    };
  }

  private cycleOf(start: WorkloadKey, isFree: (provider: Provider) => boolean): Step<WorkloadKey>[] | undefined {
    const waitsOf = (key: WorkloadKey): Wait<WorkloadKey>[] =>
      (this.stuck.get(parseWorkloadKey(key).namespace)?.get(key)?.waits ?? []).map(({ via, provider }) => {
        const runners = [...(this.stuck.get(provider.namespace) ?? [])]
          .filter(([, { chains }]) => chains.some((chain) => provides(provider, provider.namespace, chain)))
          .map(([runner]) => runner);
        return { via, runners: runners.length > 0 && isFree(provider) ? [FREE] : runners };
      });
    return findDeadlocks([start], waitsOf).cycleOf(start);
  }

  private hasFreeRunner(provider: Provider, reader: Reader): boolean {
    const { workloads, heldPods } = this.caches;
    const { namespace, kind, name, selector } = provider;
    if (kind !== "Pod") return false;
    for (const { workload } of workloads.all(namespace)) {
      if (!workload?.lacksPods || !provides(provider, namespace, [workload])) continue;
      const top = topOf(workloads.lineage(namespace, workload).chain);
      if (!this.stuck.get(namespace)?.has(workloadKey({ namespace, ...top }))) return true;
    }
    const pods = reader.list({ resource: PODS, namespace, name, selector }).value ?? [];
    return pods.some(
      (pod) => !pod.pod?.finished && !this.isStuckPod(namespace, heldPods.pods.get(pod.name, namespace)?.group.self),
    );
  }

  /** A held pod whose own needs nothing here provides is not part of a deadlock either. */
  private isStuckPod(namespace: string, held: Chain[0] | undefined): boolean {
    const top = held && reportedAs(topOf(this.caches.workloads.lineage(namespace, held).chain));
    return top !== undefined && (this.stuck.get(namespace)?.has(workloadKey({ namespace, ...top })) ?? false);
  }

  private setMembers(key: WorkloadKey, now: WorkloadKey[]): void {
    const was = this.members.get(key) ?? [];
    if (now.length > 0) this.members.set(key, now);
    else this.members.delete(key);
    if (was.join() !== now.join()) for (const other of [...was, ...now]) if (other !== key) this.enqueue(other);
  }
}
