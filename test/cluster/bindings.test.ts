// The five rules of what binds a pod, under the edits that people make during a hold.
import { statusRef, untilCondition, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  create,
  cronJob,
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
  remove,
  service,
  statefulSet,
  tenant,
  unique,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp, expectStillHeld, heldByOf, NEEDS, orphan, untilImages, untilReady } from "./support/life-cycle.ts";
import { edit, enforce, eventsIn, heldBy, namespaceUnder, policy, replacePods } from "./support/policies.ts";

const open = ["configmap/open"];
const sourceOf = ({ metadata }) => `policy/${metadata.name}`;

describe("all sources, together", () => {
  test.concurrent("a need that was met at admission and has gone since holds the pod", async () => {
    const gate = await enforce(policy({ needs: open }));
    const ns = await namespaceUnder(gate);
    const own = await apply(configMap(ns, "own"));
    const web = await apply(deployment(ns, "web", { needs: "configmap/own" }));
    const [held] = await heldBy(gate, web);
    await remove(own);
    await eventually(async () => expect(heldByOf(await get(held))).toBe(`annotation,${sourceOf(gate)}`));
    await apply(configMap(ns, "open"));
    await eventually(async () => expect(heldByOf(await get(held))).toBe("annotation"));
    await apply(configMap(ns, "own"));
    await untilReady(held);
  });

  test.concurrent("a policy that is copied under a new name and then deleted keeps its pods held", async () => {
    const old = await enforce(policy({ needs: open }));
    const ns = await namespaceUnder(old);
    const web = await apply(deployment(ns, "web"));
    const [held] = await heldBy(old, web);
    const copy = await apply({ ...policy({}), spec: old.spec });
    await remove(old);
    await eventually(async () => expect(heldByOf(await get(held))).toBe(sourceOf(copy)));
    await apply(configMap(ns, "open"));
    await untilReady(held);
  });

  test.concurrent("the guard covers a policy that arrives during a hold", async () => {
    const gate = policy({ needs: open });
    const ns = await namespaceUnder(gate);
    const [user, web] = await Promise.all([tenant(ns), apply(deployment(ns, "web", { needs: "configmap/own" }))]);
    const [held] = await untilPods(web, isHeld);
    const forged = { metadata: { annotations: { "kubeneeds.io/revision": "other" } } };
    expect((await user.tryPatch(held, forged)).code).toBe(403);
    await enforce(gate);
    await eventually(async () => expect(heldByOf(await get(held))).toContain(sourceOf(gate)));
    expect((await user.tryPatch(held, { spec: { schedulingGates: null } })).code).toBe(403);
  });
});

