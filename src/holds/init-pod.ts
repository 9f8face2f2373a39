import { INIT, VERDICT } from "../api/keys.ts";
import { PODS } from "../api/resource.ts";
import { initPodOf } from "../core/held/init-pod.ts";
import type { Holdable } from "./holdable.ts";
import { ignoreIfChanged, patchHeld, setCondition, setMarks, withoutMarks } from "./patches.ts";

/** A pod that waits on its node, in a container that reads the gate's verdict from an annotation. */
export const initPod: Holdable = {
  scope: { resource: PODS, labelSelector: INIT },
  read: initPodOf,
  release(client, pod, options) {
    const { labels, annotations } = withoutMarks(pod, options);
    const metadata = { labels, annotations: { ...annotations, [VERDICT]: pod.spent ? "used" : "go" } };
    if (!pod.spent) return patchHeld(client, pod, { metadata }, options);
    // Only to the version that was read, or it could take the place of the answer to a later run.
    const patch = { metadata: { ...metadata, resourceVersion: pod.resourceVersion } };
    return patchHeld(client, pod, patch, options).catch((error: unknown) => ignoreIfChanged(error) ?? false);
  },
  marksOf: (marks) => marks,
  setMarks: (client, pod, marks) => setMarks(client, pod, marks, pod.rerun ? { [VERDICT]: "wait-again" } : {}),
  setCondition,
  startsRevision: true,
  countsAsPod: true,
};
