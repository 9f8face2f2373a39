// What depends on chart values, under one upgrade.
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { MARKER, untilNeed } from "../cluster/support/admission.ts";
import {
  api,
  apply,
  as,
  CHART,
  configMap,
  crd,
  deployment,
  eventually,
  waitFor,
  get,
  helm,
  isHeld,
  isReady,
  kubectl,
  metrics,
  namespace,
  pathOf,
  pod,
  ref,
  RELEASE,
  remove,
  sandbox,
  statefulSet,
  tryApply,
  tryCreate,
  unique,
  untilPods,
} from "../cluster/support/index.ts";
import { callFrom, podAt } from "../cluster/support/callers.ts";
import { holdingPolicy } from "../cluster/support/holds.ts";
import { enforce, namespaceUnder, policy } from "../cluster/support/policies.ts";

const GROUP = "workloads.example.com";
const excluded = unique("excluded");
const needs = "configmap/a";

beforeAll(async () => {
  await apply(...["Rollout", "Cluster", "StatefulSet"].map((kind) => crd(GROUP, kind)));
  const added = [
    { group: GROUP, kind: "Rollout", resource: "rollouts" },
    { group: GROUP, kind: "Cluster", resource: "clusters", templatePath: "spec.workers.template" },
    { group: GROUP, kind: "StatefulSet", resource: "statefulsets" },
  ].flatMap((kind, index) => Object.entries(kind).map(([key, value]) => `extraKinds[${index}].${key}=${value}`));
  await sandbox.install([
    ...added,
    "secrets.enabled=true",
    "monitoring.byNamespace.enabled=true",
    "allowPodCallers=true",
    "imagePullSecrets[0].name=registry",
    `excludeNamespaces={${excluded}}`,
    "shutdownSeconds=1",
    "webhookTimeoutSeconds=5",
  ]);
});

afterAll(() => sandbox.install());

const custom = (kind, ns, name, options) => ({ ...deployment(ns, name, options), apiVersion: `${GROUP}/v1`, kind });

/** With a short deadline, so that a delay shows as a 429. */
const hurry = async (object) =>
  api.request("PATCH", `${await pathOf(object)}?fieldManager=test&timeout=3s`, object, "application/apply-patch+yaml");

test.concurrent.each([
  ["hold", 429],
  ["delay", 429],
  ["reject", 403],
  ["reject-pods", 403],
  ["warn", 201],
])("an added kind in mode %s gets %i while a need is unmet", async (mode, wanted) => {
  const ns = await namespace();
  const { code, message, warnings } = await hurry(custom("Rollout", ns, "early", { needs, mode }));
  expect([code, message + warnings]).toEqual([wanted, expect.stringMatching(/rollout\/early.*configmap\/a: missing/s)]);
  await apply(configMap(ns, "a"));
  const late = custom("Rollout", ns, "late", { needs, mode });
  await eventually(async () => expect((await tryCreate(late, { dryRun: true })).warnings).toEqual([]));
  expect((await apply(late)).spec).toEqual(late.spec);
});

test.concurrent("an added kind's hold ends the moment the need is met", async () => {
  const ns = await namespace();
  expect((await hurry(custom("StatefulSet", ns, "web", { needs }))).code).toBe(429);
  const waiting = tryCreate(custom("StatefulSet", ns, "web", { needs }));
  await apply(configMap(ns, "a"));
  expect((await waiting).code).toBe(201);
});

test.concurrent("an added kind waits before any other webhook is called", async () => {
  const { message } = await hurry(custom("Rollout", await namespace(), "web", { needs }));
  expect(message).toMatch(/^admission webhook "delay\.rollouts/);
});

test.concurrent("update-mode judges a change to its template, wherever that is, and not a scale", async () => {
  const ns = await namespace();
  const annotations = { "kubeneeds.io/update-mode": "reject" };
  const build = (kind, change) => {
    const object = custom(kind, ns, "web", { needs, mode: "warn", annotations, ...change });
    return kind === "Cluster" ? { ...object, spec: { workers: object.spec } } : object;
  };
  for (const kind of ["Rollout", "Cluster"]) {
    await apply(build(kind, {}), build(kind, { replicas: 5 }));
    expect((await tryApply(build(kind, { image: "app:2" }))).code).toBe(403);
  }
});

test.concurrent("one with no template is judged on any change to its spec", async () => {
  const ns = await namespace();
  const options = { needs, mode: "warn", annotations: { "kubeneeds.io/update-mode": "reject" } };
  const build = (size) => ({ ...custom("Rollout", ns, "bare", options), spec: { size } });
  await apply(build(1), build(1));
  expect((await tryApply(build(2))).code).toBe(403);
});

test.concurrent("a declaration on its template is read, and a malformed one refused", async () => {
  const ns = await namespace();
  const podAnnotations = { "kubeneeds.io/needs": needs, "kubeneeds.io/mode": "reject" };
  expect((await tryCreate(custom("Rollout", ns, "a", { podAnnotations }))).message).toContain("has unmet needs");
  expect((await tryCreate(custom("Rollout", ns, "a", { needs: "--for" }))).message).toContain("malformed");
});

test.concurrent(
  "a policy names a built-in's namesake with its group, and the bare name means the built-in",
  async () => {
    const [bare, grouped] = await Promise.all(
      ["StatefulSet", `StatefulSet.${GROUP}`].map((kind) =>
        enforce(policy({ needs: [needs], mode: "reject", kinds: [kind] })),
      ),
    );
    const codesUnder = async (gate) => {
      const ns = await namespaceUnder(gate);
      const objects = [statefulSet(ns, "web"), custom("StatefulSet", ns, "web", {})];
      return Promise.all(objects.map(async (each) => (await tryCreate(each, { dryRun: true })).code));
    };
    expect(await codesUnder(bare)).toEqual([403, 201]);
    expect(await codesUnder(grouped)).toEqual([201, 403]);
    const { webhooks } = await get(
      ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, `${RELEASE}-policies`),
    );
    const groupsOf = ({ metadata }) =>
      webhooks.find(({ name }) => name.startsWith(`create.${metadata.name}.`)).rules.flatMap((rule) => rule.apiGroups);
    expect([groupsOf(bare), groupsOf(grouped)]).toEqual([["apps"], [GROUP]]);
  },
);

