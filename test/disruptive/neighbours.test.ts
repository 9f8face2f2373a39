// Platforms and tools that do not run here are imitated by what they do to the API.
import { expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import { DEPLOY_TOOLS, fluxDiff } from "../cluster/support/deploy-tools.ts";
import {
  api,
  apply,
  CHART,
  configMap,
  crd,
  create,
  eventually,
  find,
  get,
  helm,
  isHeld,
  isReady,
  kubeneeds,
  namespace,
  patch,
  pathOf,
  pod,
  ref,
  RELEASE,
  remove,
  sandbox,
  unique,
  untilPods,
  waitFor,
} from "../cluster/support/index.ts";
import { enforce, namespaceUnder, policy } from "../cluster/support/policies.ts";

const ADMISSION = "admissionregistration.k8s.io/v1";

async function objectsFrom(args: string) {
  const { code, stdout, stderr } = await helm(args);
  if (code !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}

test("Flux: the chart shows no drift, with caBundle and a policy's entries in place", async () => {
  await enforce(policy({ needs: ["configmap/a"] }));
  const objects = await objectsFrom(`get manifest ${RELEASE} -n ${RELEASE}`);
  const stored = await Promise.all(objects.map((each) => get(each)));
  try {
    await DEPLOY_TOOLS.Flux(objects);
    expect(await fluxDiff(objects)).not.toMatch(/drifted|created/);
  } finally {
    // Flux's share of each field would conflict with the next Helm upgrade.
    const labels = { "kustomize.toolkit.fluxcd.io/name": null, "kustomize.toolkit.fluxcd.io/namespace": null };
    for (const each of stored) await patch(each, { metadata: { labels, managedFields: each.metadata.managedFields } });
  }
});

test("AKS: against an enforcer that ignores the opt-out, repairs slow down and a new policy does not wait", async () => {
  await enforce(policy({ needs: ["configmap/a"] }));
  const configuration = ref(ADMISSION, "MutatingWebhookConfiguration", undefined, `${RELEASE}-policies`);
  expect((await get(configuration)).metadata.annotations).toMatchObject({ "admissions.enforcer/disabled": "true" });
  const term = { key: "control-plane", operator: "DoesNotExist" };
  const path = `${await pathOf(configuration)}?fieldManager=enforcer`;
  const isRepaired = async () => !JSON.stringify((await get(configuration)).webhooks).includes(term.key);
  const repairedAt = [];
  for (let round = 0; round < 3; round++) {
    await api.patch(
      path,
      [{ op: "add", path: "/webhooks/0/namespaceSelector/matchExpressions/-", value: term }],
      "json",
    );
    await waitFor(isRepaired);
    repairedAt.push(Date.now());
  }
  // The wait is two seconds from the second repair, which this test saw a little late.
  expect(repairedAt[2] - repairedAt[1]).toBeGreaterThan(1000);
  const logs = (await sandbox.gates()).map(({ log }) => readFileSync(log, "utf8")).join("");
  expect(logs).toMatch(/^(?=.*keeps changing the webhook entries).*"enforcer"/m);

  await api.patch(path, [{ op: "remove", path: "/webhooks" }], "json");
  const next = await enforce(policy({ needs: ["configmap/a"] }));
  expect(isHeld(await apply(pod(await namespaceUnder(next), "web")))).toBe(true);
});

test("OpenShift: the gate may use the constraints that are checked again when it lifts a gate", async () => {
  const ns = await namespace();
  const scc = 'group("security.openshift.io").resource("securitycontextconstraints").name("privileged")';
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["pods"] };
  await apply(
    {
      ...ref(ADMISSION, "ValidatingAdmissionPolicy", undefined, ns),
      spec: {
        matchConstraints: {
          resourceRules: [rule],
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
        },
        validations: [{ expression: `authorizer.${scc}.check("use").allowed()`, message: "no usable constraint" }],
      },
    },
    {
      ...ref(ADMISSION, "ValidatingAdmissionPolicyBinding", undefined, ns),
      spec: { policyName: ns, validationActions: ["Deny"] },
    },
  );
  const web = await apply(pod(ns, "web", { needs: "configmap/a" }));
  const gate = api.as(`system:serviceaccount:${RELEASE}:${RELEASE}`);
  const touch = async () =>
    gate.request(
      "PATCH",
      `${await pathOf(web)}?dryRun=All`,
      { spec: { schedulingGates: null } },
      "application/merge-patch+json",
    );
  await eventually(async () => expect((await touch()).message).toContain("no usable constraint"));

  const served = await apply(crd("security.openshift.io", "SecurityContextConstraint", { scope: "Cluster" }));
  try {
    await pathOf(ref("security.openshift.io/v1", "SecurityContextConstraint"), true);
    await sandbox.install();
    await apply(configMap(ns, "a"));
    await untilPods(web, isReady);
  } finally {
    await remove(served);
  }
});

test("GKE: a critical priority class comes with a quota that covers the gate's pods", async () => {
  const ns = await namespace();
  const objects = await objectsFrom(
    `template ${RELEASE} ${CHART} -n ${ns} --set priorityClassName=system-cluster-critical`,
  );
  const [quota, { spec }] = ["ResourceQuota", "Deployment"].map((kind) => objects.find((each) => each.kind === kind));
  await apply(quota);
  await waitFor(async () => (await get(quota)).status.used);
  await create(pod(ns, "other"));
  await create(pod(ns, "gate", { podSpec: { priorityClassName: spec.template.spec.priorityClassName } }));
  await eventually(async () =>
    expect((await get(quota)).status).toEqual({ hard: quota.spec.hard, used: { pods: "1" } }),
  );
});

test("disarm notices that a GitOps tool has put the webhooks back, and says what to pause", async () => {
  const name = unique("other");
  const labels = {
    "kustomize.toolkit.fluxcd.io/name": "platform",
    "kustomize.toolkit.fluxcd.io/namespace": "flux-system",
  };
  const configuration = { ...ref(ADMISSION, "MutatingWebhookConfiguration"), metadata: { name, labels } };
  await apply(configuration);
  const held = await apply(pod(await namespace(), "web", { needs: "configmap/a" }));
  const disarming = kubeneeds(`disarm --name ${name}`);
  await waitFor(async () => !(await find(configuration)));
  await apply(configuration);
  const pause = "flux suspend kustomization platform -n flux-system";
  expect(await disarming).toEqual({
    code: 1,
    stdout: expect.stringContaining(`may put them back at any time; to pause it: ${pause}`),
    stderr: expect.stringContaining(
      `has put MutatingWebhookConfiguration ${name} back; run "${pause}", then disarm again`,
    ),
  });
  expect(isHeld(await get(held))).toBe(false);
});
