import type { Engine } from "./engine.ts";
import type { PolicyCache } from "./policy-cache.ts";
import type { Workloads } from "./workloads.ts";
import type { Client } from "../kube/client.ts";
import type { Log } from "../util/log.ts";
import type { Tenancy } from "./binding-results.ts";

/** What admission and holds both work from. */
export interface Deps {
  client: Client;
  engine: Engine;
  workloads: Workloads;
  policies: PolicyCache;
  lease: { readonly isLeader: boolean; onAcquire(listener: () => void): void };
  tenancy: Tenancy;
  log: Log;
}
