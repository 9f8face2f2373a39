// A simulated cluster with the gate on it, and what people do to it.
import { coversNamespace, readPolicy } from "../../../src/core/policies/needs-policy.ts";
import type { Json } from "../../sandbox/api.ts";
import { waitingStatus } from "../../sandbox/kubelet/waiting-container.ts";
import { NODES } from "../../sandbox/names.ts";
import { policyObject, policyRef, runOf, setObject, templateOf, workloadObject } from "../cluster/manifests.ts";
import { JOB_SPECS, NEED_KINDS } from "../cluster/needs.ts";
import { backupOf, copyOf, RELABELLINGS, releaseOf } from "../cluster/pods.ts";
import { statusReport } from "../cluster/reports.ts";
import { podsAndTemplates } from "../cluster/seen.ts";
import { FIRST_SET, type Outage } from "../steps.ts";
import type { Action, NeedUpdate, Seen } from "../world.ts";
import { clientOf, merge } from "./client.ts";
import { type Gate, startGate } from "./gate.ts";
import { GENERATION, Kubernetes, run } from "./kubernetes.ts";
import { refusesPod } from "./last-verdict.ts";
import { copy, NAMESPACE, Store } from "./store.ts";
import { pass } from "./time.ts";

const MARKER = "kubeneeds.io/inherited";
const DECLARATION = /\/(needs|mode|update-mode|scope|timeout|on-timeout)$/;
/** Longer than a hold's timeout, and than the gate waits between two writes of a status. */
const QUIET_MS = 3500;
const MAX_ROUNDS = 200;

export class Simulation {
  readonly store = new Store();
  readonly complaints: string[] = [];
  private readonly kubernetes = new Kubernetes(this.store, async (made, top) => {
    const { object, refusal } = await this.review(made, "system:kube-controller-manager");
    return refusal === undefined && !refusesPod(this.store, top, object) ? object : undefined;
  });
  private gate?: Gate;
  private answers = true;
  private writesFail = false;

