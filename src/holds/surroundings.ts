import type { Engine } from "../engine/engine.ts";
import type { PolicyBook } from "../engine/policy-book.ts";
import type { Workloads } from "../engine/workloads.ts";
import type { Client } from "../kube/client.ts";
import type { Log } from "../kube/log.ts";
import type { Tenancy } from "./ask.ts";

/** What admission and holds both work from. */
export interface Surroundings {
  client: Client;
  engine: Engine;
  workloads: Workloads;
  policies: PolicyBook;
  lease: { readonly held: boolean; onAcquire(listener: () => void): void };
  tenancy: Tenancy;
  log: Log;
}
