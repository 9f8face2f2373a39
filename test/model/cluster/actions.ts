// Does to the cluster what a person would.
import { setTimeout as sleep } from "node:timers/promises";
import { ref } from "../../cluster/support/objects.ts";
import { type Answer, bodyOf, type Json, PATCHES } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { waitingStatus } from "../../sandbox/kubelet/waiting-container.ts";
import type { Certainty } from "../oracle/claims.ts";
import type { Kind } from "../steps.ts";
import type { Action, NeedUpdate, PodSeen } from "../world.ts";
import { OWN_API, policyObject, policyRef, runOf, setObject, workloadObject, workloadRef } from "./manifests.ts";
import { type Cluster, NEED_KINDS } from "./needs.ts";
import { backupOf, copyOf, RELABELLINGS, releaseOf, waits } from "./pods.ts";

const BLINK_MS = 500;
const DENIED = /admission webhook "[^"]*kubeneeds.io" denied the request/;

/** The gate's message if it refused or delayed the request. Any other error is thrown. */
export function refusalIn(answer: Answer): string | undefined {
  if (DENIED.test(answer.message)) return answer.message;
  bodyOf(answer);
}

/** Repeats a request that is told to wait for a probe, as kubectl does. A `delay` is worded differently, and is final here. */
async function finalRefusal(send: () => Promise<Answer>): Promise<string | undefined> {
  const isFinal = ({ code, message }: Answer) => code !== 429 || !message.includes("has unmet needs");
  let answer = await send();
  if (!isFinal(answer)) await waitFor(async () => isFinal((answer = await send())));
  return refusalIn(answer);
}

/** Acts in one namespace. */
export class Actor {
  /** Until then, the gate may go by what a need was before its last change. */
  staleUntil = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly namespace: string,
  ) {}

  /** Gives the gate's message, if it refused or delayed the action. */
  async perform(action: Action, stops: Certainty): Promise<string | undefined> {
    const { cluster, namespace } = this;
    // A request that is to be delayed would otherwise stay open for 25 s.
    const timeout = stops === "no" ? "" : "timeout=2s";
    const create = (object: Json) =>
      finalRefusal(async () => cluster.api.request("POST", `${await cluster.pathOf(object, true)}?${timeout}`, object));
    switch (action.do) {
      case "apply": {
        const object = workloadObject(namespace, action.manifest);
        const path = `${await cluster.pathOf(object)}?fieldManager=model&force=true&${timeout}`;
        return finalRefusal(() => cluster.api.request("PATCH", path, object, PATCHES.apply));
      }
      case "run-cronjob":
        return create(runOf(await cluster.get(workloadRef(namespace, "CronJob")), action.job));
      case "restore": {
        const backups = await Promise.all(
          action.pods.map(async (pod) => backupOf(await cluster.get(this.podRef(pod)))),
        );
        await this.remove(action.kind, "Background");
        await waitFor(async () => !(await Promise.all(backups.map(cluster.find))).some(Boolean));
        return (await Promise.all(backups.map(create))).find(Boolean);
      }
      case "copy": {
        if (action.how === "debug") return this.debug(action.pod, action.name, timeout);
        return create(copyOf(await cluster.get(this.podRef(action.pod)), action.name));
      }
      default:
        await this.performUnrefusable(action);
    }
  }

  private async setNeed(change: NeedUpdate): Promise<void> {
    const { set, staleMs } = NEED_KINDS[change.need];
    await set(this.cluster, this.namespace, change);
    this.staleUntil = Date.now() + (staleMs?.(change) ?? 0);
  }

  private async performUnrefusable(action: Action): Promise<unknown> {
    const { cluster, namespace } = this;
    switch (action.do) {
      case "delete":
      case "orphan":
        return this.remove(action.kind, action.do === "orphan" ? "Orphan" : "Background");
      case "evict":
        return cluster.remove(this.podRef(action.pod));
      case "release":
        return cluster.patch(
          this.podRef(action.pod),
          releaseOf(await cluster.get(this.podRef(action.pod))),
          "strategic",
        );
      case "restart-node":
        for (const pod of action.pods.map((each) => this.podRef(each)))
          await cluster.patchStatus(pod, waitingStatus(await cluster.get(pod)), "strategic");
        return;
      case "resume-job":
        return cluster.patch(ref("batch/v1", "Job", namespace, action.pod.name), { spec: { suspend: false } });
      case "relabel":
        return cluster.patch(this.podRef(action.pod), { metadata: RELABELLINGS[action.how] });
      case "set-need":
        return this.setNeed(action);
      case "blink":
        await this.setNeed({ need: action.need, met: true, version: 0 });
        await sleep(BLINK_MS);
        await this.setNeed({ need: action.need, met: false, version: 0 });
        // The gate's writes must fail until it has heard of that.
        return sleep(2 * BLINK_MS);
      case "edit-set":
        return cluster.apply(setObject(namespace, action.needs));
      case "delete-status":
        return cluster.remove(ref(OWN_API, "NeedsStatus", namespace, `${action.kind.toLowerCase()}-app`));
      case "policies":
        if (action.apply) await this.enforce(policyObject(namespace, action.apply));
        return action.remove && cluster.remove(policyRef(namespace, action.remove));
    }
  }

  private async enforce(policy: Json): Promise<void> {
    const { generation } = (await this.cluster.apply(policy)).metadata;
    const enforced = ({ type, status, observedGeneration }: Json) =>
      type === "Ready" && status === "True" && observedGeneration === generation;
    await waitFor(async () => (await this.cluster.get(policy)).status?.conditions?.some(enforced));
  }

  private async remove(kind: Kind, propagationPolicy: string): Promise<void> {
    const target = workloadRef(this.namespace, kind);
    await this.cluster.api.delete(`${await this.cluster.pathOf(target)}?propagationPolicy=${propagationPolicy}`);
    await waitFor(async () => !(await this.cluster.find(target)));
  }

  private async debug(pod: PodSeen, name: string, timeout: string): Promise<string | undefined> {
    if (!waits(await this.cluster.get(this.podRef(pod)))) throw new Error(`pod/${pod.name} started between two steps`);
    const flags = `--copy-to ${name} --profile general --image debug:1 ${timeout && `--request-${timeout}`}`;
    const { code, stderr } = await this.cluster.kubectl(`debug ${pod.name} -n ${this.namespace} ${flags}`);
    if (code === 0) return undefined;
    // kubectl retries a delayed request, and then reports only its own timeout.
    if (DENIED.test(stderr) || (timeout && /deadline|timeout/i.test(stderr))) return stderr;
    throw new Error(`kubectl debug: ${stderr}`);
  }

  private podRef({ name }: PodSeen) {
    return ref("v1", "Pod", this.namespace, name);
  }
}