describe("a hold outlives its owner", () => {
  test.concurrent.each([
    ["an orphaned StatefulSet's", statefulSet, (made) => orphan(made)],
    ["an orphaned Deployment's", deployment, (made) => orphan(made)],
    ["an orphaned Job's", job, (made) => orphan(made)],
    ["a relabelled", deployment, (_, held) => patch(held, { metadata: { labels: { app: "other" } } })],
  ])("%s pod waits for its needs", async (_name, build, change) => {
    const ns = await namespace();
    const made = await apply(build(ns, "web", { needs: "configmap/go", state: "running" }));
    const [held] = await untilPods(made, isHeld);
    await change(made, held);
    if (!(await find(made)) && build !== deployment)
      await waitFor(async () => !(await get(held)).metadata.ownerReferences);
    await expectStillHeld(held);
    expect((await kubeneeds(`why pod/${held.metadata.name} -n ${ns}`)).stdout).toContain("configmap/go: missing");
    await apply(configMap(ns, "go"));
    await untilReady(held);
  });

  test.concurrent("it follows the declaration as it last stood, and the Jobs that its owner remembered", async () => {
    const ns = await namespace();
    const db = await apply(statefulSet(ns, "db", { needs: "job/migrate, configmap/tpyo" }));
    const [held] = await untilPods(db, isHeld);
    await apply(job(ns, "migrate", { spec: { ttlSecondsAfterFinished: 0 } }));
    await patch(db, { metadata: { annotations: { [NEEDS]: "job/migrate, configmap/go" } } });
    await untilCondition(held, { message: "configmap/go: missing (not found)" });
    await waitFor(async () => !(await find(job(ns, "migrate"))) && (await get(statusRef(db))).status.jobs);
    await orphan(db);
    await expectStillHeld(held);
    await apply(configMap(ns, "go"));
    await untilReady(held);
  });

  test.concurrent("a pod that is restored before its owner is held, and then follows that owner", async () => {
    const [from, ns] = await Promise.all([namespace(), namespace()]);
    const [{ metadata, spec }] = await untilPods(
      await apply(statefulSet(from, "db", { needs: "configmap/go" })),
      isHeld,
    );
    const { name, labels, annotations } = metadata;
    const restored = await create({ ...pod(ns, name), metadata: { namespace: ns, name, labels, annotations }, spec });
    await expectStillHeld(restored);
    await apply(statefulSet(ns, "db", { needs: "configmap/go" }));
    await waitFor(async () => (await get(restored)).metadata.ownerReferences);
    await expectStillHeld(restored);
    await apply(statefulSet(ns, "db", { needs: "serviceaccount/default" }));
    await untilReady(restored);
  });

  test.concurrent.each(["general", "legacy"])(
    "a copy by kubectl debug --profile %s goes with the original",
    async (profile) => {
      const ns = await namespace();
      const [held] = await untilPods(await apply(deployment(ns, "web", { needs: "configmap/go" })), isHeld);
      await untilCondition(held, { status: "False" });
      const debug = `debug ${held.metadata.name} -n ${ns} --copy-to copy --profile ${profile} --image tools`;
      expect(await kubectl(debug)).toMatchObject({ code: 0 });
      await expectStillHeld(pod(ns, "copy"));
      await apply(configMap(ns, "go"));
      await Promise.all([held, pod(ns, "copy")].map(untilReady));
    },
  );

  test.concurrent("a pod that arrives with our gate and nothing to wait for is freed", async () => {
    const podSpec = { schedulingGates: [{ name: NEEDS }] };
    await untilReady(await create(pod(await namespace(), "stray", { podSpec })));
  });
});

describe("old revisions keep their own terms", () => {
  test.concurrent("v1's replacements do not wait for v2's migration, and do wait for what both need", async () => {
    const ns = await namespace();
    const db = await apply(job(ns, "migrate-v1"), configMap(ns, "db"));
    const version = (v) =>
      deployment(ns, "api", { needs: `job/migrate-v${v}, configmap/db`, image: `api:${v}`, replicas: 2 });
    const api = await apply(version(1));
    const running = await untilPods(api, isReady, 2);
    await apply(job(ns, "migrate-v2", { state: "failed" }), version(2));
    await untilImages(api, "api:1 ready", "api:1 ready", "api:2 held");
    await remove(...running);
    const [first] = (await untilImages(api, "api:1 ready", "api:1 ready", "api:2 held")).filter(isReady);

    await remove(db);
    await untilStatus(api, { waitingFor: "job/migrate-v2, configmap/db" });
    await remove(first);
    await untilImages(api, "api:1 held", "api:1 ready", "api:2 held");
    await apply(configMap(ns, "db"));
    await untilImages(api, "api:1 ready", "api:1 ready", "api:2 held");
  });

  test.concurrent("so do a StatefulSet's pods below the partition", async () => {
    const ns = await namespace();
    await apply(configMap(ns, "v1"));
    const spec = { podManagementPolicy: "Parallel", updateStrategy: { rollingUpdate: { partition: 1 } } };
    const annotations = { "kubeneeds.io/update-mode": "stop-first" };
    const version = (v) =>
      statefulSet(ns, "db", { needs: `configmap/v${v}`, image: `db:${v}`, replicas: 2, spec, annotations });
    const db = await apply(version(1));
    await untilPods(db, isReady, 2);
    await apply(version(2));
    const [old] = (await untilImages(db, "db:1 ready", "db:2 held")).filter(isReady);
    await remove(old);
    await untilImages(db, "db:1 ready", "db:2 held");
  });
});

