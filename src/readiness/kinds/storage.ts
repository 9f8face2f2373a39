import type { KubeObject } from "../../api/object.ts";
import { at, textAt } from "../fields.ts";
import { failed, ready, waiting, type Verdict } from "../verdict.ts";

/** A WaitForFirstConsumer claim binds only once a pod is scheduled, so holding that pod for it would deadlock. */
export function persistentVolumeClaim(object: KubeObject): Verdict {
  const phase = textAt(object.status, "phase");
  if (phase === "Bound") return ready("bound");
  if (phase === "Lost") return failed("lost its volume");
  const annotations = at(object, "metadata", "annotations");
  if (textAt(annotations, "volume.kubernetes.io/selected-node")) return waiting("being provisioned");
  const name =
    textAt(annotations, "volume.beta.kubernetes.io/storage-class") || textAt(object.spec, "storageClassName");
  if (!name || textAt(object.spec, "volumeName")) return waiting("not bound");
  return { ...ready("waiting only for its first consumer"), links: [{ to: "storageClass", name }] };
}

export function persistentVolume({ status }: KubeObject): Verdict {
  const phase = textAt(status, "phase");
  if (phase === "Bound") return ready("bound");
  if (phase === "Available") return ready("available");
  if (phase === "Failed") return failed("failed", textAt(status, "message") || "its phase is Failed");
  return waiting(phase === "Released" ? "released, and not yet reclaimed" : "not available");
}

export function volumeAttachment({ status }: KubeObject): Verdict {
  if (at(status, "attached") === true) return ready("attached");
  return waiting("not attached", textAt(status, "attachError", "message"));
}