test.concurrent(
  "a restored added kind passes a policy that would miss its pods, unless a tenant forged the label",
  async () => {
    const ns = await namespaceUnder(await enforce(policy({ needs: [needs], mode: "reject", kinds: ["Rollout"] })));
    const restored = (name) => custom("Rollout", ns, name, { labels: { "velero.io/restore-name": "restore" } });
    await apply({
      ...ref("rbac.authorization.k8s.io/v1", "Role", ns, "rollouts"),
      rules: [{ apiGroups: [GROUP], resources: ["rollouts"], verbs: ["create"] }],
    });
    const forger = as(unique("tenant"));
    await apply({
      ...ref("rbac.authorization.k8s.io/v1", "RoleBinding", ns, "rollouts"),
      roleRef: { kind: "Role", name: "rollouts" },
      subjects: [{ kind: "User", name: forger.user }],
    });
    await eventually(async () =>
      expect((await forger.tryCreate(restored("forged"))).message).toContain("has unmet needs"),
    );
    expect(await tryCreate(restored("web"))).toMatchObject({
      code: 201,
      warnings: [expect.stringContaining("is admitted as restored, and needs configmap/a")],
    });
  },
);

test.concurrent("with imagePullSecrets, mode init is refused with the value to set", async () => {
  const { code, message } = await tryApply(deployment(await namespace(), "web", { needs, mode: "init" }));
  expect([code, message]).toEqual([403, expect.stringContaining("set the chart value init.image")]);
});

test.concurrent("allowPodCallers turns the check by address off", async () => {
  expect(await callFrom(await podAt(await namespace()))).toEqual([200, 200]);
});

test.concurrent("monitoring.byNamespace counts held and refused workloads by namespace and policy", async () => {
  const ns = await namespace();
  const { name } = (await holdingPolicy(ns, { needs: ["configmap/b"] })).metadata;
  await apply(deployment(ns, "held", { needs, replicas: 2 }), deployment(ns, "plain"));
  await apply(deployment(ns, "refused", { needs, mode: "reject-pods" }));
  const read = async (metric, policy, more = {}) =>
    (await metrics()).max(`kubeneeds_namespace_${metric}`, { workload_namespace: ns, policy, ...more });
  await eventually(async () => {
    expect(await read("workloads", name, { state: "held" })).toBe(2);
    expect(await read("workloads", "", { state: "held" })).toBe(1);
    expect(await read("workloads", "", { state: "refused" })).toBe(1);
    expect(await read("oldest_hold_seconds", name)).toBeGreaterThan(0);
  });
  await apply(configMap(ns, "a"), configMap(ns, "b"));
  await eventually(async () => expect((await metrics()).texts.join()).not.toContain(`workload_namespace="${ns}"`));
});

async function meetAfterRetry(ns) {
  const isRetry = (line) => line.includes(`"namespace":"${ns}"`) && line.includes('"message":"retry"');
  const gates = await sandbox.gates();
  await waitFor(() => gates.some(({ log }) => readFileSync(log, "utf8").split("\n").some(isRetry)));
  await apply(configMap(ns, "a"));
}

test.concurrent("kubectl follows the 429 at webhookTimeoutSeconds by itself", async () => {
  const ns = await namespace();
  const applying = kubectl("apply -f -", { input: JSON.stringify(deployment(ns, "web", { needs, mode: "delay" })) });
  await meetAfterRetry(ns);
  expect(await applying).toMatchObject({ code: 0, stdout: "deployment.apps/web created\n" });
});

