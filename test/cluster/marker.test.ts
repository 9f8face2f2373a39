import { expect, test } from "@jest/globals";
import { json } from "node:stream/consumers";
import { MARKER, serveTls, untilUnmet } from "./support/admission.ts";
import {
  apply,
  configMap,
  cronJob,
  daemonSet,
  deployment,
  waitFor,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  list,
  namespace,
  patch,
  podsOf,
  ref,
  remove,
  statefulSet,
  tryCreate,
  tryPatch,
  untilPods,
} from "./support/index.ts";

const [met, unmet] = ["serviceaccount/default", "configmap/absent"];
const markerOf = ({ spec }) => spec.template.metadata.annotations?.[MARKER];
const declare = (needs) => ({ metadata: { annotations: { "kubeneeds.io/needs": needs } } });
const replicaSetsIn = (ns) => list(ref("apps/v1", "ReplicaSet", ns));

async function succeed(args, object?) {
  // `replace` reads the version first, and so can lose to the controller's status update.
  const result = await waitFor(async () => {
    const tried = await kubectl(args, { input: JSON.stringify(object) });
    return !tried.stderr.includes("the object has been modified") && tried;
  });
  expect(result).toMatchObject({ code: 0 });
}

test.concurrent.each(["apply", "apply --server-side", "replace"])("%s keeps it, with no rollout", async (verb) => {
  const ns = await namespace();
  const web = deployment(ns, "web", { needs: met });
  await succeed(`${verb === "replace" ? "create" : verb} -f -`, web);
  const first = await get(web);
  expect(markerOf(first)).toBe("true");
  await succeed(`${verb} -f -`, web);
  expect((await get(web)).spec).toEqual(first.spec);
  // Nor does it go with the declaration, until the template changes anyway.
  await succeed(`${verb} -f -`, deployment(ns, "web"));
  expect((await get(web)).spec).toEqual(first.spec);
  await succeed(`${verb} -f -`, deployment(ns, "web", { image: "app:2" }));
  expect(markerOf(await get(web))).toBeUndefined();
});

test.concurrent("replace causes no rollout beside another mutating webhook", async () => {
  const ns = await namespace();
  const injector = await serveTls("127.0.0.1", async (request, response) => {
    const { apiVersion, kind, request: asked } = await json(request);
    const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/template/metadata/labels/injected", value: "yes" }]));
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: true, patchType: "JSONPatch", patch } }),
    );
  });
  // Configurations run in order of name, so this one comes after the gate's.
  const configuration = await apply({
    ...ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, `z-${ns}`),
    webhooks: [
      {
        name: "injector.example.com",
        clientConfig: { url: `https://127.0.0.1:${injector.port}`, caBundle: injector.caBundle },
        rules: [
          { operations: ["CREATE", "UPDATE"], apiGroups: ["apps"], apiVersions: ["v1"], resources: ["deployments"] },
        ],
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ],
  });
  try {
    const probe = () => tryCreate(deployment(ns, "probe"), { dryRun: true });
    await waitFor(async () => "injected" in (await probe()).body.spec.template.metadata.labels);
    for (const [name, was, now] of [
      ["marked", met, met],
      ["newly-annotated", undefined, met],
      ["no-longer-annotated", met, undefined],
    ]) {
      const first = await apply(deployment(ns, name, { needs: was }));
      await succeed("replace -f -", deployment(ns, name, { needs: now }));
      expect((await get(first)).spec).toEqual(first.spec);
    }
  } finally {
    await remove(configuration);
    injector.close();
  }
});

test.concurrent.each([
  ["Deployment", deployment, 1],
  ["StatefulSet", statefulSet, 1],
  ["DaemonSet", daemonSet, 2],
  ["Job", job, 1],
])("fixing a typo frees the pods of a %s, with no rollout", async (_kind, build, count) => {
  const made = await apply(build(await namespace(), "web", { needs: "serviceacount/default", state: "running" }));
  const held = await untilPods(made, isHeld, count);
  expect((await patch(made, declare(met))).spec).toEqual(made.spec);
  const freed = await untilPods(made, isReady, count);
  expect(freed.map(({ metadata }) => metadata.uid)).toEqual(held.map(({ metadata }) => metadata.uid));
});

