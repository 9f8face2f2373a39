import assert from "node:assert/strict";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import {
  app,
  AVAILABLE,
  type Bench,
  DEPENDENCIES,
  median,
  ms,
  NEEDS,
  type Result,
  startBaseline,
  times,
} from "../fixture.ts";

export const REPLICASET_CONTROLLER = "system:serviceaccount:kube-system:replicaset-controller";
const WARM_UP = 600;
const SAMPLES = 240;
const REJECT = { needs: NEEDS, mode: "reject" };
const ADMISSION = "admissionregistration.k8s.io/v1";
const HOUR_MS = 3_600_000;
const CREATES = { apiGroups: ["apps"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["deployments"] };
const only = (namespace: string) => ({ matchLabels: { "kubernetes.io/metadata.name": namespace } });

type Arm = (name: string) => Json;

/** The median time of a create in each arm. The arms take turns, and what they make is deleted afterwards. */
async function timeCreates(
  bench: Bench,
  arms: Arm[],
  as: Pick<Bench, "create" | "tryCreate"> = bench,
): Promise<number[]> {
  for (let index = 0; index < WARM_UP; index++) await as.tryCreate(arms[1]("warm"), { dryRun: true });
  const samples = arms.map((): number[] => []);
  const made: Json[] = [];
  for (let index = 0; index < SAMPLES; index++) {
    for (const turn of arms.keys()) {
      // Forwards and backwards, from each start, so that no arm always inherits the same arm's aftermath.
      const which = ((index % 2 ? turn : arms.length - 1 - turn) + (index >> 1)) % arms.length;
      const object = arms[which](`timed-${which}-${index}`);
      const began = performance.now();
      await as.create(object);
      samples[which].push(performance.now() - began);
      made.push(object);
    }
  }
  await bench.remove(...made);
  await bench.quiet();
  return samples.map(median);
}

/** A check that cannot refuse would be quick for nothing. */
async function assertRefusing(bench: Bench, arms: Arm[]): Promise<void> {
  const dependency = app("platform", DEPENDENCIES[2]);
  for (const [status, code] of [
    [{ availableReplicas: 0 }, 403],
    [AVAILABLE, 201],
  ] as const) {
    await bench.patchStatus(dependency, status);
    for (const arm of arms)
      await eventually(async () => assert.equal((await bench.tryCreate(arm("probe"), { dryRun: true })).code, code));
  }
}

async function installPolicyEngine({ create }: Bench): Promise<void> {
  await create({
    ...ref(ADMISSION, "ValidatingAdmissionPolicy", undefined, "available"),
    spec: {
      paramKind: { apiVersion: "apps/v1", kind: "Deployment" },
      matchConstraints: {
        resourceRules: [CREATES],
        namespaceSelector: only("baseline-policy"),
      },
      validations: [{ expression: "params.status.?availableReplicas.orValue(0) > 0", reason: "Forbidden" }],
    },
  });
  for (const name of DEPENDENCIES) {
    const paramRef = { name, namespace: "platform", parameterNotFoundAction: "Deny" };
    const spec = { policyName: "available", validationActions: ["Deny"], paramRef };
    await create({ ...ref(ADMISSION, "ValidatingAdmissionPolicyBinding", undefined, name), spec });
  }
}

/**
 * The floor: webhooks with no conditions that parse the review and admit it, behind a proxy as the gate is. One more
 * is never called, and shows the least that reading an annotation in the API server can cost.
 */
async function installBareWebhooks({ create, remove }: Bench) {
  const ca = await issueCa(HOUR_MS);
  const { "tls.crt": cert, "tls.key": key } = await issueServing(ca, ["127.0.0.1"], HOUR_MS);
  const floor = await startBaseline("floor.js", { cert, key });
  const [host, port] = floor.hello.split(":");
  const proxy = await startBaseline("proxy.js", { host, port: Number(port) });
  const entry = (namespace: string, rule: object, matchConditions?: object[]) => ({
    name: `${namespace}.bench.test`,
    clientConfig: { url: `https://${proxy.hello}/`, caBundle: btoa(ca.cert) },
    rules: [rule],
    namespaceSelector: only(namespace),
    matchConditions,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  });
  const install = (kind: string, ...webhooks: object[]) =>
    create({ ...ref(ADMISSION, `${kind}WebhookConfiguration`, undefined, "floor"), webhooks });
  const never = entry("baseline-condition", CREATES, [{ name: "never", expression: "false" }]);
  const configurations = [
    await install("Validating", entry("baseline-webhook", CREATES), never),
    await install("Mutating", entry("baseline-webhook", { ...CREATES, apiGroups: [""], resources: ["pods"] })),
  ];
  return async () => {
    await remove(...configurations);
    for (const { child } of [floor, proxy]) child.kill();
  };
}

/** Pods as the controller of a new ReplicaSet makes them. */
export async function podsOf(bench: Bench, namespace: string, options = {}): Promise<Arm> {
  const { metadata, spec } = await bench.create({ ...app(namespace, "maker", options), kind: "ReplicaSet" });
  const ownerReferences = [
    { apiVersion: "apps/v1", kind: "ReplicaSet", name: "maker", uid: metadata.uid, controller: true },
  ];
  return (name) => ({
    ...ref("v1", "Pod"),
    spec: spec.template.spec,
    metadata: { ...spec.template.metadata, namespace, name, ownerReferences },
  });
}

const plain: Arm = (name) => app("baseline", name);

export async function createLatency(bench: Bench): Promise<Result[]> {
  await bench.growTo(500);
  await installPolicyEngine(bench);
  const removeBareWebhooks = await installBareWebhooks(bench);
  const byFloor: Arm = (name) => app("baseline-webhook", name);
  const gated: Arm = (name) => app("tenant", name, REJECT);
  const byPolicy: Arm = (name) => app("baseline-policy", name);
  await assertRefusing(bench, [gated, byPolicy]);
  const unannotated: Arm = (name) => app("tenant", name);
  const holding: Arm = (name) => app("tenant", name, { needs: NEEDS });
  const [base, ...others] = await timeCreates(bench, [plain, gated, byPolicy, byFloor, holding]);
  const [ours, theirs, floor, hold] = others.map((time) => time - base);
  // These differ by tenths of a millisecond, so they run apart from the arms that make the gate write.
  const byCondition: Arm = (name) => app("baseline-condition", name);
  const [quietBase, ...unsent] = await timeCreates(bench, [plain, unannotated, byCondition]);
  const [untouched, condition] = unsent.map((time) => time - quietBase);
  const share = (added: number) => `${ms(added)} (${Math.round((100 * added) / quietBase)}%)`;
  const makers = [
    await podsOf(bench, "baseline"),
    await podsOf(bench, "tenant", { needs: NEEDS }),
    await podsOf(bench, "baseline-webhook"),
  ];
  const [podBase, ...pods] = await timeCreates(bench, makers, bench.as(REPLICASET_CONTROLLER));
  const [pod, podFloor] = pods.map((time) => time - podBase);
  await bench.remove(ref(ADMISSION, "ValidatingAdmissionPolicy", undefined, "available"));
  await removeBareWebhooks();
  return [
    {
      measure: "Latency added to a create in reject mode, median",
      seen: `${ms(ours)}; bare webhook ${ms(floor)} (${times(ours / floor)}); ValidatingAdmissionPolicy ${ms(theirs)} (${times(ours / theirs)}); a plain create takes ${ms(base)}`,
    },
    { measure: "Latency added to a create in hold mode", seen: ms(hold) },
    {
      measure: "Latency added to each of its pods",
      seen: `${ms(pod)}; bare mutating webhook ${ms(podFloor)} (${times(pod / podFloor)}); a plain create takes ${ms(podBase)}`,
    },
    {
      measure: "Latency added to a create with no annotation, by the API server's own conditions",
      seen: `${share(untouched)}; one entry whose condition is just false ${share(condition)}; a plain create takes ${ms(quietBase)}`,
    },
  ];
}

export async function scaling(bench: Bench): Promise<Result[]> {
  const namespace = await bench.namespace("governed", { governed: "true" });
  const gated: Arm = (name) => app(namespace, name, REJECT);
  const policies: Json[] = [];
  async function added(objects: number, count: number): Promise<number> {
    await bench.growTo(objects);
    while (policies.length < count) {
      // Every other policy covers the measured namespace. The rest each select a team of their own.
      const index = policies.length;
      const matchLabels = index % 2 === 0 ? { governed: "true" } : { team: `team-${index}` };
      const spec = { mode: "reject", namespaceSelector: { matchLabels }, needs: [NEEDS.split("\n")[index % 3]] };
      policies.push(
        await bench.create({ ...ref("kubeneeds.io/v1alpha1", "NeedsPolicy", undefined, `policy-${index}`), spec }),
      );
    }
    for (const policy of policies)
      await waitFor(async () => (await bench.get(policy)).status.conditions[0].status === "True");
    await assertRefusing(bench, [gated, (name) => app(namespace, name)]);
    const [base, ours] = await timeCreates(bench, [plain, gated]);
    return ours - base;
  }
  const [small, big] = [await added(500, 5), await added(5000, 50)];
  await bench.remove(...policies);
  return [
    {
      measure: "Latency added with 5,000 objects and 50 policies, against 500 and 5",
      seen: `${ms(big)} against ${ms(small)} (${times(big / small)})`,
      target: "within 1.2x",
      met: big <= 1.2 * small,
    },
  ];
}
