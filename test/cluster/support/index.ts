// All that a cluster test needs, bound to the shared sandbox:
//
//   test.concurrent("a pod is held until its ConfigMap exists", async () => {
//     const ns = await namespace();
//     const web = await apply(deployment(ns, "web", { needs: "configmap/settings" }));
//     await untilPods(web, isHeld);
//     await apply(configMap(ns, "settings"));
//     await untilPods(web, isReady);
//   });
//
// The files of a run share one sandbox, one file at a time. Give each test its own namespace, and use test.concurrent.
// A test that restarts or breaks the gate or the control plane goes in test/disruptive, runs alone, and puts them back.
//
// The verbs throw at a refusal; tryApply, tryCreate and tryPatch give the answer instead, and never retry. At the end of
// a file, what the verbs created is deleted, but the namespaces of namespace() are only emptied of workloads. What
// kubectl, helm or api creates outside those namespaces stays.
//
// `sandbox` has the hooks in test/sandbox/hooks.ts, for faults. launchSandbox starts a private one, and clusterOf binds
// the verbs to it.
//
// To skip the start-up, run `npm run sandbox -- --dir DIR --audit --fault-proxy` and set KUBENEEDS_SANDBOX=DIR. After a
// change to src, run `npm run build` and `kubectl rollout restart deployment -n kubeneeds`.
import { attachSandbox } from "../../sandbox/handle.ts";
import { clusterOf } from "./cluster.ts";

export { eventually, waitFor } from "../../sandbox/eventually.ts";
export { launchSandbox } from "../../sandbox/handle.ts";
export { CHART, NODES, RELEASE, ROOT, STATE } from "../../sandbox/names.ts";
export * from "./builders.ts";
export { clusterOf, isHeld, isReady, unique } from "./cluster.ts";
export { ref } from "./objects.ts";

const shared = clusterOf(attachSandbox(process.env.KUBENEEDS_SANDBOX ?? ""));

export const { sandbox, api, kubectl, helm, kubeneeds, metrics, cleanUp } = shared;
export const { apply, create, get, find, list, patch, patchStatus, remove, pathOf } = shared;
export const { tryApply, tryCreate, tryPatch } = shared;
export const { namespace, tenant, as, podsOf, untilPods, setState } = shared;
