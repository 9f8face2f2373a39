import { GATE } from "../api/keys.ts";
import { PODS } from "../api/resource.ts";
import { heldPodOf } from "../core/held/held-pod.ts";
import type { Holdable } from "./holdable.ts";
import { patchHeld, setCondition, setMarks, withoutMarks } from "./patches.ts";

/** A pod with our scheduling gate. Its release removes that gate and no other. */
export const gatedPod: Holdable = {
  scope: { resource: PODS, fieldSelector: "spec.nodeName=" },
  read: heldPodOf,
  release(client, pod, options) {
    const spec = { schedulingGates: [{ $patch: "delete", name: GATE }] };
    return patchHeld(client, pod, { metadata: withoutMarks(pod, options), spec }, options);
  },
  marksOf: (marks) => marks,
  setMarks,
  setCondition,
  startsRevision: true,
  countsAsPod: true,
};