describe("started rests on evidence", () => {
  test.concurrent("widening a reject-pods policy starts nothing that it was refusing", async () => {
    const gate = await enforce(policy({ needs: open, mode: "reject-pods" }));
    const ns = await namespaceUnder(gate);
    const web = await apply(deployment(ns, "web"));
    await eventually(async () => expect(await eventsIn(ns)).toContain("FailedCreate"));
    const matchExpressions = [{ key: "kubernetes.io/metadata.name", operator: "In", values: [ns, unique("other")] }];
    await edit(gate, { namespaceSelector: { matchLabels: null, matchExpressions } });
    const [set] = await list(ref("apps/v1", "ReplicaSet", ns));
    const refusals = async () =>
      (await list(ref("v1", "Event", ns)))
        .filter(({ reason }) => reason === "FailedCreate")
        .reduce((sum, { count }) => sum + count, 0);
    const before = await refusals();
    await patch(set, { metadata: { annotations: { retry: "1" } } });
    await waitFor(async () => (await podsOf(web)).length > 0 || (await refusals()) > before);
    expect(await podsOf(web)).toEqual([]);
  });

  test.concurrent.each([
    ["Deployment", deployment, 1],
    ["StatefulSet", statefulSet, 1],
    ["DaemonSet", daemonSet, 2],
  ])(
    "a running %s that is orphaned and applied again has started; one deleted with its pods has not",
    async (_kind, build, count) => {
      const gate = await enforce(policy({ needs: open }));
      const ns = await namespaceUnder(gate);
      await apply(configMap(ns, "open"));
      const first = await apply(build(ns, "web"));
      await untilPods(first, isReady, count);
      await untilStatus(first, { started: {} });
      await remove(configMap(ns, "open"));
      await orphan(first);
      const second = await apply(build(ns, "web"));
      await untilStatus(second, { started: {} });
      await replacePods(second, count);
      await eventually(async () =>
        expect(
          (await list(ref("kubeneeds.io/v1alpha1", "NeedsStatus", ns))).map(({ spec }) => spec.workloadUID),
        ).toEqual([second.metadata.uid]),
      );

      await remove(second);
      await untilPods(second, isReady, 0);
      await heldBy(gate, await apply(build(ns, "web")), count);
    },
  );

  test.concurrent("a revision whose pods name their node has started too", async () => {
    const gate = await enforce(policy({ needs: open }));
    const ns = await namespaceUnder(gate);
    await apply(configMap(ns, "open"));
    const [{ metadata }] = await list(ref("v1", "Node"));
    const web = await apply(deployment(ns, "web", { podSpec: { nodeName: metadata.name } }));
    await untilStatus(web, { started: {} });
    await remove(configMap(ns, "open"));
    await replacePods(web);
  });

  test.concurrent("a running pod that is given a held revision as its owner does not start it", async () => {
    const gate = policy({ needs: open });
    const ns = await namespaceUnder(gate);
    const running = await apply(pod(ns, "old"));
    await enforce(gate);
    const web = await apply(deployment(ns, "web", { replicas: 2 }));
    const [{ metadata }] = await heldBy(gate, web, 2);
    const { app, "pod-template-hash": hash } = metadata.labels;
    await patch(running, {
      metadata: { labels: { app, "pod-template-hash": hash }, ownerReferences: metadata.ownerReferences },
    });
    await untilImages(web, "app:1 held", "app:1 ready");
    await caughtUp(ns);
    await untilImages(web, "app:1 held", "app:1 ready");
  });
});

test.concurrent("labelling a held pod to match a Service that its policy needs does not free it", async () => {
  const gate = await enforce(policy({ needs: ["service/db"] }));
  const ns = await namespaceUnder(gate);
  await apply(service(ns, "db", { selector: { role: "db" } }));
  const [held] = await heldBy(gate, await apply(deployment(ns, "web")));
  await (await tenant(ns)).patch(held, { metadata: { labels: { role: "db" } } });
  await expectStillHeld(held);
});

