// All that a cluster test needs, bound to the shared sandbox. docs/development.md has a tour.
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