test.concurrent("annotating a running workload warns, and applies from its next rollout", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web"));
  await untilPods(web, isReady);
  const { body, warnings } = await tryPatch(web, declare(unmet));
  expect(body.spec).toEqual(web.spec);
  expect(warnings).toContain("the needs of deployment/web apply from its next rollout, and change nothing until then");
  await patch(web, { spec: { replicas: 2 } });
  await untilPods(web, isReady, 2);
  await succeed(`rollout restart deployment/web -n ${ns}`);
  await waitFor(async () => (await podsOf(web)).some(isHeld));
});

test.concurrent("a Job that exists can be annotated, since its template is left alone", async () => {
  const once = await apply(job(await namespace(), "once"));
  const { code, body, warnings } = await tryPatch(once, declare(unmet));
  expect([code, markerOf(body)]).toEqual([200, undefined]);
  expect(warnings.join()).toContain("do not apply to a Job that exists already");
});

test.concurrent("the copy of a declaration on a ReplicaSet is never read", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: unmet }));
  await untilPods(web, isHeld);
  await patch(web, declare(null));
  await patch(web, { spec: { replicas: 2 } });
  await untilPods(web, isReady, 2);
  expect(await replicaSetsIn(ns)).toMatchObject([declare(unmet)]);
  expect((await get(web)).status.collisionCount).toBeUndefined();
});

test.concurrent("rollout undo returns to the old ReplicaSet, and to its declaration", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: met }));
  await untilPods(web, isReady);
  await apply(deployment(ns, "web", { needs: unmet, image: "app:2" }));
  await waitFor(async () => (await podsOf(web)).some(isHeld));
  await succeed(`rollout undo deployment/web -n ${ns}`);
  await untilPods(web, isReady);
  expect(await get(web)).toMatchObject({ ...declare(met), spec: web.spec });
  expect(await replicaSetsIn(ns)).toHaveLength(2);
});

test.concurrent("rollout undo to a revision from before the declaration makes no new one", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web"));
  await untilPods(web, isReady);
  await apply(deployment(ns, "web", { needs: unmet, image: "app:2" }));
  await waitFor(async () => (await podsOf(web)).some(isHeld));
  await succeed(`rollout undo deployment/web -n ${ns}`);
  await untilPods(web, isReady);
  expect((await get(web)).spec).toEqual(web.spec);
});

test.concurrent("a Job made by hand from a CronJob follows the CronJob", async () => {
  const ns = await namespace();
  const nightly = await apply(cronJob(ns, "nightly", { needs: "configmap/a" }));
  await succeed(`create job now --from cronjob/nightly -n ${ns}`);
  const made = await get(job(ns, "now"));
  expect([markerOf(made), made.metadata.annotations["kubeneeds.io/needs"]]).toEqual(["true", undefined]);
  await untilPods(nightly, isHeld);
  await untilUnmet(nightly, "configmap/a");
  await apply(configMap(ns, "a"));
  await untilPods(nightly, ({ status }) => status.phase === "Succeeded");
});

test.concurrent("a 1 MB workload, whose review is twelve times that, can be updated", async () => {
  const ns = await namespace();
  // The API server writes each of these as \u003c, in both the old and the new object.
  const containers = [{ name: "app", image: "app:1", args: ["<".repeat(1_000_000)] }];
  const large = deployment(ns, "large", { needs: unmet, podSpec: { containers }, spec: { paused: true } });
  expect((await tryCreate(large)).code).toBe(201);
  const { code, message, warnings } = await tryPatch(large, { spec: { template: { spec: { hostname: "large" } } } });
  expect([code, message, warnings]).toEqual([200, "", [expect.stringContaining(unmet)]]);
  await remove(large);
});
