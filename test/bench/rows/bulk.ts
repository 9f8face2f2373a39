import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { CONDITION } from "../../../src/api/keys.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { RELEASE } from "../../sandbox/names.ts";
import { APP, app, type Bench, each, ms, NEEDS, type Result, times } from "../fixture.ts";
import { bareReleaser, BASELINE_HOLD, stopwatch } from "../releases.ts";

const PODS = 2000;
const REPLICAS = 100;
/** One whole turn of the watches. */
const IDLE_SECONDS = 22;
const DEADLINE_MS = 25_000;

/** Makes ReplicaSets and, as their controller, their pods. The real one would also set to work on 5,000 Deployments. */
async function addPods(bench: Bench, namespace: string, from: number, to: number, options: object): Promise<void> {
  const controller = bench.as("system:serviceaccount:kube-system:replicaset-controller");
  for (let index = from / REPLICAS; index < to / REPLICAS; index++) {
    const owner = await bench.create({
      ...app(namespace, `web-${index}`, { replicas: REPLICAS, ...options }),
      kind: "ReplicaSet",
    });
    const { name, uid } = owner.metadata;
    const ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid, controller: true }];
    const { metadata, spec } = owner.spec.template;
    const pod = (number: number) => ({ metadata: { ...metadata, name: `${name}-${number}`, ownerReferences }, spec });
    await each(REPLICAS, (number) => controller.api.post(`/api/v1/namespaces/${namespace}/pods`, pod(number)));
  }
}

async function idleRequests(bench: Bench): Promise<number> {
  await bench.quiet();
  const requests = async () => (await bench.metrics()).sum("kubeneeds_api_requests_total");
  const before = await requests();
  await sleep(IDLE_SECONDS * 1000);
  return ((await requests()) - before) / IDLE_SECONDS;
}

/** Times `release` while a user creates ten gated workloads a second. */
async function whileAdmitting(bench: Bench, release: () => Promise<number>) {
  let [done, slowest] = [false, 0];
  const admit = async () => {
    while (!done) {
      const began = performance.now();
      const { code } = await bench.tryCreate(app("tenant", "web", { needs: NEEDS, mode: "reject" }), { dryRun: true });
      assert.equal(code, 201);
      slowest = Math.max(slowest, performance.now() - began);
      await sleep(100);
    }
  };
  const [took] = await Promise.all([release().finally(() => (done = true)), admit()]);
  return { took, slowest };
}

/** Every patch of a held pod passes the chart's ValidatingAdmissionPolicy. This copy stands before a baseline's pods. */
async function copyGuard({ get, create }: Bench, namespace: string): Promise<void> {
  const named = (kind: string, name: string) => ref("admissionregistration.k8s.io/v1", kind, undefined, name);
  const { spec } = await get(named("ValidatingAdmissionPolicy", `${RELEASE}-holds`));
  spec.matchConstraints.objectSelector = { matchLabels: BASELINE_HOLD.labels };
  spec.matchConstraints.namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  await create({ ...named("ValidatingAdmissionPolicy", namespace), spec });
  const binding = { policyName: namespace, validationActions: ["Deny"] };
  await create({ ...named("ValidatingAdmissionPolicyBinding", namespace), spec: binding });
}

export async function bulk(bench: Bench): Promise<Result[]> {
  const arm = async (name: string) => {
    const namespace = await bench.namespace(`bulk-${name}`);
    const dependency: Json = await bench.create(app(namespace, "database"));
    return { namespace, dependency, watch: await stopwatch(bench, namespace) };
  };
  const bareArm = async (name: string) => {
    const made = await arm(name);
    return { ...made, releaser: await bareReleaser(bench, made.namespace) };
  };
  const [gate, bare, light] = [await arm("gate"), await bareArm("bare"), await bareArm("light")];
  await copyGuard(bench, bare.namespace);
  const time = ({ watch, dependency }: typeof gate) => whileAdmitting(bench, () => watch.release(dependency, PODS));
  try {
    const held = { needs: "deployment/database" };
    await addPods(bench, gate.namespace, 0, 200, held);
    await bench.quiet();
    const { conditions } = (await bench.get(ref("v1", "Pod", gate.namespace, "web-0-0"))).status;
    const status = { conditions: conditions.filter(({ type }: Json) => type === CONDITION) };
    assert.equal(status.conditions.length, 1);
    const fillBaselines = async () => {
      for (const { namespace, releaser } of [bare, light]) {
        await addPods(bench, namespace, 0, PODS, { ...BASELINE_HOLD, podSpec: { ...APP, ...BASELINE_HOLD.podSpec } });
        const pods = await bench.list(ref("v1", "Pod", namespace));
        if (namespace === bare.namespace)
          await each(PODS, (index) => bench.patchStatus(pods[index], status, "strategic"));
        await releaser.hold("database", pods);
      }
    };
    // The gate never hears of the baselines' pods.
    const [few] = await Promise.all([idleRequests(bench), fillBaselines()]);
    await addPods(bench, gate.namespace, 200, PODS, held);
    const many = await idleRequests(bench);
    const [least, floor] = [await time(light), await time(bare)];
    const patches = async () => (await bench.metrics()).sum("kubeneeds_api_requests_total", { verb: "PATCH" });
    const before = await patches();
    const ours = await time(gate);
    const sent = (await patches()) - before;
    return [
      {
        measure: "API requests a second while idle, both replicas, with 2,000 held pods against 200",
        seen: `${many.toFixed(2)} against ${few.toFixed(2)} (${times(many / few)})`,
        target: "the same, to within the timers' jitter (15%)",
        met: many <= 1.15 * few,
      },
      {
        measure: "Releasing 2,000 pods held on one need",
        seen: `${ms(ours.took)} and ${sent} patches; bare client ${ms(floor.took)} (${times(ours.took / floor.took)}); slowest create meanwhile ${ms(ours.slowest)}`,
        target: "within 1.5x, and admissions within their deadline",
        met: ours.took <= 1.5 * floor.took && ours.slowest < DEADLINE_MS,
      },
      {
        measure: "The same against a bare client whose pods have neither a condition nor a guard",
        seen: `${ms(least.took)} (${times(ours.took / least.took)})`,
      },
    ];
  } finally {
    for (const { watch } of [gate, bare, light]) watch.stop();
    for (const { releaser } of [bare, light]) releaser.stop();
  }
}
