import { markerPatch } from "../../../src/admission/marker.ts";
import { podPatch } from "../../../src/admission/patches.ts";
import { fitWarnings, reviewOf } from "../../../src/admission/review.ts";
import { cronJob, deployment, job, pod } from "../../cluster/support/builders.ts";

const MARKER = { "kubeneeds.io/inherited": "true" };
const ADD = [{ op: "add", path: "/spec/template/metadata/annotations", value: MARKER }];
const REMOVE = [{ op: "remove", path: "/spec/template/metadata/annotations/kubeneeds.io~1inherited" }];
const web = (options) => deployment("ns", "web", options);
const needs = "cm/a";
const LABEL = [{ op: "add", path: "/spec/template/metadata/labels/kubeneeds.io~1inherited", value: "true" }];
const BESIDE = [{ ...LABEL[0], path: REMOVE[0].path }];
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

const applied = (metadata) =>
  web({ needs, annotations: { [LAST_APPLIED]: JSON.stringify({ spec: { template: { metadata } } }) } });

function byHelm(operation, podAnnotations?) {
  const object = web({ needs, podAnnotations, annotations: { "meta.helm.sh/release-name": "shop" } });
  return { ...object, metadata: { ...object.metadata, managedFields: [{ manager: "helm", operation }] } };
}

function withLabel(object) {
  object.spec.template.metadata.labels = { app: "web", ...MARKER };
  return object;
}

test.each([
  ["a create", web({ needs }), undefined, ADD],
  ["a create under reject-pods", web({ needs, mode: "reject-pods" }), undefined, ADD],
  ["a create whose pods are never checked", web({ needs, mode: "reject" }), undefined, []],
  ["needs on the template alone", web({ podAnnotations: { "kubeneeds.io/needs": needs } }), undefined, []],
  ["annotating a running workload", web({ needs }), web(), []],
  ["a new image", web({ needs, image: "app:2" }), web({ needs }), ADD],
  ["a replace that drops the marker", web({ needs }), web({ needs, podAnnotations: MARKER }), ADD],
  ["a replace that drops the needs too", web(), web({ needs, podAnnotations: MARKER }), ADD],
  ["removing the needs", web({ podAnnotations: MARKER }), web({ needs, podAnnotations: MARKER }), []],
  ["a new image after that", web({ image: "app:2", podAnnotations: MARKER }), web({ podAnnotations: MARKER }), REMOVE],
  ["a Job's update", job("ns", "x", { needs, image: "app:2" }), job("ns", "x"), []],
  ["a Job's update that drops the marker", job("ns", "x", { needs }), job("ns", "x", { podAnnotations: MARKER }), ADD],
  ["kubectl's apply of an empty key", applied({ annotations: null }), undefined, LABEL],
  ["kubectl's apply of an empty map", applied({ annotations: {} }), undefined, ADD],
  ["a garbled record of an apply", web({ needs, annotations: { [LAST_APPLIED]: "{" } }), undefined, ADD],
  ["a client-side Helm install", byHelm("Update"), undefined, LABEL],
  ["the same with other annotations", byHelm("Update", { a: "b" }), undefined, BESIDE],
  ["a server-side Helm install", byHelm("Apply"), undefined, ADD],
  ["a replace that drops the label", web({ needs }), withLabel(web({ needs })), LABEL],
  ["a new image with the label", withLabel(web({ needs, image: "app:2" })), withLabel(web({ needs })), []],
  [
    "an empty key on a template that has the annotation",
    applied({ annotations: null }),
    web({ podAnnotations: MARKER }),
    ADD,
  ],
  ["a Job made from a CronJob", job("ns", "x", { podAnnotations: MARKER }), undefined, []],
  [
    "a CronJob",
    cronJob("ns", "x", { needs }),
    undefined,
    [{ ...ADD[0], path: "/spec/jobTemplate/spec/template/metadata/annotations" }],
  ],
])("the marker on %s", (_, object, old, expected) => {
  expect(markerPatch(object, old)).toEqual(expected);
});

describe("the hold", () => {
  const theirs = { name: "example.com/quota" };
  const ours = { name: "kubeneeds.io/needs" };
  const forged = pod("ns", "x", {
    labels: { "kubeneeds.io/held": "true" },
    podAnnotations: { "kubeneeds.io/held-by": "annotation", "kubeneeds.io/revision": "started" },
    podSpec: { schedulingGates: [ours, theirs] },
  });

  test("goes beside other gates", () => {
    expect(
      podPatch(
        { metadata: {}, spec: { schedulingGates: [theirs] } },
        { heldBy: ["annotation", "policy/a"], revision: "uid", record: { kinds: [] } },
      ),
    ).toEqual([
      { op: "add", path: "/spec/schedulingGates", value: [theirs, ours] },
      { op: "add", path: "/metadata/labels", value: { "kubeneeds.io/held": "true" } },
      {
        op: "add",
        path: "/metadata/annotations",
        value: {
          "kubeneeds.io/held-by": "annotation,policy/a",
          "kubeneeds.io/revision": "uid",
          "kubeneeds.io/record": '{"kinds":[]}',
        },
      },
    ]);
  });

  test("overwrites a record that the author wrote", () => {
    expect(podPatch(forged, { heldBy: ["policy/a"], record: { kinds: [] } })).toEqual([
      { op: "add", path: "/metadata/annotations/kubeneeds.io~1held-by", value: "policy/a" },
      { op: "remove", path: "/metadata/annotations/kubeneeds.io~1revision" },
      { op: "add", path: "/metadata/annotations/kubeneeds.io~1record", value: '{"kinds":[]}' },
    ]);
  });

  test("is taken off a copied pod whose needs are met, and no other gate is", () => {
    expect(podPatch(forged, undefined).map(({ op, value }) => value ?? op)).toEqual([
      [theirs],
      "remove",
      "remove",
      "remove",
    ]);
    expect(podPatch(pod("ns", "x"), undefined)).toEqual([]);
  });
});

test("warnings that cannot fit say how many are left out", () => {
  const fitted = fitWarnings(Array(400).fill("x".repeat(300)));
  expect(fitted.join("").length).toBeLessThanOrEqual(4096);
  expect(fitted.at(-1)).toContain(`and ${400 - (fitted.length - 1)} more`);
});

test.each([
  [{ outcome: "admitted" }, { allowed: true }],
  [
    { outcome: "refused", message: "no" },
    { allowed: false, status: { code: 403, reason: "Forbidden", message: "no" } },
  ],
  [
    { outcome: "retry", message: "later", retryAfterSeconds: 1 },
    {
      allowed: false,
      status: { code: 429, reason: "TooManyRequests", message: "later", details: { retryAfterSeconds: 1 } },
    },
  ],
  [
    { outcome: "held", patch: ADD },
    { allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(ADD)) },
  ],
])("the answer for %j", (reply, response) => {
  expect(reviewOf("u", reply)).toEqual({
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    response: { uid: "u", ...response },
  });
});
