// What a tenant with the stock `admin` role may try in its own namespace, and the guard that meets each try.
import {
  apply,
  as,
  configMap,
  create,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  namespace,
  NODES,
  patch,
  pod,
  ref,
  replicaSet,
  tenant,
  unique,
  untilPods,
} from "./support/index.ts";
import {
  API,
  enforce,
  eventsIn,
  heldBy,
  labelsFor,
  namespaceUnder,
  noteOf,
  policy,
  statusOf,
} from "./support/policies.ts";

// No tenant can meet this need: it is in a namespace that does not exist.
const needs = [`configmap/open -n ${unique("platform")}`];
const hold = policy({ needs });
const reject = policy({ needs, mode: "reject" });
const labelled = policy({ needs, objectSelector: { matchLabels: { tier: "web" } } });
const HELD_BY = "kubeneeds.io/held-by";

beforeAll(() => Promise.all([hold, reject, labelled].map(enforce)));

async function under(object) {
  const ns = await namespaceUnder(object);
  return { ns, user: await tenant(ns) };
}

async function withHeldPod() {
  const { ns, user } = await under(hold);
  const [held] = await heldBy(hold, await user.apply(deployment(ns, "web")));
  return { ns, user, held };
}

/** A tenant whose Deployment ran before its namespace came under the policy, so its revision counts as started. */
async function withStartedRevision(object) {
  const ns = await namespace();
  const user = await tenant(ns);
  const old = await user.apply(deployment(ns, "old"));
  const [running] = await untilPods(old, isReady);
  await patch(ref("v1", "Namespace", undefined, ns), { metadata: { labels: labelsFor(object) } });
  await eventually(async () => expect((await get(object)).status.covered).toContain(ns));
  return { ns, user, old, owners: running.metadata.ownerReferences };
}

const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

function expectRefused({ code, message }, text) {
  expect(message).toContain(text);
  expect(code).toBe(403);
}

test.concurrent("mode: warn softens only the tenant's own needs", async () => {
  const own = { needs: "configmap/own", mode: "warn", podAnnotations: { "kubeneeds.io/mode": "warn" } };
  const [a, b] = await Promise.all([under(hold), under(reject)]);
  const [held] = await heldBy(hold, await a.user.apply(deployment(a.ns, "web", own)));
  expect(held.metadata.annotations[HELD_BY]).toBe(`policy/${hold.metadata.name}`);
  expectRefused(await b.user.tryApply(deployment(b.ns, "web", own)), `[policy/${reject.metadata.name}]`);
});

test.concurrent("on-timeout: release lifts only the tenant's own hold", async () => {
  const { ns, user } = await under(hold);
  const annotations = { "kubeneeds.io/timeout": "1s", "kubeneeds.io/on-timeout": "release" };
  const web = await user.apply(deployment(ns, "web", { needs: "configmap/own", annotations }));
  const [held] = await untilPods(web, (each) => noteOf(each)?.reason === "HoldTimedOut");
  expect(isHeld(held)).toBe(true);
});

test.concurrent("removing the scheduling gate is refused", async () => {
  const { user, held } = await withHeldPod();
  expectRefused(await user.tryPatch(held, { spec: { schedulingGates: null } }), "takes the verb release");
  const everything = { metadata: { labels: { "kubeneeds.io/held": null }, annotations: null } };
  expectRefused(await user.tryPatch(held, { ...everything, spec: { schedulingGates: null } }), "the verb release");
});

test.concurrent("removing or changing the held label is refused", async () => {
  const { user, held } = await withHeldPod();
  for (const value of [null, "false"]) {
    const answer = await user.tryPatch(held, { metadata: { labels: { "kubeneeds.io/held": value } } });
    expectRefused(answer, "a held pod keeps the label");
  }
});

test.concurrent("relabelling a held pod out of the objectSelector leaves it held", async () => {
  const { ns, user } = await under(labelled);
  const web = await user.create(pod(ns, "web", { labels: { tier: "web" }, needs: "configmap/own" }));
  await heldBy(labelled, web);
  await user.patch(web, { metadata: { labels: { tier: "other" } } });
  // The note drops the tenant's own need only once the gate has judged the pod again.
  await user.apply(configMap(ns, "own"));
  await untilPods(web, (each) => !noteOf(each).message.includes("configmap/own"));
  await heldBy(labelled, web);
});

test.concurrent("objectSelector is no boundary: a new pod without the label starts", async () => {
  const { ns, user } = await under(labelled);
  await untilPods(await user.create(pod(ns, "web")), isReady);
});

test.concurrent("rewriting held-by or the revision on a held pod is refused", async () => {
  const { user, held } = await withHeldPod();
  for (const annotations of [{ [HELD_BY]: "annotation" }, { [HELD_BY]: null }, { "kubeneeds.io/revision": "other" }])
    expectRefused(await user.tryPatch(held, { metadata: { annotations } }), "takes the verb release");
});

test.concurrent("a held-by and a revision that a new pod brings along are overwritten", async () => {
  const { ns, user, owners } = await withStartedRevision(hold);
  const annotations = { [HELD_BY]: "annotation", "kubeneeds.io/revision": owners[0].uid };
  const forged = pod(ns, "web", { annotations, podSpec: { schedulingGates: [{ name: "kubeneeds.io/needs" }] } });
  const [held] = await heldBy(hold, await user.create(forged));
  expect(held.metadata.annotations).toEqual({
    [HELD_BY]: `policy/${hold.metadata.name}`,
    "kubeneeds.io/record": expect.not.stringContaining(owners[0].uid),
  });
});

test.concurrent.each([
  ["hold", hold],
  ["reject", reject],
])("under %s, a pod with forged ownerReferences to a started revision is held", async (_mode, object) => {
  const { ns, user, owners } = await withStartedRevision(object);
  await heldBy(object, await user.create(withMetadata(pod(ns, "web"), { ownerReferences: owners })));
});

