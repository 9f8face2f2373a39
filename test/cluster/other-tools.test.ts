// Velero, Kueue and Argo Rollouts do not run here. Each test sends the API what that tool sends.
import { run } from "../sandbox/processes.ts";
import { statusRef, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  create,
  daemonSet,
  deployment,
  eventually,
  find,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  kubeneeds,
  list,
  namespace,
  patch,
  pod,
  podsOf,
  ref,
  RELEASE,
  remove,
  replicaSet,
  sandbox,
  service,
  statefulSet,
  tenant,
  tryApply,
  tryCreate,
  tryPatch,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp, NEEDS, orphan, untilImages } from "./support/life-cycle.ts";
import { API, edit, enforce, heldBy, namespaceUnder, policy, replacePods } from "./support/policies.ts";
import { poster, reviewOf } from "./support/reviews.ts";

const needs = "configmap/open";
const RESTORED = { "velero.io/restore-name": "restore", "velero.io/backup-name": "backup" };
const statusesIn = (ns) => list(ref(API, "NeedsStatus", ns));
const inTemplate = (template) => ({ spec: { template } });

async function under(spec = {}) {
  const gate = await enforce(policy({ needs: [needs], ...spec }));
  return { gate, ns: await namespaceUnder(gate) };
}

/** Runs the command that `why` gives for a workload. */
async function obeyWhy({ kind, metadata }) {
  const why = `why ${kind}/${metadata.name} -n ${metadata.namespace}`;
  const command = await waitFor(async () => /run: (.*)/.exec((await kubeneeds(why)).stdout)?.[1]);
  expect(await run("sh", ["-c", command], { env: sandbox.env })).toMatchObject({ code: 0 });
}

describe("Velero", () => {
  /** In the order of a restore, which has no completed Job. */
  async function backUp(ns) {
    const types = ["v1 Pod", "apps/v1 ReplicaSet", "apps/v1 Deployment", `${API} NeedsStatus`, "apps/v1 StatefulSet"];
    const listed = types.map(async (type) => {
      const [apiVersion, kind] = type.split(" ");
      return (await list(ref(apiVersion, kind, ns))).map((each) => ({ ...each, apiVersion, kind }));
    });
    return (await Promise.all(listed)).flat().filter(({ status }) => status?.phase !== "Succeeded");
  }

  function asRestored(ns, { apiVersion, kind, metadata: { name, labels, annotations }, spec }) {
    const metadata = { namespace: ns, name, annotations, labels: { ...labels, ...RESTORED } };
    return { apiVersion, kind, metadata, spec: { ...spec, nodeName: undefined } };
  }

  async function restore(ns, objects) {
    for (const object of objects) {
      const { code, message } = await tryCreate(asRestored(ns, object));
      // The gate may have written a workload's status already, and Velero passes over what exists.
      if (code !== 409 || object.kind !== "NeedsStatus") expect([code, message]).toEqual([201, ""]);
    }
  }

  test.concurrent.each(["hold", "reject", "delay", "reject-pods"])("annotations in mode %s", async (mode) => {
    const [from, ns] = await Promise.all([namespace(), namespace()]);
    await apply(configMap(from, "open"));
    const all = (home) => [deployment, statefulSet, pod].map((build, n) => build(home, `w${n}`, { needs, mode }));
    await Promise.all(all(from).map(async (one) => untilPods(await apply(one), isReady)));
    await restore(ns, await backUp(from));
    const stopped = mode === "hold" || mode === "reject-pods" ? all(ns) : all(ns).slice(2);
    await caughtUp(ns);
    for (const one of stopped) await untilPods(one, isHeld);
    await apply(configMap(ns, "open"));
    for (const one of all(ns)) await untilPods(one, isReady);
    const uids = await Promise.all(all(ns).map(async (one) => (await get(one)).metadata.uid));
    await eventually(async () =>
      expect((await statusesIn(ns)).filter(({ spec }) => !uids.includes(spec.workloadUID))).toEqual([]),
    );
  });

  test.concurrent.each(["hold", "reject", "delay", "reject-pods"])("a policy in mode %s", async (mode) => {
    const [from, { ns }] = await Promise.all([namespace(), under({ mode })]);
    const all = (home) => [deployment(home, "web"), statefulSet(home, "db")];
    await Promise.all(all(from).map(async (one) => untilPods(await apply(one), isReady)));
    await restore(ns, await backUp(from));
    await caughtUp(await namespace());
    for (const one of all(ns)) await untilPods(one, isHeld);
    await apply(configMap(ns, "open"));
    for (const one of all(ns)) await untilPods(one, isReady);
    const web = await get(deployment(ns, "web"));
    await untilStatus(web, { started: {} });
    await remove(configMap(ns, "open"));
    await replacePods(web);
  });

  test.concurrent.each(["reject", "delay"])("its label gets no tenant's pod past a %s policy", async (mode) => {
    const { gate, ns } = await under({ mode });
    const user = await tenant(ns);
    const web = await user.create(asRestored(ns, deployment(ns, "web", { replicas: 0 })));
    await user.patch(web, { metadata: { labels: { "velero.io/restore-name": null } }, spec: { replicas: 1 } });
    await heldBy(gate, web);
    const pinned = pod(ns, "pinned", { labels: RESTORED, podSpec: { nodeName: "node-1" } });
    if (mode === "reject") {
      const [set] = await list(ref("apps/v1", "ReplicaSet", ns));
      const unlabel = inTemplate({ metadata: { labels: { "kubeneeds.io/restored": null } } });
      for (const one of [web, set]) expect((await user.tryPatch(one, unlabel)).code).toBe(403);
      expect((await user.tryCreate(pinned)).code).toBe(403);
    }
    await apply(configMap(ns, "open"));
    await untilPods(web, isReady);
  });

  test.concurrent.each(["job/migrate", "job/migrate -l app=migrate --same-image"])(
    "one command from why stands in for %s, which the backup left out",
    async (needs) => {
      const [from, ns] = await Promise.all([namespace(), namespace()]);
      await untilPods(await apply(job(from, "migrate"), deployment(from, "web", { needs })), isReady);
      await restore(ns, await backUp(from));
      const web = await get(deployment(ns, "web"));
      await untilPods(web, isHeld);
      await obeyWhy(web);
      await untilPods(web, isReady);
      expect(await podsOf(job(ns, "migrate"))).toEqual([]);
      await untilStatus(web, { jobs: {} });
      await remove(job(ns, "migrate"));
      await replacePods(web);
    },
  );
});