describe("one answer", () => {
  test.concurrent.each([[undefined], [["ReplicaSet"]]])(
    "a refusal by a policy for kinds %j shows, and so does the backoff after it",
    async (kinds) => {
      const gate = await enforce(policy({ needs: open, mode: "reject-pods", kinds }));
      const ns = await namespaceUnder(gate);
      const web = await apply(deployment(ns, "web"));
      await untilStatus(web, { state: "missing", waitingFor: "configmap/open", needs: [{ source: sourceOf(gate) }] });
      const why = () => kubeneeds(`why deployment/web -n ${ns}`);
      expect(await why()).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/refused.*\n.*configmap\/open: missing/),
      });

      // Each failed try doubles the controller's backoff.
      const [set] = await list(ref("apps/v1", "ReplicaSet", ns));
      for (let retry = 0; retry < 12; retry++) await patch(set, { metadata: { annotations: { retry: `${retry}` } } });
      await apply({ ...ref("v1", "ResourceQuota", ns, "none"), spec: { hard: { pods: "0" } } }, configMap(ns, "open"));
      await untilStatus(web, {
        state: "waiting",
        newPods: "backoff",
        waitingFor: expect.stringContaining("backing off"),
      });
      expect((await why()).stdout).toContain("its controller is backing off");
      await remove(ref("v1", "ResourceQuota", ns, "none"));
      await waitFor(
        async () =>
          (await patch(set, { metadata: { annotations: { retry: unique("now") } } })) && (await podsOf(web)).length > 0,
      );
      await untilStatus(web, { state: "ready", waitingFor: "" });
    },
  );

  test.concurrent("a started revision that lacks a pod is not refused by a revision-scoped policy", async () => {
    const gate = await enforce(policy({ needs: open, mode: "reject-pods" }));
    const ns = await namespaceUnder(gate);
    await apply(configMap(ns, "open"));
    const web = await apply(deployment(ns, "web"));
    await untilStatus(web, { started: {} });
    await remove(configMap(ns, "open"));
    await apply({ ...ref("v1", "ResourceQuota", ns, "one"), spec: { hard: { pods: "1" } } });
    await patch(web, { spec: { replicas: 2 } });
    await eventually(async () => expect(await eventsIn(ns)).toMatch(/FailedCreate.*quota/));
    expect((await kubeneeds(`why deployment/web -n ${ns}`)).stdout).toContain("deployment/web: not held");
  });

  test.concurrent("a policy for Jobs remembers a Job with a TTL of 0 for a CronJob's pod", async () => {
    const gate = await enforce(policy({ needs: ["job/migrate"], kinds: ["Job"] }));
    const ns = await namespaceUnder(gate);
    const nightly = await apply(cronJob(ns, "nightly", { state: "running" }));
    await kubectl(`create job now --from cronjob/nightly -n ${ns}`);
    await heldBy(gate, nightly);
    await apply(job(ns, "migrate", { spec: { ttlSecondsAfterFinished: 0 } }));
    await waitFor(async () => !(await find(job(ns, "migrate"))));
    await untilPods(nightly, isReady);
    await untilStatus(nightly, { jobs: {} });
  });

  // Nothing would make a bare pod again, so after a full stop the replica would wait for itself.
  test.concurrent.each([
    ["Deployment", deployment, false],
    ["bare pod", pod, true],
  ])("a Service that also selects a starting %s is no cycle", async (_kind, build, cycleOnRestart) => {
    const ns = await namespace();
    const labels = { role: "db" };
    await apply(service(ns, "db", { selector: labels }));
    await untilPods(await apply(build(ns, "primary", { labels, state: "unready" })), ({ spec }) => spec.nodeName);
    const replica = await apply(deployment(ns, "replica", { labels, needs: "service/db" }));
    expect((await untilStatus(replica, { state: "waiting", heldPods: 1 })).status).not.toHaveProperty("cycle");
    const { stdout } = await kubeneeds(`why deployment/replica -n ${ns}`);
    expect(stdout).toContain("Root cause: pod/primary");
    expect(stdout.includes("It holds nothing now")).toBe(cycleOnRestart);
  });
});
