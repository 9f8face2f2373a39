import { HELD } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { pathOf, STATUSES } from "../api/resource.ts";
import { type HeldPod, keptRolloutOf } from "../core/held/held-pod.ts";
import { type KeptRollout, statusName } from "../core/status/needs-status.ts";
import { keepsOldPods } from "../core/status/old-pods.ts";
import { Client } from "../kube/client.ts";
import type { Holdable } from "./holdable.ts";
import { falseIfGone, ignoreIfChanged, setCondition } from "./patches.ts";

/** The gate gives the version of the NeedsStatus that it read, since admission may have kept a newer rollout meanwhile. */
async function patchKept(
  client: Client,
  held: HeldPod,
  kept: Partial<KeptRollout> | null,
  resourceVersion: string | undefined,
  dryRun?: boolean,
): Promise<string | undefined> {
  const labels = keepsOldPods(kept) ? undefined : { [HELD]: null };
  const patch = { metadata: { resourceVersion, labels }, status: { keptRollout: kept } };
  const path = pathOf(STATUSES, held.namespace, statusName(held));
  const written = await client.patch<KubeObject>(path, patch, "merge", {
    query: { dryRun: dryRun ? "All" : undefined },
  });
  return written.metadata?.resourceVersion;
}

/**
 * A rollout whose controller may not stop old pods. The chart's admission policy enforces that from the workload's
 * NeedsStatus, so it takes no call to the gate, and covers old pods that have no mark of ours.
 */
export const keptRollout: Holdable = {
  scope: { resource: STATUSES, labelSelector: `${HELD}=true` },
  read: keptRolloutOf,
  release: (client, held, { timedOut, dryRun, byHand } = {}) =>
    patchKept(client, held, timedOut ? { timedOut } : null, byHand ? undefined : held.resourceVersion, dryRun).then(
      () => true,
      falseIfGone,
    ),
  marksOf: ({ heldBy }) => ({ heldBy }),
  setMarks: (client, held, { heldBy }) =>
    patchKept(client, held, { heldBy: [...heldBy] }, held.resourceVersion).catch(ignoreIfChanged),
  async setCondition(client, held, condition, resourceVersion) {
    const { status, reason, message } = condition;
    if (status === "True") return setCondition(client, held, condition);
    // The admission policy quotes the message, and the wake controller copies it to the workload.
    await patchKept(client, held, { reason, message }, resourceVersion).catch(ignoreIfChanged);
  },
  startsRevision: false,
  countsAsPod: false,
};