test.concurrent("Kueue resumes a Job that was admitted, although a need has gone since", async () => {
  const { ns } = await under({ mode: "reject" });
  const open = await apply(configMap(ns, "open"));
  const labels = { "kueue.x-k8s.io/queue-name": "main" };
  const options = { needs, mode: "reject", labels, state: "running", spec: { suspend: true } } as const;
  const queued = await create(job(ns, "train", options));
  await remove(open);
  const template = {
    metadata: { labels: { "kueue.x-k8s.io/podset": "main" }, annotations: { "kueue.x-k8s.io/workload": "train" } },
    spec: { nodeSelector: { "kubernetes.io/hostname": "node-1" }, tolerations: [{ key: "spot", operator: "Exists" }] },
  };
  expect(await tryPatch(queued, { spec: { suspend: false, template } })).toMatchObject({ code: 200, warnings: [] });
  await untilPods(queued, isReady);
});

describe("Argo Rollouts", () => {
  /** It copies the Rollout's annotations to its ReplicaSets. A Service stands in for the owner. */
  async function ownedSet(ns, options = {}) {
    const { metadata } = await apply(service(ns, "rollout"));
    const set = replicaSet(ns, "web", options);
    const { name, uid } = metadata;
    set.metadata.ownerReferences = [{ apiVersion: "v1", kind: "Service", name, uid, controller: true }];
    return set;
  }

  test.concurrent.each(["hold", "reject"])("edits template metadata under a %s policy", async (mode) => {
    const { ns } = await under({ mode });
    const open = await apply(configMap(ns, "open"));
    const set = await create(await ownedSet(ns));
    await untilPods(set, isReady);
    await remove(open);
    const metadata = { labels: { role: "stable" }, annotations: { role: "stable" } };
    expect(await tryPatch(set, inTemplate({ metadata }))).toMatchObject({ code: 200, warnings: [] });
    const other = `set image replicaset/web app=app:2 --dry-run=server -n ${ns}`;
    await eventually(async () => expect((await kubectl(other)).stderr).toContain("has unmet needs"));
  });

  test.concurrent("gets no warning of a hold for pods that are not checked", async () => {
    const set = await ownedSet(await namespace(), { needs });
    expect(await tryCreate(set)).toMatchObject({ code: 201, warnings: [] });
    await untilPods(set, isReady);
  });
});

