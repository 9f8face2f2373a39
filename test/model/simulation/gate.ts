// One replica of the real gate on a simulated cluster, and the API server's part in admission.
import { Admission } from "../../../src/admission/admission.ts";
import type { Patch } from "../../../src/admission/review.ts";
import { Manager } from "../../../src/controllers/manager.ts";
import { createDeps } from "../../../src/informers/deps.ts";
import { SYSTEM_CLOCK } from "../../../src/util/clock.ts";
import { SILENT } from "../../../src/util/log.ts";
import type { Json } from "../../sandbox/api.ts";
import { NAMESPACE } from "./store.ts";
import { pass } from "./time.ts";

function applyPatch(object: Json, patch: Patch = []): void {
  for (const { op, path, value } of patch) {
    const keys = path.split("/").map((key) => key.replaceAll("~1", "/"));
    const [parent, last] = [keys.slice(1, -1).reduce((part, key) => part[key], object), keys.at(-1)!];
    if (Array.isArray(parent))
      parent.splice(
        last === "-" ? parent.length : Number(last),
        op === "add" ? 0 : 1,
        ...(op === "add" ? [value] : []),
      );
    else if (op === "add") parent[last] = value;
    else delete parent[last];
  }
}

export interface Gate {
  /** Changes `object` as the gate asks. Gives the gate's message if it refuses or delays the request. */
  review(phase: "mutate" | "validate", username: string, object: Json, oldObject?: Json): Promise<string | undefined>;
  stop(): Promise<void>;
}

/** Starts the caches, then the controllers, as the server does. `complain` hears what the gate logs as a warning. */
export async function startGate(client: Json, complain: (text: string) => void): Promise<Gate> {
  const log = {
    ...SILENT,
    warn: (message: string, fields: unknown) => complain(`${message}: ${JSON.stringify(fields)}`),
  };
  const lease = { isLeader: true, onAcquire() {} };
  const registrar = { disarmed: () => false, lacksKeptEntry: () => false };
  const given = { client, lease, log, tenancy: {}, failurePolicy: "Fail", ...registrar, clock: SYSTEM_CLOCK };
  const deps = createDeps(given as Json, { excludedNamespaces: [] });
  const { engine, workloads, policies } = deps;
  const manager = new Manager(deps);
  for (const part of [engine, workloads, policies]) part.start();
  manager.load();
  while (![engine, workloads, policies, manager].every(({ synced }) => synced)) await pass(10);
  manager.start();
  const init = { image: "busybox", prefetch: false };
  const admission = new Admission(deps, { extraKinds: [], excludedNamespaces: [], maxDelayed: 0, init });

  return {
    async review(phase, username, object, oldObject) {
      const kind = { group: object.apiVersion.split("/").at(-2) ?? "", kind: object.kind };
      const operation = oldObject ? "UPDATE" : "CREATE";
      const request = { uid: "", kind, namespace: NAMESPACE, operation, userInfo: { username }, object, oldObject };
      const call = { phase, deadline: Date.now() + 10_000, onHangUp() {} };
      const { outcome, message, patch } = await admission.review(structuredClone(request), call);
      applyPatch(object, structuredClone(patch));
      return outcome === "refused" || outcome === "retry" ? message : undefined;
    },
    async stop() {
      await manager.stop();
      for (const part of [policies, engine]) part.stop();
    },
  };
}
