import { json } from "node:stream/consumers";
import { serveTls, uniqueGroup, untilNeed, untilUnmet } from "./support/admission.ts";
import { DEPLOY_TOOLS } from "./support/deploy-tools.ts";
import { untilEvent, untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";
import { expectStillHeld } from "./support/life-cycle.ts";
import { enforce, namespaceUnder, needSet, policy } from "./support/policies.ts";
import { untilSecondsAfter } from "./support/rollouts.ts";

const { api, apply, configMap, crd, deployment, eventually, get, isHeld, isReady, kubectl, kubeneeds } = cluster;
const { list, namespace, pathOf, pod, podsOf, ref, service, tryApply, tryCreate, unique, untilPods, waitFor } = cluster;

const ENABLED = { "kubeneeds.io/enabled": "true" };
const needs = "configmap/a";

function labelled(object, lines = needs, mode?) {
  const annotations = { "kubeneeds.io/needs": lines, ...(mode && { "kubeneeds.io/mode": mode }) };
  return { ...object, metadata: { ...object.metadata, labels: { ...ENABLED }, annotations } };
}

/** With a short deadline, so that a delay shows as a 429. */
const hurry = async (object) =>
  api.request("PATCH", `${await pathOf(object)}?fieldManager=test&timeout=4s`, object, "application/apply-patch+yaml");

/** A webhook server that applies this JSON patch to everything. */
function servePatch(host, operations) {
  return serveTls(host, async (request, response) => {
    const { apiVersion, kind, request: asked } = await json(request);
    const verdict = { uid: asked.uid, allowed: true, patchType: "JSONPatch", patch: btoa(JSON.stringify(operations)) };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: verdict }));
  });
}

/** A mutating webhook for what is created in one namespace. */
function webhook(ns, clientConfig, [group, resource], failurePolicy = "Fail") {
  const entry = {
    name: "other.example.com",
    clientConfig,
    failurePolicy,
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
    rules: [
      { apiGroups: [group], apiVersions: ["v1"], operations: ["CREATE"], resources: [resource], scope: "Namespaced" },
    ],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    timeoutSeconds: 2,
  };
  // The name sorts before those of the gate's other configurations.
  return {
    ...ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, `a-${ns}`),
    webhooks: [entry],
  };
}