  async begin(): Promise<void> {
    const labels = { "kubernetes.io/metadata.name": NAMESPACE };
    this.store.add({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE, labels } });
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    for (const name of NODES) this.store.add({ apiVersion: "v1", kind: "Node", metadata: { name }, status });
    this.store.add(setObject(NAMESPACE, FIRST_SET));
    await NEED_KINDS.db.prepare?.(this.verbs, NAMESPACE);
    await this.setOutage(undefined);
  }

  /** A replica that hangs leaves the other one running, but its calls fail. */
  async setOutage(outage: Outage | undefined): Promise<void> {
    this.answers = !outage;
    if (outage && outage !== "hang-one") this.gate = void (await this.gate?.stop());
    const isBroken = (kind: string) => this.writesFail && ["Pod", "Job", "NeedsStatus"].includes(kind);
    if (!outage) this.gate ??= await startGate(clientOf(this.store, isBroken), (text) => this.complaints.push(text));
  }

  /** Gives the gate's message if it refuses the action. */
  async perform(action: Action): Promise<string | undefined> {
    const { store } = this;
    const pod = "pod" in action && store.find(action.pod.isJob ? "Job" : "Pod", action.pod.name);
    const workload = "kind" in action && store.find(action.kind, "app");
    switch (action.do) {
      case "apply":
        return this.apply(workloadObject(NAMESPACE, action.manifest));
      case "run-cronjob":
        return this.write(runOf(store.find("CronJob", "app"), action.job));
      case "copy":
        // What `kubectl debug` makes of a pod is tried on the cluster alone.
        return this.write(copyOf(pod, action.name));
      case "restore": {
        const backups = action.pods.map(({ name }) => backupOf(store.find("Pod", name)));
        store.remove(workload);
        await pass(100);
        return (await Promise.all(backups.map((backup) => this.write(backup)))).find(Boolean);
      }
      case "orphan":
      case "delete":
      case "evict":
        return void store.remove(pod || workload, { orphan: action.do === "orphan" });
      case "delete-status": {
        const status = store.find("NeedsStatus", `${action.kind.toLowerCase()}-app`);
        if (status) store.remove(status);
        // A controller that was refused is backing off. Until the gate has written the status again, nothing refuses it.
        return void (await pass(100));
      }
      case "release":
        return this.patch(pod, releaseOf(pod), true);
      case "restart-node":
        for (const each of action.pods.map(({ name }) => store.find("Pod", name)))
          this.patch(each, { status: waitingStatus(each) }, true);
        return;
      case "resume-job":
        return this.patch(pod, { spec: { suspend: false } });
      case "relabel":
        return this.patch(pod, { metadata: RELABELLINGS[action.how] });
      case "edit-set":
        return this.patch(store.find("NeedSet", NAMESPACE), setObject(NAMESPACE, action.needs));
      case "policies":
        return this.changePolicies(action);
      case "set-need":
        return this.setNeed(action);
      case "blink":
        this.writesFail = true;
        for (const met of [true, false])
          await this.setNeed({ need: action.need, met, version: 0 }).then(() => pass(500));
        this.writesFail = false;
    }
  }

  /** Runs the controllers until nothing has changed for a while. */
  async settle(): Promise<Seen> {
    const { store, kubernetes } = this;
    for (let round = 0, quietSince = -1; ; round++) {
      if (round > MAX_ROUNDS) throw new Error("the simulation never came to rest");
      const before = store.changes;
      await kubernetes.round();
      if (store.changes === quietSince) break;
      if (store.changes === before) quietSince = before;
      await pass(store.changes === before ? QUIET_MS : 20);
    }
    const { snapshot } = store;
    const statuses = snapshot.of("NeedsStatus").flatMap((status) => statusReport(status, snapshot) ?? []);
    return { ...podsAndTemplates(snapshot), ...kubernetes.stuck, statuses };
  }

  private async review(given: Json, user: string, old?: Json): Promise<{ object: Json; refusal?: string }> {
    const gate = this.answers ? this.gate : undefined;
    const mutated = copy(given);
    const refusal = old?.kind === "Pod" ? undefined : await gate?.review("mutate", user, mutated, old);
    // The API server stores no empty map.
    const { metadata } = templateOf(mutated);
    if (Object.keys(metadata.annotations ?? {}).length === 0) delete metadata.annotations;
    const object = this.store.stamped(mutated);
    if (old && JSON.stringify(object.spec) !== JSON.stringify(old.spec)) object.metadata.generation++;
    return { object, refusal: refusal ?? (await gate?.review("validate", user, object, old)) };
  }

  private async write(given: Json, old?: Json): Promise<string | undefined> {
    const { object, refusal } = await this.review({ status: {}, ...given }, "admin", old);
    if (refusal !== undefined) return refusal;
    if (object.kind === "DaemonSet" && JSON.stringify(object.spec.template) !== JSON.stringify(old?.spec.template))
      merge(object.metadata, {
        annotations: { [GENERATION]: `${Number(old?.metadata.annotations[GENERATION] ?? 0) + 1}` },
      });
    if (!old) return void this.store.add(object);
    // The gate may have written to the old object during the review.
    Object.assign(old.metadata, { labels: object.metadata.labels, annotations: object.metadata.annotations });
    this.store.commit(Object.assign(old, { spec: object.spec }));
  }

  /** As by server-side apply, which leaves the fields that others wrote. */
  private apply(object: Json): Promise<string | undefined> {
    const old = this.store.find(object.kind, "app");
    if (!old) return this.write(object);
    const others = Object.entries(old.metadata.annotations ?? {}).filter(([key]) => !DECLARATION.test(key));
    const annotations = { ...Object.fromEntries(others), ...object.metadata.annotations };
    if (object.kind === "Pod") return this.write({ ...old, metadata: { ...old.metadata, annotations } }, old);
    const marker = templateOf(old).metadata.annotations?.[MARKER];
    if (marker) merge(templateOf(object).metadata, { annotations: { [MARKER]: marker } });
    const spec = { ...object.spec, suspend: old.spec.suspend };
    return this.write({ ...old, metadata: { ...old.metadata, annotations }, spec }, old);
  }

  private patch(object: Json, patch: Json, strategic = false): undefined {
    merge(object, patch, strategic);
    this.store.commit(object);
  }

  /** The status says since when a policy has been enforced, as the leader would write it. */
  private async changePolicies({ apply, remove }: Extract<Action, { do: "policies" }>): Promise<undefined> {
    if (apply) {
      const object: Json = policyObject(NAMESPACE, apply);
      const was = this.store.find("NeedsPolicy", object.metadata.name);
      const [policy, { labels }] = [readPolicy(object), this.store.find("Namespace", NAMESPACE).metadata];
      const goesOn = was?.status.reach.hash === policy.reach && coversNamespace(readPolicy(was), NAMESPACE, labels, 0);
      const status = goesOn ? was.status : { reach: { hash: policy.reach, since: new Date().toISOString() } };
      if (was) this.store.commit(Object.assign(was, { spec: object.spec, status }));
      else this.store.add({ ...object, status });
      await pass(100);
    }
    if (remove) this.store.remove(this.store.find("NeedsPolicy", policyRef(NAMESPACE, remove).metadata!.name!));
  }

  private async setNeed(update: NeedUpdate): Promise<undefined> {
    await NEED_KINDS[update.need].set(this.verbs, NAMESPACE, update);
  }

  /** As much of a cluster's verbs as needs are set with. A Job ends, and a pod runs, as it is created. */
  private get verbs(): Json {
    const get = ({ kind, metadata }: Json) => this.store.find(kind, metadata.name);
    const remove = (...objects: Json[]) => objects.map(get).forEach((each) => each && this.store.remove(each));
    const create = (object: Json) => {
      if (get(object)) return this.patch(get(object), object);
      const isLike = (spec: object) => Object.entries(spec).every(([key, value]) => object.spec[key] === value);
      const [type] = (object.kind === "Job" && Object.entries(JOB_SPECS).find(([, spec]) => isLike(spec))) || [];
      if (object.kind === "Pod") run(object);
      this.store.add({ ...object, ...(type && { status: { conditions: [{ type, status: "True" }] } }) });
    };
    return { get, remove, create, apply: (...objects: Json[]) => objects.forEach(create), untilPods() {} };
  }
}
