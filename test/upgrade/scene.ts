// The workloads that live through the upgrades, and what must stay true of them.
import assert from "node:assert/strict";
import { configMap, job, workload, type WorkloadKind, type WorkloadOptions } from "../cluster/support/builders.ts";
import { type clusterOf, isHeld, isReady } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";
import { catchUp } from "../model/cluster/gate.ts";
import type { Json } from "../sandbox/api.ts";
import { eventually, waitFor } from "../sandbox/eventually.ts";

export type Cluster = ReturnType<typeof clusterOf>;

export const API = "kubeneeds.io/v1alpha1";
const COVERED = { covered: "true" };
const REVISION_SCOPE = { "kubeneeds.io/scope": "revision" };

/** What one version of the gate leaves behind in a namespace of its own. */
export class Scene {
  /** These have started, and what they needed is gone, so only the gate's memory lets their pods be replaced. */
  private readonly started: Json[] = [];
  /** These wait for `configmap/later`. */
  private readonly held: Json[] = [];
  private identities: unknown;

  private constructor(
    private readonly cluster: Cluster,
    readonly namespace: string,
  ) {}

  static async build(cluster: Cluster, name: string): Promise<Scene> {
    const scene = new Scene(cluster, await cluster.namespace({ name }));
    await scene.start();
    await scene.hold();
    scene.identities = await scene.identify();
    return scene;
  }

  /** Nothing has rolled or started early, and nothing is forgotten. */
  async check(): Promise<void> {
    const { cluster } = this;
    await catchUp(cluster, "default");
    assert.deepEqual(await this.identify(), this.identities, "a workload rolled, or a held pod started");
    const old = (await Promise.all(this.started.map(cluster.podsOf))).flat();
    await cluster.remove(...old);
    const replaced = (pod: Json) => isReady(pod) && !old.some(({ metadata }) => metadata.uid === pod.metadata.uid);
    await Promise.all(this.started.map((each) => cluster.untilPods(each, replaced)));
    for (const each of this.held) await this.untilStatus(each, { heldPods: 1, waitingFor: "configmap/later" });
    const { stdout } = await cluster.kubeneeds(`why -n ${this.namespace} -o json`);
    const { rootCauses, nodes } = JSON.parse(stdout);
    const causes = rootCauses.map(({ id, heldPods }: Json) => [nodes[id].title, heldPods]);
    assert.deepEqual(causes, [["configmap/later", this.held.length]]);
    this.identities = await this.identify();
  }

  /** The held pods start, and are not replaced, once their need is met. */
  async finish(): Promise<void> {
    const pods = (await Promise.all(this.held.map(this.cluster.podsOf))).flat();
    await this.cluster.create(configMap(this.namespace, "later"));
    for (const each of this.held) {
      const [{ metadata }] = await this.cluster.untilPods(each, isReady);
      assert.ok(pods.some((pod) => pod.metadata.uid === metadata.uid));
      assert.deepEqual(
        Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => key.includes("/held")),
        [],
      );
    }
  }

  private async start(): Promise<void> {
    const { cluster, namespace } = this;
    await this.enforce("early", COVERED);
    const needs = "configmap/early";
    this.started.push(
      await this.add("Deployment", "started", { needs, annotations: REVISION_SCOPE }),
      await this.add("StatefulSet", "started-set", { needs, annotations: REVISION_SCOPE }),
      await this.add("Deployment", "started-under-policy", { labels: COVERED }),
      await this.add("Deployment", "migrated", { needs: "job/migrate" }),
    );
    for (const each of this.started) await cluster.untilPods(each, isHeld);
    const met = [configMap(namespace, "early"), job(namespace, "migrate", { labels: { release: "1" } })];
    await cluster.apply(...met);
    for (const each of this.started) await cluster.untilPods(each, isReady);
    await cluster.remove(...met);
    await waitFor(async () => !(await cluster.find(met[1])) && (await cluster.podsOf(met[1])).length === 0);
  }

  private async hold(): Promise<void> {
    await this.enforce("later", { waits: "true" });
    const needs = "configmap/later";
    this.held.push(
      await this.add("Deployment", "held", { needs }),
      await this.add("StatefulSet", "held-set", { needs }),
      await this.add("Pod", "held-pod", { needs }),
      await this.add("Deployment", "held-by-policy", { labels: { waits: "true" } }),
    );
    for (const each of this.held) await this.untilStatus(each, { heldPods: 1 });
  }

  private add(kind: WorkloadKind, name: string, options: WorkloadOptions): Promise<Json> {
    return this.cluster.apply(workload(kind, this.namespace, name, options));
  }

  private async enforce(need: string, matchLabels: object): Promise<void> {
    const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": this.namespace } };
    const spec = { namespaceSelector, objectSelector: { matchLabels }, needs: [`configmap/${need}`] };
    const policy = await this.cluster.apply({
      ...ref(API, "NeedsPolicy", undefined, `${this.namespace}-${need}`),
      spec,
    });
    await waitFor(async () => (await this.cluster.get(policy)).status?.conditions?.[0]?.status === "True");
  }

  private untilStatus({ kind, metadata }: Json, fields: object): Promise<void> {
    return eventually(async () => {
      const { status } = await this.cluster.get(
        ref(API, "NeedsStatus", this.namespace, `${kind.toLowerCase()}-${metadata.name}`),
      );
      assert.deepEqual(status, { ...status, ...fields });
    });
  }

  private identify(): Promise<unknown> {
    const one = async (each: Json) => ({
      name: each.metadata.name,
      generation: (await this.cluster.get(each)).metadata.generation,
      pods: (await this.cluster.podsOf(each)).map((pod) => `${pod.metadata.uid} ${isHeld(pod) ? "held" : "free"}`),
    });
    return Promise.all([...this.started, ...this.held].map(one));
  }
}