describe("a labelled object", () => {
  test.concurrent.each([
    [undefined, 429],
    ["delay", 429],
    ["reject", 403],
    ["warn", 201],
  ])("in mode %s gets %i while a need is unmet", async (mode, wanted) => {
    const ns = await namespace();
    const { code, message, warnings } = await hurry(labelled(configMap(ns, "early"), needs, mode));
    expect([code, message + warnings]).toEqual([
      wanted,
      expect.stringMatching(/configmap\/early.*configmap\/a: missing/s),
    ]);
    await apply(configMap(ns, "a"));
    expect((await tryCreate(labelled(configMap(ns, "late"), needs, mode))).code).toBe(201);
  });

  test.concurrent("is not judged without the label, in an excluded namespace, or when it is updated", async () => {
    const object = labelled(configMap(await namespace(), "b"), needs, "reject");
    expect((await tryCreate({ ...object, metadata: { ...object.metadata, labels: {} } })).code).toBe(201);
    expect((await tryApply({ ...object, data: { changed: "yes" } })).code).toBe(200);
    const excluded = labelled(configMap("kube-system", unique("b")), needs, "reject");
    expect((await tryCreate(excluded, { dryRun: true })).code).toBe(201);
  });

  test.concurrent("that is a workload keeps its own modes", async () => {
    const web = await apply(deployment(await namespace(), "web", { needs, labels: ENABLED }));
    await untilPods(web, isHeld);
  });

  test.concurrent("waits before a webhook that is down, and so does a workload under delay", async () => {
    const ns = await namespace();
    const down = { service: { namespace: ns, name: "absent" } };
    await apply(webhook(ns, down, ["*", "*"]));
    for (const object of [configMap(ns, "b"), deployment(ns, "web")]) {
      await eventually(async () => expect((await tryCreate(object, { dryRun: true })).code).toBe(500));
      expect((await hurry(labelled(object, needs, "delay"))).code).toBe(429);
    }
  });

  test.concurrent("twenty of them, sent at once, pass a webhook that was registered while they waited", async () => {
    const [ns, group] = [await namespace(), uniqueGroup()];
    await apply(crd(group, "Widget"));
    const widget = (name) => labelled(ref(`${group}/v1`, "Widget", ns, name));
    await eventually(async () => expect((await hurry(widget("probe"))).code).toBe(429));
    const server = await servePatch("127.0.0.1", [{ op: "add", path: "/spec", value: { mutated: true } }]);
    try {
      let turnedAway = 0;
      // As Helm does: all at once, and each again when it is told to.
      const install = async (name) => {
        for (let tries = 0; tries < 11; tries++) {
          const { code, body } = await tryCreate(widget(name));
          if (code !== 429) return code;
          const seconds = body.details.retryAfterSeconds;
          if (seconds > 1) turnedAway++;
          await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
        }
      };
      const installs = Array.from({ length: 20 }, (_, index) => install(`w${index}`));
      await waitFor(() => turnedAway >= 4);
      const clientConfig = { url: `https://127.0.0.1:${server.port}/`, caBundle: server.caBundle };
      await apply(webhook(ns, clientConfig, [group, "widgets"]));
      const plain = ref(`${group}/v1`, "Widget", ns, "plain");
      await waitFor(async () => (await tryCreate(plain, { dryRun: true })).body.spec);
      await apply(configMap(ns, "a"));
      expect(await Promise.all(installs)).toEqual(Array(20).fill(201));
      const widgets = await list(ref(`${group}/v1`, "Widget", ns));
      expect(widgets.map(({ spec }) => spec)).toEqual(Array(20).fill({ mutated: true }));
    } finally {
      server.close();
    }
  });

  test.concurrent("that is cluster-scoped names its namespaces, and learns no more than a tenant", async () => {
    const ns = await namespace();
    await apply(configMap(ns, "a", { word: "secret" }));
    const role = ref("rbac.authorization.k8s.io/v1", "ClusterRole", undefined, unique("role"));
    const send = (object, lines, mode?) => tryCreate(labelled(object, lines, mode), { dryRun: true });
    expect(await tryCreate(labelled(role))).toMatchObject({ code: 403, message: expect.stringContaining("add -n") });
    const peek = `configmap/a -n ${ns} --for jsonpath={.data.word}=guess`;
    // The API server gives a Namespace its own name as the request's namespace.
    for (const object of [role, ref("v1", "Namespace", undefined, ns)])
      expect((await send(object, peek, "reject")).message).toContain("jsonpath cannot look into another namespace");
    const input = JSON.stringify(labelled(role, `configmap/a -n ${ns}`));
    expect(await kubectl("apply --server-side -f -", { input })).toMatchObject({ code: 0 });
    await cluster.remove(role);
  });
});

// These run alone, since they fill the gate's room for open requests.
test.each(["Helm 3", "Helm 4"])("%s installs a chart of twenty labelled objects", async (tool) => {
  const ns = await namespace();
  const objects = Array.from({ length: 20 }, (_, index) => labelled(configMap(ns, `waits-${index}`)));
  const turnedAway = async () => (await cluster.metrics()).sum("kubeneeds_decisions_total", { outcome: "retry" });
  const before = await turnedAway();
  const install = DEPLOY_TOOLS[tool](objects).catch(String);
  await waitFor(async () => (await turnedAway()) > before);
  expect(await list(ref("v1", "ConfigMap", ns), "kubeneeds.io/enabled")).toEqual([]);
  await apply(configMap(ns, "a"));
  expect(await install).toContain("STATUS: deployed");
  expect(await list(ref("v1", "ConfigMap", ns), "kubeneeds.io/enabled")).toHaveLength(20);
});

