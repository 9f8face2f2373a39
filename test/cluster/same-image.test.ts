import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { stringify } from "yaml";
import type { Json } from "../sandbox/api.ts";
import { serveTls, untilUnmet } from "./support/admission.ts";
import { holdingPolicy, needSet, statusRef, untilStatus } from "./support/holds.ts";
import {
  apply,
  deployment,
  eventually,
  find,
  get,
  helm,
  isHeld,
  isReady,
  job,
  kubeneeds,
  namespace,
  pod,
  podsOf,
  ref,
  remove,
  setState,
  tryCreate,
  unique,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { replacePods } from "./support/policies.ts";

const needs = "job/migrate --same-image";
const running = (image: string) => (each: Json) =>
  each.spec.containers.some((container: Json) => container.image === image);

function untilPod(workload: Json, image: string, check: (pod: Json) => boolean): Promise<Json> {
  return waitFor(async () => (await podsOf(workload)).filter(running(image)).find(check));
}

/** Adds a first container to every pod of one namespace, as a service mesh does. */
async function injectSidecar(ns: string) {
  const patch = btoa(
    JSON.stringify([{ op: "add", path: "/spec/containers/0", value: { name: "mesh", image: "mesh:1" } }]),
  );
  const server = await serveTls("localhost", async (request, response) => {
    const { apiVersion, kind, request: asked }: Json = await json(request);
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: true, patchType: "JSONPatch", patch } }),
    );
  });
  const webhook = {
    name: "mesh.example.com",
    clientConfig: { url: `https://localhost:${server.port}`, caBundle: server.caBundle },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await apply({
    ...ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, unique("a-mesh")),
    webhooks: [webhook],
  });
  await waitFor(async () => running("mesh:1")((await tryCreate(pod(ns, "probe"), { dryRun: true })).body));
  return server;
}

test.concurrent("helm upgrade holds the new pod for its own hook, with a sidecar injected into both", async () => {
  const ns = await namespace();
  const mesh = await injectSidecar(ns);
  const chart = mkdtempSync(join(tmpdir(), "kubeneeds-chart-"));
  const image = "app:{{ .Values.tag }}";
  const annotations = { "helm.sh/hook": "post-install,post-upgrade", "helm.sh/hook-delete-policy": "hook-succeeded" };
  const [web, migrate] = [
    deployment(ns, "web", { needs, image }),
    job(ns, "migrate", { image, annotations, state: "unready" }),
  ];
  mkdirSync(join(chart, "templates"));
  writeFileSync(join(chart, "Chart.yaml"), stringify({ apiVersion: "v2", name: "shop", version: "1.0.0" }));
  writeFileSync(join(chart, "templates", "all.yaml"), [web, migrate].map((each) => stringify(each)).join("---\n"));
  try {
    for (const tag of ["1", "2"]) {
      const upgrading = helm(`upgrade --install shop ${chart} -n ${ns} --set tag=${tag} --timeout 60s`);
      const hook = await untilPod(migrate, `app:${tag}`, running("mesh:1"));
      await untilPod(web, `app:${tag}`, isHeld);
      await untilUnmet(web, `${needs}: waiting (not finished`);
      if (tag === "2") {
        const old = await untilPod(web, "app:1", isReady);
        await remove(old);
        await untilPod(web, "app:1", (each) => isReady(each) && each.metadata.uid !== old.metadata.uid);
        await untilPod(web, "app:2", isHeld);
      }
      await setState(hook, "succeeded");
      expect(await upgrading).toMatchObject({ code: 0 });
      await untilPod(web, `app:${tag}`, isReady);
    }
    await eventually(async () => expect([await find(migrate), (await podsOf(web)).length]).toEqual([undefined, 1]));
    await replacePods(web);
  } finally {
    mesh.close();
    rmSync(chart, { recursive: true });
  }
});

test.concurrent("last release's Job does not count, by digest and past a proxy in both templates", async () => {
  const ns = await namespace();
  const [one, two] = ["1", "2"].map((digit) => `app@sha256:${digit.repeat(64)}`);
  const podSpec = (image = "") => ({
    containers: [
      { name: "app", image },
      { name: "proxy", image: "proxy:5" },
    ],
  });
  const old = await apply(job(ns, "migrate", { podSpec: podSpec(one), state: "succeeded" }));
  await untilPods(await apply(deployment(ns, "old", { needs, podSpec: podSpec(one) })), isReady);
  const web = await apply(deployment(ns, "web", { needs, podSpec: podSpec(two) }));
  await untilUnmet(web, `${needs}: waiting (it has another image: the Job has ${one}, proxy:5; the pod has ${two}`);
  const [held] = await untilPods(web, isHeld);
  const check = (flags: string, options = {}) => kubeneeds(`check ${needs} -n ${ns} ${flags}`, options);
  const answers = await Promise.all([
    kubeneeds(`why deployment/web -n ${ns}`),
    check(`--image ${one}`),
    check("", { env: { POD_NAME: held.metadata.name, POD_NAMESPACE: ns } }),
    kubeneeds("check -f -", { input: stringify(deployment(ns, "web", { needs, image: one })) }),
    check(""),
  ]);
  const other = { code: 1, stdout: expect.stringContaining("it has another image") };
  expect(answers).toMatchObject([
    other,
    { code: 0 },
    other,
    { code: 0 },
    { code: 2, stderr: expect.stringContaining("pass --image") },
  ]);

  await remove(old);
  await apply(job(ns, "migrate", { podSpec: podSpec(two), state: "succeeded", spec: { ttlSecondsAfterFinished: 0 } }));
  await untilPods(web, isReady);
  await eventually(async () => expect(await find(old)).toBeUndefined());
  await Promise.all([replacePods(web), replacePods(deployment(ns, "old"))]);
});

test.concurrent("under a policy each workload brings its own image, and learns none of another namespace", async () => {
  const [ns, data] = await Promise.all([namespace(), namespace()]);
  const set = await needSet([`${needs} -n ${data}`]);
  const { metadata } = await holdingPolicy(ns, { needs: [`needset/${set.metadata.name}`] });
  const [web, other] = [
    await apply(deployment(ns, "web", { image: "private:2" })),
    await apply(deployment(ns, "other")),
  ];
  await Promise.all([untilStatus(web, { heldPods: 1 }), untilStatus(other, { heldPods: 1 })]);
  await apply(job(data, "migrate", { image: "private:2", state: "succeeded" }));
  await untilPods(web, isReady);
  await untilStatus(other, { heldPods: 1, needs: [{ state: "waiting", reason: "it has another image" }] });
  expect(JSON.stringify(await get(statusRef(other)))).not.toContain("private");
  const { stdout } = await kubeneeds(`audit ${metadata.name} -o json`);
  expect(JSON.parse(stdout)).toMatchObject([
    { workload: "deployment/other", state: "waiting" },
    { workload: "deployment/web", state: "ready" },
  ]);
});

test.concurrent("--for finished is met by a Job that failed, and after its TTL", async () => {
  const ns = await namespace();
  const report = await apply(deployment(ns, "report", { needs: "job/tests --for finished" }));
  await untilStatus(report, { heldPods: 1 });
  const tests = await apply(job(ns, "tests", { state: "failed", spec: { ttlSecondsAfterFinished: 0 } }));
  await untilPods(report, isReady);
  await eventually(async () => expect(await find(tests)).toBeUndefined());
  await replacePods(report);
});
