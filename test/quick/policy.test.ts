import {
  apply,
  as,
  configMap,
  crd,
  create,
  daemonSet,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  kubectl,
  list,
  namespace,
  patch,
  pod,
  podsOf,
  ref,
  RELEASE,
  remove,
  service,
  statefulSet,
  tenant,
  tryApply,
  tryCreate,
  tryPatch,
  unique,
  untilPods,
} from "../cluster/support/index.ts";
import {
  edit,
  enforce,
  enforced,
  heldBy,
  labelsFor,
  namespaceUnder,
  needSet,
  policy,
  replacePods,
  statusOf,
} from "../cluster/support/policies.ts";
import { untilCondition } from "../cluster/support/holds.ts";
import { expectServing } from "../cluster/support/rollouts.ts";

const needs = ["configmap/open"];
const KINDS = [deployment, statefulSet, daemonSet];
/** Two pods of each: a DaemonSet has one on each of the sandbox's nodes. */
const trio = (ns, options = {}) =>
  KINDS.map((build, index) => build(ns, `app-${index}`, { replicas: 2, ...options })).map((each) =>
    each.kind === "StatefulSet" ? { ...each, spec: { ...each.spec, podManagementPolicy: "Parallel" } } : each,
  );
const startAll = (workloads) => Promise.all(workloads.map(async (each) => untilPods(await apply(each), isReady, 2)));

/** With the need unmet: these workloads' pods are replaced and scaled, and their next revisions wait. */
async function expectNoOutage(ns) {
  const workloads = trio(ns);
  await Promise.all(workloads.map((each) => replacePods(each, 2)));
  for (const each of workloads.slice(0, 2)) await untilPods(await patch(each, { spec: { replicas: 3 } }), isReady, 3);
  await Promise.all(
    trio(ns, { image: "app:2", replicas: 3 }).map(async (each) => {
      const serving = (await podsOf(each)).filter(isReady);
      await untilCondition(await apply(each), { status: "False", message: expect.stringContaining("configmap/") });
      await expectServing(each, serving);
    }),
  );
}

/** A StatefulSet's or DaemonSet's revision is dated in whole seconds. */
const secondAfter = (time) => waitFor(() => Date.now() > Date.parse(time) + 1000);

describe("no outage", () => {
  test.concurrent("a started revision outlives its dependency", async () => {
    const gate = await enforce(policy({ needs }));
    const ns = await namespaceUnder(gate);
    await apply(configMap(ns, "open"));
    await startAll(trio(ns));
    await remove(configMap(ns, "open"));
    await expectNoOutage(ns);
  });

  test.concurrent("workloads older than the policy count as started", async () => {
    const gate = policy({ needs });
    const ns = await namespaceUnder(gate);
    await startAll(trio(ns));
    await enforce(gate);
    await expectNoOutage(ns);
  });

  test.concurrent("so does one at zero replicas, whose ReplicaSet a need can still name", async () => {
    const gate = policy({ needs });
    const ns = await namespaceUnder(gate);
    const web = await apply(deployment(ns, "web", { replicas: 0 }));
    const { metadata } = await waitFor(async () =>
      (await list(ref("apps/v1", "ReplicaSet", ns))).find(({ status }) => status.observedGeneration),
    );
    const both = `replicaset/${metadata.name}\nconfigmap/later`;
    const waiter = await apply(deployment(ns, "waiter", { needs: both }));
    await eventually(async () =>
      expect((await statusOf(waiter)).needs.map(({ state }) => state)).toEqual([
        expect.stringMatching(/ready|waiting/),
        "missing",
      ]),
    );
    await secondAfter(metadata.creationTimestamp);
    await enforce(gate);
    await patch(web, { spec: { replicas: 1 } });
    await untilPods(web, isReady, 1);
  });

  test.concurrent("so do those of a namespace that is labelled later", async () => {
    const [gate, ns] = await Promise.all([enforce(policy({ needs })), namespace()]);
    await startAll(trio(ns));
    await patch(ref("v1", "Namespace", undefined, ns), { metadata: { labels: labelsFor(gate) } });
    await secondAfter(await waitFor(async () => (await get(gate)).status.joined[0].since));
    await expectNoOutage(ns);
  });

  test.concurrent("an exemption shows in the status, expires by itself, and can then be tidied away", async () => {
    const gate = policy({ needs });
    const ns = await namespaceUnder(gate);
    const exemption = { name: ns, until: "2999-01-01T00:00:00Z", reason: "migration" };
    const { status } = await enforce({ ...gate, spec: { ...gate.spec, exempt: { namespaces: [exemption] } } });
    expect(status).toMatchObject({ namespaces: 0, exempt: ns, exemptions: [{ ...exemption, active: true }] });
    await startAll(trio(ns));

    const until = new Date(Date.now() + 1500).toISOString();
    await patch(gate, { spec: { exempt: { namespaces: [{ ...exemption, until }] } } });
    const expired = { namespaces: 1, exempt: "", exemptions: [{ active: false }] };
    await eventually(async () => expect((await get(gate)).status).toMatchObject(expired));
    await waitFor(async () => isHeld((await tryApply(pod(ns, "new"), { dryRun: true })).body));
    await edit(gate, { exempt: null });
    await secondAfter(until);
    await expectNoOutage(ns);
  });

  test.concurrent.each(["hold", "reject"])("%s spares the workload that provides the need", async (mode) => {
    const ns = unique("test");
    const gate = await enforce(policy({ needs: [`service/db -n ${ns}`], mode }));
    await namespace({ name: ns, labels: labelsFor(gate) });
    await apply(service(ns, "db"));
    const other = await tryApply(pod(ns, "web"));
    expect(mode === "hold" ? isHeld(other.body) : other.code === 403).toBe(true);
    await untilPods(await apply(statefulSet(ns, "db")), isReady);
    await untilPods(await waitFor(() => apply(pod(ns, "web"))), isReady);
  });

  test.concurrent("scope: pod checks replacements too", async () => {
    const gate = policy({ needs, scope: "pod" });
    const web = await apply(deployment(await namespaceUnder(gate), "web"));
    const [running] = await untilPods(web, isReady);
    await enforce(gate);
    await remove(running);
    await heldBy(gate, web);
  });
});