describe("a warning of a hold", () => {
  test.concurrent.each([
    ["Deployment", deployment, 1],
    ["StatefulSet", statefulSet, 1],
    ["DaemonSet", daemonSet, 2],
  ])("comes with a %s's new revision, and not with rollout undo", async (kind, build, count) => {
    const { ns } = await under();
    const open = await apply(configMap(ns, "open"));
    const web = await apply(build(ns, "web"));
    await untilPods(web, isReady, count);
    await untilStatus(web, { started: {} });
    await remove(open);
    const next = build(ns, "web", { image: "app:2" });
    await eventually(async () =>
      expect((await tryApply(next, { dryRun: true })).warnings[0]).toContain("will be held"),
    );
    await apply(next);
    await untilStatus(web, { keptRollout: {} });
    expect(await kubectl(`rollout undo ${kind}/web -n ${ns}`)).toMatchObject({
      code: 0,
      stderr: expect.not.stringContaining("will be held"),
    });
    await untilImages(web, ...Array(count).fill("app:1 ready"));
  });

  test.concurrent("takes no list of ReplicaSets where no policy applies", async () => {
    const [free, { ns: governed }] = await Promise.all([namespace(), under()]);
    await apply(...[free, governed].map((ns) => deployment(ns, "web", { needs, replicas: 0 })));
    const lists = async (ns) => {
      const skip = (await sandbox.gateRequests()).length;
      const { warnings } = await tryApply(deployment(ns, "web", { needs, image: "app:2" }), { dryRun: true });
      expect(warnings).toContainEqual(expect.stringContaining("will be held"));
      const requests = await sandbox.gateRequests(skip);
      return requests.filter(({ uri }) => uri.includes(`/${ns}/replicasets?`) && uri.includes("labelSelector")).length;
    };
    expect(await lists(free)).toBe(0);
    await eventually(async () => expect(await lists(governed)).toBeGreaterThan(0));
  });

  test.concurrent("does not come with annotating a running workload", async () => {
    const web = await apply(deployment(await namespace(), "web"));
    await untilPods(web, isReady);
    const { warnings } = await tryPatch(web, { metadata: { annotations: { [NEEDS]: needs } } });
    expect(warnings).toEqual([expect.stringContaining("apply from its next rollout")]);
    await replacePods(web);
  });
});

test.concurrent("why gives the command for a StatefulSet's held pod whose template was corrected", async () => {
  const ns = await namespace();
  const version = (need) => statefulSet(ns, "db", { podAnnotations: { [NEEDS]: need } });
  const db = await apply(version("configmap/tpyo"));
  await untilPods(db, isHeld);
  await apply(version("serviceaccount/default"));
  await obeyWhy(db);
  await untilPods(db, isReady);
});

test.concurrent("an adopted ReplicaSet's own NeedsStatus goes away", async () => {
  const ns = await namespace();
  await untilPods(await apply(deployment(ns, "web", { needs })), isHeld);
  await orphan(deployment(ns, "web"));
  const set = { ...(await list(ref("apps/v1", "ReplicaSet", ns)))[0], kind: "ReplicaSet" };
  await untilStatus(set, { heldPods: 1 });
  await untilStatus(await apply(deployment(ns, "web", { needs })), { heldPods: 1 });
  await eventually(async () => expect(await find(statusRef(set))).toBeUndefined());
});

test.concurrent("an exemption that ends blocks nothing that ran under it", async () => {
  const { gate, ns } = await under();
  const [held, idle] = [await apply(deployment(ns, "held")), await apply(deployment(ns, "idle"))];
  await untilStatus(idle, { held: {} });
  await patch(idle, { spec: { replicas: 0 } });
  await untilPods(idle, isHeld, 0);
  await heldBy(gate, held);
  await edit(gate, { exempt: { namespaces: [{ name: ns }] } });
  await patch(idle, { spec: { replicas: 1 } });
  const all = [held, idle, await apply(deployment(ns, "fresh"))];
  for (const one of all) await untilPods(one, isReady);
  await edit(gate, { exempt: null });
  await heldBy(gate, await apply(deployment(ns, "late")));
  await Promise.all(all.map((one) => replacePods(one)));
});

test.concurrent("a review that no pod follows starts no revision", async () => {
  const { gate, ns } = await under();
  const open = await apply(configMap(ns, "open"));
  const web = await apply(deployment(ns, "web", { replicas: 0 }));
  const { metadata, spec } = await waitFor(async () => (await list(ref("apps/v1", "ReplicaSet", ns)))[0]);
  const made = pod(ns, "web-a", { labels: spec.template.metadata.labels });
  const { name, uid } = metadata;
  made.metadata.ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid, controller: true }];
  const review = reviewOf(made, { dryRun: false, userInfo: { username: "system:kube-controller-manager" } });
  const { webhooks } = await get(
    ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, RELEASE),
  );
  const tls = { ca: atob(webhooks[0].clientConfig.caBundle), servername: `${RELEASE}.${RELEASE}.svc` };
  for (const { address } of await sandbox.gates()) {
    const post = poster(address, tls);
    const { response } = JSON.parse((await post(review, { path: "/mutate" }).finally(post.close)).text);
    expect([response.allowed, atob(response.patch)]).toEqual([true, expect.not.stringContaining("schedulingGates")]);
  }
  await remove(open);
  await caughtUp(await namespace());
  await patch(web, { spec: { replicas: 1 } });
  await heldBy(gate, web);
  expect((await untilStatus(web, { heldPods: 1 })).status).not.toHaveProperty("started");
});
