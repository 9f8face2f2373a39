import { Engine, type EngineOptions } from "../engine/engine.ts";
import type { Tenancy } from "../engine/evaluation/checks.ts";
import type { Client } from "../kube/client.ts";
import { StatusStore } from "../revisions/status-store.ts";
import { RevisionStore } from "../revisions/store.ts";
import type { Clock } from "../util/clock.ts";
import type { Log } from "../util/log.ts";
import { HeldPods } from "./held-pods.ts";
import { NewPods } from "./new-pods.ts";
import { PolicyCache } from "./policy-cache.ts";
import { Workloads } from "./workloads.ts";

/** What admission and the controllers work from. Each picks the parts that it uses. */
export interface Deps {
  client: Client;
  engine: Engine;
  workloads: Workloads;
  policies: PolicyCache;
  heldPods: HeldPods;
  newPods: NewPods;
  statuses: StatusStore;
  revisions: RevisionStore;
  lease: { readonly isLeader: boolean; onAcquire(listener: () => void): void };
  tenancy: Tenancy;
  /** The chart's, which is also that of each policy that sets none. */
  failurePolicy: "Fail" | "Ignore";
  /** Whether the gate's webhook configurations have been deleted, as `disarm` does. */
  disarmed(): boolean;
  /** Whether the leader has yet to write the webhook entry that keeps this workload's old pods. */
  lacksKeptEntry(uid: string): boolean;
  clock: Clock;
  log: Log;
}

/** Makes the caches, and starts none. */
export function createDeps(
  given: Pick<Deps, "client" | "lease" | "tenancy" | "failurePolicy" | "disarmed" | "lacksKeptEntry" | "clock" | "log">,
  options: { engine?: EngineOptions; excludedNamespaces: readonly string[] },
): Deps {
  const { client } = given;
  const engine = new Engine(client, { ...options.engine, log: given.log, clock: given.clock });
  const statuses = new StatusStore(client);
  const workloads = new Workloads(client, engine, statuses, given.clock);
  const heldPods = new HeldPods(client);
  return {
    ...given,
    engine,
    workloads,
    statuses,
    policies: new PolicyCache(client, engine, given.clock, options.excludedNamespaces),
    heldPods,
    newPods: new NewPods(client, heldPods.pods, given.clock),
    revisions: new RevisionStore(client, workloads, statuses, given.clock),
  };
}