describe("held pods follow their policy at once", () => {
  test.concurrent.each([
    ["its needs are edited", (gate) => patch(gate, { spec: { needs: ["serviceaccount/default"] } })],
    ["its mode becomes warn", (gate) => patch(gate, { spec: { mode: "warn" } })],
    ["its kinds leave them out", (gate) => patch(gate, { spec: { kinds: ["Job"] } })],
    ["it exempts them", (gate, name) => patch(gate, { spec: { exempt: { namespaces: [{ name }] } } })],
    ["it gives up", (gate) => patch(gate, { spec: { timeout: "1s", onTimeout: "release" } })],
    ["it is deleted", (gate) => remove(gate)],
  ])("when %s", async (_name, change) => {
    const gate = await enforce(policy({ needs }));
    const ns = await namespaceUnder(gate);
    const web = await apply(deployment(ns, "web"));
    const [held] = await heldBy(gate, web);
    await change(gate, ns);
    expect(await untilPods(web, isReady)).toMatchObject([{ metadata: { uid: held.metadata.uid } }]);
  });

  test.concurrent("a revision that an exemption freed has started, so its pods are replaced afterwards", async () => {
    const gate = await enforce(policy({ needs }));
    const ns = await namespaceUnder(gate);
    const web = await apply(deployment(ns, "web"));
    await heldBy(gate, web);
    await edit(gate, { exempt: { namespaces: [{ name: ns }] } });
    await untilPods(web, isReady);
    await edit(gate, { exempt: null });
    await waitFor(async () => isHeld((await tryCreate(pod(ns, "probe"), { dryRun: true })).body));
    await untilPods(await patch(web, { spec: { replicas: 2 } }), isReady, 2);
  });

  test.concurrent("when its NeedSet is edited", async () => {
    const set = await apply(needSet(needs));
    const gate = await enforce(policy({ needs: [`needset/${set.metadata.name}`] }));
    const web = await apply(deployment(await namespaceUnder(gate), "web"));
    await heldBy(gate, web);
    const listed = [{ need: needs[0], source: `policy/${gate.metadata.name}` }];
    await eventually(async () => expect((await statusOf(web)).needs).toMatchObject(listed));
    await patch(set, { spec: { needs: ["serviceaccount/default"] } });
    await untilPods(web, isReady);
  });
});

