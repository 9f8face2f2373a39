// Which of the chart's entries the API server calls. Copies of them point at a recorder, in a namespace that the gate skips.
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { json } from "node:stream/consumers";
import { MARKER, serveTls } from "./support/admission.ts";
import { api, apply, create, get, pathOf, ref, RELEASE, unique, waitFor, workload } from "./support/index.ts";

const NS = "kube-system";
const run = unique("entries");
const called = new Map<string, Set<string>>();
let recorder: Awaited<ReturnType<typeof serveTls>>;

const needs = "configmap/a";
const key = (name) => `kubeneeds.io/${name}`;
const inner = (more = {}) => ({ podAnnotations: { [key("needs")]: needs, ...more } });
const marked = { podAnnotations: { [MARKER]: "true" } };
const labelled = { labels: { [MARKER]: "true" } };
const strictUpdates = { needs, mode: "warn", annotations: { [key("update-mode")]: "reject" } };
const image = "app:2";
const controller = (name) => `system:serviceaccount:kube-system:${name}-controller`;

function build(kind, name, options) {
  const podSpec = { nodeSelector: { absent: "true" }, ...options.podSpec };
  const object = workload(kind, NS, name, { replicas: 0, ...options, podSpec, labels: { run, ...options.labels } });
  if (options.owner) {
    const apiVersion = options.owner === "ReplicationController" ? "v1" : "apps/v1";
    object.metadata.ownerReferences = [{ apiVersion, kind: options.owner, name, uid: name, controller: true }];
  }
  return object;
}

/** The entries that a dry run of `now` calls: a create or, with `was`, a replace. */
async function entriesFor(kind, now, was?): Promise<string[]> {
  const name = unique("x");
  let object = build(kind, name, now);
  const stored = was && (await create(build(kind, name, was)));
  // Most of a pod's spec is set by the API server, and immutable.
  if (stored && kind === "Pod") object = { ...object, spec: stored.spec };
  called.set(name, new Set());
  const client = now.user ? api.as(now.user, ["system:masters", ...(now.groups ?? [])]) : api;
  const answer = await client.request(was ? "PUT" : "POST", `${await pathOf(object, !was)}?dryRun=All`, object);
  expect(answer.message).toBe("");
  return [...called.get(name)].sort();
}

beforeAll(async () => {
  recorder = await serveTls("127.0.0.1", async (request, response) => {
    const { apiVersion, kind, request: asked } = await json(request);
    if (asked.dryRun) called.get(asked.name)?.add(request.url.replace(/^\/|\.kubeneeds\.io.*/g, ""));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: true } }));
  });
  for (const kind of ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]) {
    const { webhooks } = await get(ref("admissionregistration.k8s.io/v1", kind, undefined, RELEASE));
    const recording = (entry) => ({
      ...entry,
      clientConfig: { url: `https://127.0.0.1:${recorder.port}/${entry.name}`, caBundle: recorder.caBundle },
      namespaceSelector: {},
      objectSelector: { ...entry.objectSelector, matchLabels: { ...entry.objectSelector?.matchLabels, run } },
      // So that a condition that errors shows.
      failurePolicy: "Fail",
    });
    await apply({ ...ref("admissionregistration.k8s.io/v1", kind, undefined, run), webhooks: webhooks.map(recording) });
  }
  await waitFor(async () => (await entriesFor("Deployment", { needs })).length === 2);
});

afterAll(() => recorder.close());

const TEMPLATED = [
  ["no annotation", {}, undefined, []],
  ["other annotations, and a blank need", { needs: " ", mode: "hold", podAnnotations: { a: "b" } }, undefined, []],
  ["hold", { needs }, undefined, ["mark.", ""]],
  ["a misspelt mode", { needs, mode: "warm" }, undefined, ["mark.", ""]],
  ["reject", { needs, mode: " Reject\n" }, undefined, [""]],
  ["warn", { needs, mode: "warn" }, undefined, ["warn."]],
  ["the innermost mode", { mode: "reject", ...inner({ [key("mode")]: "hold" }) }, undefined, ["mark.", ""]],
  ["needs on the template alone", inner(), undefined, [""]],
  ["an outer mode that spares the pods", { mode: "delay", ...inner() }, undefined, ["warn.", ""]],
  ["a marker with no declaration", marked, undefined, []],
  ["a create with update-mode", strictUpdates, undefined, ["warn."]],
  ["an update with update-mode", { ...strictUpdates, image }, strictUpdates, [""]],
  ["an update under warn", { needs, mode: "warn", image }, { needs, mode: "warn" }, ["warn."]],
  ["no change", { needs, ...marked }, { needs, ...marked }, []],
  ["no change under warn", { needs, mode: "warn" }, { needs, mode: "warn" }, []],
  ["another annotation", { needs, ...marked, annotations: { [key("x")]: "y" } }, { needs, ...marked }, []],
  ["a new image", { needs, image, ...marked }, { needs, ...marked }, ["mark.", ""]],
  ["a new image and no needs", { image }, {}, []],
  ["a new need", { needs }, {}, [""]],
  ["a new timeout", { needs, annotations: { [key("timeout")]: "1m" } }, { needs }, [""]],
  ["a dropped marker", { needs }, { needs, ...marked }, ["mark.", ""]],
  ["a marker that is no longer needed", { image, ...marked }, marked, ["warn."]],
  ["the same as a label", { image, ...labelled }, labelled, ["warn."]],
];