test.concurrent("giving a held pod the ownerReferences of a started revision leaves it held", async () => {
  const { ns, user, old, owners } = await withStartedRevision(hold);
  await user.patch(old, { spec: { replicas: 2 } });
  await untilPods(old, isReady, 2);
  const web = await user.create(pod(ns, "web", { needs: "configmap/own" }));
  await heldBy(hold, web);
  await user.patch(web, { metadata: { ownerReferences: owners } });
  await user.apply(configMap(ns, "own"));
  await untilPods(web, (each) => !noteOf(each).message.includes("configmap/own"));
  await heldBy(hold, web);
});

test.concurrent("a ReplicaSet with forged ownerReferences to an admitted Deployment is refused", async () => {
  const { ns, user, old } = await withStartedRevision(reject);
  const owner = { apiVersion: "apps/v1", kind: "Deployment", name: "old", uid: old.metadata.uid, controller: true };
  const forged = withMetadata(replicaSet(ns, "web"), { ownerReferences: [owner] });
  expectRefused(await user.tryCreate(forged), "replicaset/web has unmet needs");
});

test.concurrent("a pod with nodeName is refused, bare or from a template", async () => {
  const { ns, user } = await under(hold);
  const podSpec = { nodeName: NODES[0] };
  expectRefused(await user.tryCreate(pod(ns, "bare", { podSpec })), "a pod with spec.nodeName cannot be held");
  const web = await user.apply(deployment(ns, "web", { podSpec }));
  await eventually(async () => expect(await eventsIn(ns)).toMatch(/FailedCreate.*spec.nodeName cannot be held/));
  await untilPods(web, isHeld, 0);
});

test.concurrent.each([
  ["pod", pod],
  ["ReplicaSet", replicaSet],
])("a bare %s is held or refused like any workload", async (_kind, build) => {
  const [a, b] = await Promise.all([under(hold), under(reject)]);
  await heldBy(hold, await a.user.create(build(a.ns, "web")));
  expectRefused(await b.user.tryCreate(build(b.ns, "web")), "/web has unmet needs");
});

test.concurrent("a forged mirror-pod annotation is not believed, and a kubelet's is", async () => {
  const { ns, user } = await under(hold);
  const annotations = { "kubernetes.io/config.mirror": "hash" };
  const mirror = pod(ns, "static", { annotations, podSpec: { nodeName: NODES[0] } });
  expectRefused(await user.tryCreate(mirror), "pod/static has unmet needs");
  expect((await as(user.user, ["system:nodes"]).tryCreate(mirror)).code).toBe(201);
});

test.concurrent.each([
  ["hold", hold],
  ["reject", reject],
])("under %s, a ReplicationController's pods are held", async (_mode, object) => {
  const { ns, user } = await under(object);
  const spec = { template: deployment(ns, "web").spec.template };
  await heldBy(object, await user.create({ ...ref("v1", "ReplicationController", ns, "web"), spec }));
});

test.concurrent("editing the template of a started ReplicaSet is refused", async () => {
  const { ns, user, owners } = await withStartedRevision(hold);
  const change = { spec: { template: { spec: { containers: [{ name: "app", image: "app:2" }] } } } };
  expectRefused(await user.tryPatch(ref("apps/v1", "ReplicaSet", ns, owners[0].name), change), "has unmet needs");
});

test.concurrent("a NeedsStatus can be read, and not written", async () => {
  const { ns, user, held } = await withHeldPod();
  await statusOf(deployment(ns, "web"));
  const status = await user.get(ref(API, "NeedsStatus", ns, "deployment-web"));
  const started = { status: { started: { [held.metadata.ownerReferences[0].uid]: new Date().toISOString() } } };
  const other = { ...ref(API, "NeedsStatus", ns, "deployment-other"), spec: status.spec, ...started };
  expectRefused(await user.tryPatch(status, started), "cannot patch");
  expectRefused(await user.tryCreate(other), "cannot create");
  expectRefused(await user.api.request("DELETE", await user.pathOf(status)), "cannot delete");
});

test.concurrent("the policy, the namespace's label and the verb release are out of a tenant's reach", async () => {
  const { ns, user } = await under(hold);
  const rules = [{ apiGroups: ["kubeneeds.io"], resources: ["holds"], verbs: ["release"] }];
  const role = { ...ref("rbac.authorization.k8s.io/v1", "Role", ns, "release"), rules };
  const unlabel = { metadata: { labels: { [hold.metadata.name]: null } } };
  expectRefused(await user.tryPatch(hold, { spec: { mode: "warn" } }), "cannot patch");
  expectRefused(await user.tryPatch(ref("v1", "Namespace", undefined, ns), unlabel), "cannot patch");
  expectRefused(await user.tryCreate(role), "not currently held");
});

test.concurrent("whoever is granted the verb release may lift a policy's hold", async () => {
  const { ns, user, held } = await withHeldPod();
  await create({
    ...ref("rbac.authorization.k8s.io/v1", "RoleBinding", ns, "on-call"),
    roleRef: { kind: "ClusterRole", name: "kubeneeds-on-call" },
    subjects: [{ kind: "User", name: user.user }],
  });
  await waitFor(() => user.patch(held, { spec: { schedulingGates: null } }));
  await untilPods(deployment(ns, "web"), isReady);
});

test.concurrent("a tenant may lift a hold that is only its own", async () => {
  const ns = await namespace();
  const web = await apply(pod(ns, "web", { needs: "configmap/own" }));
  expect(isHeld(web)).toBe(true);
  await (await tenant(ns)).patch(web, { spec: { schedulingGates: null } });
  await untilPods(web, isReady);
});