describe("applying", () => {
  test.concurrent.each([
    [{ needs: ["service/db --fro create"] }, /did you mean --for/],
    [{ needs: ["secret/key"] }, /set the chart value secrets.enabled/],
    [{ needs: ["clusterrole/view"] }, /resources: \["clusterroles"\].* to the chart value rbac.extraRules/],
    [{ needs, kinds: ["Deploymnet"] }, /"Deploymnet" is not one of Pod, Deployment/],
    [{ needs, timeout: "10" }, /write a number and a unit/],
    [{ needs, objectSelector: { matchLabels: { "a b": "c" } } }, /spec.objectSelector: "a b"/],
  ])("the policy %j is refused with the fix", async (spec, fix) => {
    expect(await tryApply(policy(spec))).toMatchObject({ code: 403, message: expect.stringMatching(fix) });
  });

  test.concurrent("a NeedSet is checked in the same way, on update too", async () => {
    const set = await apply(needSet(needs));
    expect((await tryPatch(set, { spec: { needs: ["needset/other"] } })).message).toContain("do not nest");
    expect((await tryPatch(set, { spec: { needs: ["clusterroles"] } })).message).toContain("rbac.extraRules");
  });

  test.concurrent("a right to get is not enough, since caches list", async () => {
    const group = `${unique("rights")}.example.com`;
    const rbac = (kind) => ref("rbac.authorization.k8s.io/v1", kind, undefined, group);
    const grant = (verbs) =>
      apply({ ...rbac("ClusterRole"), rules: [{ apiGroups: [group], resources: ["*"], verbs }] });
    await apply(crd(group, "Widget"));
    await grant(["get"]);
    const subjects = [{ kind: "ServiceAccount", name: RELEASE, namespace: RELEASE }];
    await create({ ...rbac("ClusterRoleBinding"), roleRef: { kind: "ClusterRole", name: group }, subjects });
    const gate = policy({ needs: [`widgets.${group}/one`] });
    await eventually(async () => expect((await tryApply(gate, { dryRun: true })).message).toContain("extraRules"));
    await grant(["get", "list"]);
    await waitFor(() => apply(gate));
  });

  test.concurrent("what may yet come is a warning", async () => {
    const { code, warnings } = await tryApply(policy({ needs: ["gizmo/one", "needset/later"] }), { dryRun: true });
    expect(code).toBe(201);
    expect(warnings).toEqual([expect.stringContaining("not served"), expect.stringContaining("no such NeedSet yet")]);
  });

  test.concurrent("the status and the columns say where it is enforced, and what it waits for", async () => {
    const platform = await namespace();
    const shared = `configmap/open -n ${platform}`;
    const gate = policy({ needs: [shared, "configmap/local"] });
    const covered = (await Promise.all([namespaceUnder(gate), namespaceUnder(gate)])).sort();
    const { status } = await enforce(gate);
    expect(status).toMatchObject({ covered, needs: [{ need: shared, state: "missing", reason: "not found" }] });
    const { stdout } = await kubectl(`get needspolicy ${gate.metadata.name}`);
    expect(stdout).toMatch(/^NAME +MODE +READY +NAMESPACES +WAITING FOR +EXEMPT +AGE\n/);
    expect(stdout).toMatch(new RegExp(` hold +True +2 +${shared} `));
    await apply(configMap(platform, "open"));
    await eventually(async () => expect((await enforced(gate)).status.waitingFor).toBe(""));
  });

  test.concurrent.each([
    ["needspolicy.spec.objectSelector", "convenience and not a boundary"],
    ["needspolicy.spec.exempt.namespaces.until", "When the exception ends by itself"],
    ["needset.spec.needs", "NeedSets do not nest"],
  ])("kubectl explain %s", async (field, words) => {
    expect((await kubectl(`explain ${field}`)).stdout.replace(/\s+/g, " ")).toContain(words);
  });
});

describe("modes", () => {
  test.concurrent("one refusal lists every source, with each policy's name and message", async () => {
    const name = unique("policy");
    const gates = await Promise.all([
      enforce(policy({ needs: ["configmap/a"], mode: "reject", message: "Ask team A." }, `${name}-a`)),
      enforce(policy({ needs: ["configmap/b", "serviceaccount/default"], message: "Ask team B." }, `${name}-b`)),
    ]);
    const { code, message } = await tryApply(
      deployment(await namespaceUnder(...gates), "web", { needs: "service/db" }),
    );
    expect(code).toBe(403);
    expect(message.split("denied the request: ")[1].split("\n")).toEqual([
      "deployment/web has unmet needs:",
      "  - service/db: missing (not found)",
      `  - configmap/a: missing (not found) [policy/${name}-a]`,
      `  - configmap/b: missing (not found) [policy/${name}-b]`,
      `policy/${name}-a: Ask team A.`,
      `policy/${name}-b: Ask team B.`,
    ]);
  });

  test.concurrent("reject lets exempt users and groups through, with the pods of their workloads", async () => {
    const gate = policy({ needs, mode: "reject" });
    const ns = await namespaceUnder(gate);
    const [named, other] = await Promise.all([tenant(ns), tenant(ns)]);
    await enforce({ ...gate, spec: { ...gate.spec, exempt: { users: [named.user], groups: ['on "call"'] } } });
    expect((await other.tryApply(deployment(ns, "web"))).code).toBe(403);
    await untilPods(await named.apply(deployment(ns, "web")), isReady);
    await untilPods(await as(other.user, ['on "call"']).apply(pod(ns, "bare")), isReady);
  });

  test.concurrent("warn admits, and names the policy", async () => {
    const gate = await enforce(policy({ needs, mode: "warn" }));
    const { body, warnings } = await tryApply(deployment(await namespaceUnder(gate), "web"));
    expect(warnings).toEqual([
      `deployment/web needs configmap/open: missing (not found) [policy/${gate.metadata.name}]`,
    ]);
    await untilPods(body, isReady);
  });

  test.concurrent("updateMode refuses a new template, while creates are held", async () => {
    const gate = await enforce(policy({ needs, updateMode: "reject" }));
    const ns = await namespaceUnder(gate);
    await heldBy(gate, await apply(deployment(ns, "web")));
    expect((await tryApply(deployment(ns, "web", { image: "app:2" }))).code).toBe(403);
    expect((await tryApply(deployment(ns, "web", { replicas: 2 }))).code).toBe(200);
  });
});
