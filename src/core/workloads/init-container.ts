import { INIT, VERDICT } from "../../api/keys.ts";
import type { KubeObject } from "../../api/object.ts";
import { at, listAt, textAt } from "../../readiness/fields.ts";

/** The container that a pod waits in under mode `init`, and the downward-API volume that it reads. */
export const INIT_CONTAINER = "kubeneeds";
export const VERDICT_VOLUME = "kubeneeds-verdict";

/**
 * What `kubeneeds.io/verdict` tells that container. Once the container has ended, the gate turns `go` into `used`, so that
 * a later run cannot take the old verdict for a fresh one. The gate answers such a run with `go` or `wait-again`.
 */
export type InitVerdict = "wait" | "wait-again" | "go" | "used";

/** How long a later run waits for an answer before it takes the gate to be down. */
export const GRACE_SECONDS = 60;

/** The name is not enough: a user's own container may have it. */
export function isOurContainer(container: unknown): boolean {
  return (
    textAt(container, "name") === INIT_CONTAINER &&
    listAt(container, "volumeMounts").some((mount) => textAt(mount, "name") === VERDICT_VOLUME)
  );
}

export function isInitPod({ metadata, spec }: KubeObject): boolean {
  return metadata?.labels?.[INIT] !== undefined && listAt(spec, "initContainers").some(isOurContainer);
}

export function isToldToWait(pod: KubeObject): boolean {
  const verdict = pod.metadata?.annotations?.[VERDICT];
  return (verdict === "wait" || verdict === "wait-again") && isInitPod(pod);
}

/** False for a Windows pod, which has no `sh`, and for one whose own container has the name. Those are held instead. */
export function canTakeContainer({ spec }: KubeObject): boolean {
  const systems = [at(spec, "os", "name"), at(spec, "nodeSelector", "kubernetes.io/os")];
  const containers = [...listAt(spec, "initContainers"), ...listAt(spec, "containers")];
  return (
    !systems.includes("windows") &&
    !containers.some((each) => textAt(each, "name") === INIT_CONTAINER && !isOurContainer(each))
  );
}