describe("a need that acts as a pod is created", () => {
  const limits = (ns) => ({
    ...ref("v1", "LimitRange", ns, "sizes"),
    spec: { limits: [{ type: "Container", defaultRequest: { cpu: "7m" } }] },
  });
  const sized = (each) => isReady(each) && each.spec.containers[0].resources.requests?.cpu === "7m";
  const untilRefused = ({ metadata }) =>
    eventually(async () => {
      const { status } = await get(ref("kubeneeds.io/v1alpha1", "NeedsStatus", metadata.namespace, "deployment-web"));
      expect(status.newPods).toBe("refused");
    });

  test.concurrent.each(["hold", "init", "reject-pods"])(
    "refuses the pod under %s, and the gate wakes its controller",
    async (mode) => {
      const ns = await namespace();
      const web = deployment(ns, "web", { needs: "limitrange/sizes", mode });
      expect((await tryApply(web)).warnings).toEqual([expect.stringContaining("will be refused for limitrange/sizes")]);
      await untilRefused(web);
      expect((await kubeneeds(`why deployment/web -n ${ns}`)).stdout).toMatch(/refused[^]*limitrange\/sizes/);
      expect(await podsOf(web)).toEqual([]);
      // By then the controller leaves some seconds between its tries.
      await untilSecondsAfter(Date.now(), 5);
      const { metadata } = await apply(limits(ns));
      const [made] = await untilPods(web, sized);
      const [set] = await list(ref("apps/v1", "ReplicaSet", ns));
      // The gate writes this condition to end the backoff, unless the controller happened to try again at that moment.
      const isWoken = ({ status }) => status.conditions?.some(({ type }) => type === "kubeneeds.io/Retried");
      const atOnce = Date.parse(made.metadata.creationTimestamp) - Date.parse(metadata.creationTimestamp) <= 1000;
      await waitFor(async () => atOnce || isWoken(await get(set)));
    },
  );

  test.concurrent("a quota that comes later counts the pod, and refuses the one too many", async () => {
    const ns = await namespace();
    const web = await apply(deployment(ns, "web", { needs: "quota/pods", replicas: 2 }));
    await untilRefused(web);
    const quota = await apply({ ...ref("v1", "ResourceQuota", ns, "pods"), spec: { hard: { pods: "1" } } });
    await eventually(async () => {
      const messages = (await list(ref("v1", "Event", ns))).map(({ message }) => message);
      expect(messages).toContainEqual(expect.stringContaining("exceeded quota"));
    });
    await untilPods(web, isReady);
    expect((await get(quota)).status.used).toEqual({ pods: "1" });
  });

  test.concurrent("counts in a policy's NeedSet, and once it is met the other needs hold the pod", async () => {
    const set = await apply(needSet(["limitrange/sizes", needs]));
    const ns = await namespaceUnder(await enforce(policy({ needs: [`needset/${set.metadata.name}`] })));
    const web = await apply(deployment(ns, "web"));
    await untilRefused(web);
    await apply(limits(ns));
    await untilPods(web, isHeld);
    await apply(configMap(ns, "a"));
    await untilPods(web, sized);
  });

  test.concurrent("is a Service only if that is behind a webhook that mutates pods", async () => {
    const ns = await namespace();
    await apply(webhook(ns, { service: { namespace: ns, name: "injector" } }, ["", "pods"], "Ignore"));
    const send = (need) => tryCreate(pod(ns, "probe", { needs: need }), { dryRun: true });
    for (const need of ["service/injector", `mutatingwebhookconfiguration/a-${ns}`, "quota"])
      await eventually(async () => expect((await send(need)).message).toContain("a held pod would miss"));
    for (const need of ["service/db", "limitrange/sizes -n default"])
      expect(isHeld((await send(need)).body)).toBe(true);
    const web = await apply(deployment(ns, "web", { needs: "service/injector" }));
    await untilRefused(web);
    await untilUnmet(web, "service/injector: missing");
    expect((await kubeneeds(`why deployment/web -n ${ns}`)).stdout).toMatch(/refused[^]*service\/injector/);
  });

  // The API server can reach a test's server only through an ExternalName Service, which has no endpoints.
  const injector = "service/injector --for create";

  /** The webhook labels each pod, and can be reached once `start` has made its Service. */
  async function withInjector(failurePolicy, run) {
    const ns = await namespace();
    const server = await servePatch(`injector.${ns}.svc`, [{ op: "add", path: "/metadata/labels/mesh", value: "on" }]);
    const { port, caBundle } = server;
    const clientConfig = { service: { namespace: ns, name: "injector", port }, caBundle };
    const backend = {
      ...ref("v1", "Service", ns, "injector"),
      spec: { type: "ExternalName", externalName: "localhost" },
    };
    const register = () => apply(webhook(ns, clientConfig, ["", "pods"], failurePolicy));
    await run({ ns, register, start: () => apply(backend) }).finally(server.close);
  }
  const injected = (each) => isReady(each) && each.metadata.labels.mesh === "on";

  test.concurrent("wakes a controller whose pod the injector's own webhook refused first", () =>
    withInjector("Fail", async ({ ns, register, start }) => {
      await register();
      await eventually(async () => expect((await tryCreate(pod(ns, "probe"), { dryRun: true })).code).toBe(500));
      const web = await apply(deployment(ns, "web", { needs: injector }));
      // A controller that was refused for this long tries again after 20 s more.
      await untilSecondsAfter(Date.now(), 23);
      await start();
      await waitFor(async () => (await podsOf(web)).some(injected), { timeoutMs: 10_000 });
    }),
  );

  test.concurrent.each([
    ["Deployment", "hold"],
    ["Deployment", "init"],
    ["StatefulSet", "hold"],
  ])("replaces a %s's pod that waited under %s before the webhook was registered", (kind, mode) =>
    withInjector("Ignore", async ({ ns, register, start }) => {
      const web = await apply(cluster.workload(kind, ns, "web", { needs: injector, mode }));
      await untilStatus(web, { heldPods: 1 });
      await register();
      await Promise.all([untilEvent(web, "HeldPodsEvicted"), untilStatus(web, { newPods: "refused" })]);
      await start();
      await untilPods(web, injected);
    }),
  );

  test.concurrent("leaves a held pod alone if its injector has acted on it, and then goes down", () =>
    withInjector("Ignore", async ({ ns, register, start }) => {
      const [backend] = await Promise.all([start(), register()]);
      await untilSecondsAfter(Date.now(), 2);
      const web = await apply(deployment(ns, "web", { needs: `${injector}\n${needs}` }));
      const [held] = await untilPods(web, isHeld);
      await cluster.remove(backend);
      await untilUnmet(web, `${injector}: missing`, needs);
      await expectStillHeld(held);
    }),
  );
});

test.concurrent.each(["configuration", "Service"])(
  "a need on an injector's %s allows for kube-proxy's lag",
  async (what) => {
    const ns = await namespace();
    const clientConfig = { service: { namespace: ns, name: "hook", port: 8080 }, caBundle: btoa("a certificate") };
    // It selects a namespace that does not exist, so the API server never calls it.
    const configuration = await apply(service(ns, "hook"), webhook(unique("none"), clientConfig, ["", "pods"]));
    const need = what === "Service" ? "service/hook" : `mutatingwebhookconfiguration/${configuration.metadata.name}`;
    await untilNeed(ns, need, "no ready endpoint");
    const web = await apply(deployment(ns, "web", { needs: need }));
    const began = Date.now();
    await apply(pod(ns, "hook"));
    await untilPods(web, isReady);
    expect(Date.now() - began).toBeGreaterThanOrEqual(1500);
  },
);
