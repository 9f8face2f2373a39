import { pathOf, PODS } from "../api/resource.ts";
import type { HeldPod, PodGroupKey } from "../core/held/held-pod.ts";
import { topOf } from "../core/workloads/workload.ts";
import { recordEvent } from "../holds/events.ts";
import type { Deps } from "../informers/deps.ts";
import { ignoring } from "../kube/client.ts";
import { refOf } from "../verdicts/evaluation.ts";
import { Controller } from "./controller.ts";
import { holdAt } from "./state.ts";
import { watchGroups } from "./watches.ts";

/** A Job would count the pod as a failure, and nothing would replace a bare one. */
const REPLACED_BY = ["ReplicaSet", "StatefulSet", "DaemonSet"];

/**
 * Helm applies a Deployment before a webhook configuration, so a pod may be held for a Service that only later turns out
 * to be an injector's. This evicts such a pod, and admission refuses its replacement until the injector can act on it.
 * It runs on the leader, keyed by group of alike pods.
 */
export class LateWebhookController extends Controller {
  constructor(deps: Deps) {
    super(deps, { what: "replace a pod that was held before its injector existed", watch: watchGroups, passive: true });
  }

  protected async reconcile(key: PodGroupKey): Promise<void> {
    const { client, lease } = this.deps;
    const hold = lease.isLeader ? holdAt(this.deps, key) : undefined;
    this.subscriptions.set(key, hold?.checks ?? []);
    if (!hold) return this.queue.forget(key);
    const { namespace, chain, revision } = hold.dependent;
    if (!revision || !REPLACED_BY.includes(chain[1]?.kind ?? "")) return;

    for (const { need, state, webhookCreated } of hold.results.flatMap(({ unmet }) => unmet)) {
      if (webhookCreated === undefined || state === "unknown") continue;
      // Both times are whole seconds, and a pod's is rounded up.
      const early = hold.pods.filter((pod) => pod.kind === "Pod" && !pod.rerun && pod.created <= webhookCreated + 999);
      if (early.length === 0) continue;
      for (const pod of early) await this.evict(pod);
      const message = `Evicted held pods that were created before the webhook behind ${need.text}, and would have missed it`;
      const event = { type: "Normal", reason: "HeldPodsEvicted", message, repeats: true } as const;
      return recordEvent(client, refOf(namespace, topOf(chain)), event);
    }
  }

  /** Only the version that was seen held. The watch brings any other. */
  private async evict({ namespace, name, uid, resourceVersion }: HeldPod): Promise<void> {
    const deleteOptions = { preconditions: { uid, resourceVersion } };
    const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name }, deleteOptions };
    await this.deps.client.post(pathOf(PODS, namespace, name, "eviction"), eviction).catch(ignoring(404, 409));
  }
}