test.concurrent.each(TEMPLATED)("a Deployment or CronJob with %s", async (_, now, was, prefixes) => {
  expect(await entriesFor("Deployment", now, was)).toEqual(prefixes.map((prefix) => `${prefix}workloads`).sort());
  expect(await entriesFor("CronJob", now, was)).toEqual(prefixes.map((prefix) => `${prefix}cronjobs`).sort());
});

test.concurrent.each([
  ["ReplicaSet", controller("deployment"), []],
  ["Job", controller("cronjob"), []],
  ["ReplicaSet", "system:kube-controller-manager", []],
  ["ReplicaSet", "system:serviceaccount:shop:deployment-controller", ["mark.workloads", "workloads"]],
])("a %s made by %s", async (kind, user, entries) => {
  expect(await entriesFor(kind, { needs, user })).toEqual(entries);
});

test.concurrent.each([
  ["a resumed Deployment", "Deployment", {}, { paused: true }, ["keep.rollouts"]],
  ["a lower partition", "StatefulSet", {}, { updateStrategy: { rollingUpdate: { partition: 1 } } }, ["keep.rollouts"]],
  ["a scale", "Deployment", { replicas: 1 }, {}, []],
])("%s", async (_, kind, spec, was, entries) => {
  const made = (options) => entriesFor(kind, { ...options, spec }, { ...options, spec: was });
  expect([await made({ needs, ...marked }), await made({})]).toEqual([entries, []]);
});

test.concurrent("a Job that brings the marker from its job template", async () => {
  expect(await entriesFor("Job", { ...labelled, user: controller("cronjob") })).toEqual(["mark.jobs"]);
});

const gated = { podSpec: { schedulingGates: [{ name: "kubeneeds.io/needs" }] } };
const byReplicaSet = { owner: "ReplicaSet", user: controller("replicaset") };
const byReplication = { owner: "ReplicationController", user: "system:kube-controller-manager" };
const mirror = { needs, annotations: { "kubernetes.io/config.mirror": "x" }, podSpec: { nodeName: "absent" } };

test.concurrent.each([
  ["no annotation", {}, undefined, []],
  ["another's scheduling gate", { podSpec: { schedulingGates: [{ name: "a.io/b" }] } }, undefined, []],
  ["needs", { needs }, undefined, ["hold.pods"]],
  ["the marker", { ...marked, ...byReplicaSet }, undefined, ["hold.controllers-pods"]],
  ["the marker as a label", { ...labelled, ...byReplicaSet }, undefined, ["hold.controllers-pods"]],
  ["our scheduling gate alone", gated, undefined, ["hold.pods"]],
  ["our label alone", { labels: { [key("held")]: "true" } }, undefined, ["hold.pods"]],
  ["our gate under warn", { needs, mode: "warn", ...gated }, undefined, ["hold.pods", "warn.pods"]],
  ["reject", { needs, mode: "reject" }, undefined, ["pods"]],
  ["warn", { needs, mode: "WARN" }, undefined, ["warn.pods"]],
  ["delay, from a ReplicaSet", { needs, mode: "delay", ...byReplicaSet }, undefined, []],
  ["delay, from an operator", { needs, mode: "delay", owner: "Rollout" }, undefined, ["hold.pods", "pods"]],
  ["delay, from a ReplicationController", { needs, mode: "delay", ...byReplication }, undefined, ["hold.pods", "pods"]],
  ["a kubelet's mirror annotation", { ...mirror, user: "system:node:a", groups: ["system:nodes"] }, undefined, []],
  ["anyone else's", mirror, undefined, ["hold.pods"]],
  ["a new label", { needs, labels: { a: "b" } }, { needs }, []],
  ["a new need", { needs }, {}, ["pods"]],
])("a pod with %s", async (_, now, was, entries) => {
  expect(await entriesFor("Pod", now, was)).toEqual(entries);
});