test.concurrent("so does Helm, whose upgrades keep the marker", async () => {
  const ns = await namespace();
  const chart = mkdtempSync(`${tmpdir()}/chart-`);
  try {
    const held = deployment(ns, "held", { needs });
    mkdirSync(`${chart}/templates`);
    writeFileSync(`${chart}/Chart.yaml`, "{apiVersion: v2, name: shop, version: 1.0.0}");
    for (const object of [held, deployment(ns, "delayed", { needs, mode: "delay" })])
      writeFileSync(`${chart}/templates/${object.metadata.name}.yaml`, JSON.stringify(object));
    const upgrade = () => helm(["upgrade", "--install", "shop", chart, "--namespace", ns]);
    const installing = upgrade();
    await meetAfterRetry(ns);
    expect(await installing).toMatchObject({ code: 0 });
    const { spec } = await get(held);
    expect(spec.template.metadata.annotations).toEqual({ [MARKER]: "true" });
    expect(await upgrade()).toMatchObject({ code: 0 });
    expect((await get(held)).spec).toEqual(spec);
  } finally {
    rmSync(chart, { recursive: true });
  }
});

test.concurrent("an excluded namespace is left alone", async () => {
  await namespace({ name: excluded });
  const answer = await tryCreate(deployment(excluded, "web", { needs: "--malformed" }));
  expect(answer).toMatchObject({ code: 201, warnings: [] });
  expect(answer.body.spec.template.metadata.annotations).toBeUndefined();
  await untilPods(answer.body, isReady);
});

test.concurrent("a Secret can be waited for, and its data is out of reach", async () => {
  const ns = await namespace();
  const web = await apply(pod(ns, "web", { needs: "secret/login" }));
  expect(isHeld(web)).toBe(true);
  const data = { password: btoa("hunter2") };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data }), team: "a" };
  const { metadata, ...type } = ref("v1", "Secret", ns, "login");
  await apply({ ...type, metadata: { ...metadata, annotations }, data, immutable: true });
  await untilPods(web, isReady);

  // A jsonpath sees whatever the API server sent, by watch, list or get.
  for (const target of ["secret/login", "secrets"]) {
    await untilNeed(ns, `${target} --for jsonpath={.metadata.annotations.team}=a`, "ready");
    await untilNeed(ns, `${target} --for jsonpath={.data.password}=x`, "the gate does not read a Secret's data");
    await untilNeed(ns, `${target} --for jsonpath={.metadata.annotations.*}=a`, "ready");
  }
});

// Here because this file's replicas are quick to stop.
test("a new replica is live at once, and ready only after its first sync", async () => {
  const known = (await sandbox.gates()).map(({ pod }) => pod);
  await sandbox.setFault({ type: "status", code: 503, path: "readinessrules" });
  try {
    await remove(ref("v1", "Pod", RELEASE, known[0]));
    await eventually(async () => {
      const { opsAddress } = (await sandbox.gates()).find(({ pod }) => !known.includes(pod));
      const [live, ready] = await Promise.all(
        ["healthz", "readyz"].map((path) => fetch(`http://${opsAddress}/${path}`)),
      );
      const waiting = "waiting for the first list of discovery and ReadinessRules\n";
      expect([live.status, ready.status, await ready.text()]).toEqual([200, 503, waiting]);
    });
  } finally {
    await sandbox.setFault();
  }
  await sandbox.gateReady();
});

test("the replicas from before an upgrade admit no object of a kind that it adds, if a need is unmet", async () => {
  const [ns, before] = [await namespace(), (await sandbox.gates()).map(({ pod }) => pod)];
  await apply(crd(GROUP, "Pool"), crd(GROUP, "Fleet"));
  const extraKinds = [
    { group: GROUP, kind: "Pool", resource: "pools" },
    { group: GROUP, kind: "Fleet", resource: "fleets", templatePath: "spec.workers.template" },
  ];
  // No node takes the new replicas, so the old ones go on answering.
  const values = [`--set-json=extraKinds=${JSON.stringify(extraKinds)}`, "--set=nodeSelector.pool=none"];
  expect(await helm(["upgrade", RELEASE, CHART, "-n", RELEASE, "--reuse-values", ...values])).toMatchObject({
    code: 0,
  });

  const podAnnotations = { "kubeneeds.io/needs": needs, "kubeneeds.io/mode": "reject" };
  const pool = custom("Pool", ns, "web", { needs, mode: "reject" });
  const fleet = custom("Fleet", ns, "web", { podAnnotations });
  const send = (object) => tryCreate(object, { dryRun: true });
  await eventually(async () => {
    expect((await send(pool)).message).toContain("configmap/a: missing");
    expect((await send({ ...fleet, spec: { workers: fleet.spec } })).code).toBe(429);
  });
  expect((await sandbox.gates()).map(({ pod }) => pod)).toEqual(before);
});
