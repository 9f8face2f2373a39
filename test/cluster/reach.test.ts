import { eventsOn, untilEvent, untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";
import { customResource, ownedPod } from "./support/operators.ts";
import { API, enforce, namespaceUnder, policy } from "./support/policies.ts";

const { apply, deployment, eventually, isHeld, isReady, job, kubectl, kubeneeds, list } = cluster;
const { metrics, namespace, pod, ref, remove, service, statefulSet, tenant, tryCreate, unique } = cluster;
const { untilPods, waitFor } = cluster;

const statusesIn = (ns) => list(ref(API, "NeedsStatus", ns));

test.concurrent("an operator's pods have one status, one line in why and one release", async () => {
  const ns = await namespace();
  const [{ owner, title }, user] = await Promise.all([customResource(ns, "Shard"), tenant(ns)]);
  const options = { needs: "configmap/license", labels: { role: "db" } };
  const pods = ["db-1", "db-2"].map((name) => ownedPod(owner, name, options));
  const [, web] = await Promise.all([
    apply(...pods, service(ns, "db", { selector: { role: "db" } })),
    apply(deployment(ns, "web", { needs: "service/db" })),
  ]);
  await untilStatus(web, { rootCause: "configmap/license: missing (not found)", rootCauseVia: ["service/db"] });
  const [, status, ...more] = await statusesIn(ns);
  expect(more).toEqual([]);
  expect(status).toMatchObject({ spec: { workload: title }, status: { heldPods: 2, waitingFor: "configmap/license" } });
  const { apiVersion, kind, metadata } = owner;
  expect(status.metadata.ownerReferences).toEqual([{ apiVersion, kind, name: "db", uid: metadata.uid }]);
  expect((await untilEvent(owner, "NeedsUnmet")).involvedObject).toMatchObject({ apiVersion, kind });

  // The tenant may not read the resource either.
  for (const target of ["shard/db", "deploy/web", ""]) {
    const { stdout, code } = await user.kubeneeds(`why -n ${ns} ${target}`.trim());
    expect([code, stdout]).toEqual([1, expect.stringContaining(title)]);
    expect(stdout).toContain("configmap/license");
    expect(stdout).not.toContain("pod/db-");
  }
  expect((await user.kubeneeds(`release shard/db -n ${ns}`)).stdout).toContain("released 2 of 2 held pods");
  await untilPods(web, isReady);
  await eventually(async () => expect(await statusesIn(ns)).toHaveLength(1));
  expect((await kubeneeds(`release shard/db -n ${ns}`)).stdout).toContain("no pod is held");
  // Its siblings' start frees no new pod.
  expect(isHeld(await apply(ownedPod(owner, "db-3", options)))).toBe(true);
});

test.concurrent("an owner with a built-in's kind, name or uid takes nothing from that workload", async () => {
  const ns = await namespace();
  const [{ owner, title }, real] = await Promise.all([
    customResource(ns, "StatefulSet"),
    apply(statefulSet(ns, "db", { needs: "configmap/a" }), deployment(ns, "web", { needs: "configmap/d" })),
  ]);
  const forged = { ...owner, apiVersion: "unserved.example.com/v1", metadata: real.metadata };
  await apply(ownedPod(owner, "one", { needs: "configmap/b" }), ownedPod(forged, "two", { needs: "configmap/c" }));
  await eventually(async () => {
    const rows = (await statusesIn(ns)).map(({ spec, status }) => [spec.workload, status.waitingFor, status.heldPods]);
    expect(rows).toEqual([
      ["deployment/web", "configmap/d", 1],
      ["statefulset/db", "configmap/a", 1],
      [title, "configmap/b", 1],
      ["statefulset.unserved.example.com/web", "configmap/c", 1],
    ]);
  });
  expect((await kubeneeds(`release deploy/web -n ${ns} --dry-run`)).stdout).toContain("would release 1 of 1");
  expect((await kubeneeds(`release sts/db -n ${ns} --dry-run`)).stdout).toMatch(/^pod\/db-0 .*\nwould release 1 of 1/);
  expect((await kubeneeds(`release ${title} -n ${ns} --dry-run`)).stdout).toMatch(/^pod\/one .*\nwould release 1 of 1/);
});

test.concurrent("the status and an Event carry the root cause, which stops at another namespace", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  await apply(job(ns, "migrate", { state: "failed" }), service(ns, "db"), service(ns, "api"));
  const [web, idle, guest] = await Promise.all([
    apply(deployment(ns, "web", { needs: "service/api" })),
    apply(deployment(ns, "idle", { needs: "service/api", replicas: 0 })),
    apply(deployment(other, "guest", { needs: `service/api -n ${ns}` })),
    apply(deployment(ns, "api", { needs: "service/db" }), statefulSet(ns, "db", { needs: "job/migrate" })),
  ]);
  const rootCause = expect.stringMatching(/^job\/migrate: failed/);
  await untilStatus(web, { rootCause, rootCauseVia: ["service/api", "service/db"] });
  expect((await untilEvent(web, "RootCause")).message).toMatch(/job\/migrate: failed.*service\/api -> service\/db$/);
  expect((await kubectl(`get needs deployment-web -n ${ns} -o wide`)).stdout).toMatch(/ROOT CAUSE.*\n.*job\/migrate/);
  expect((await untilStatus(idle, { state: "waiting" })).status.rootCause).toBeUndefined();
  const seen = await untilStatus(guest, { rootCause: expect.stringMatching(/^service\/api -n \S+: waiting/) });
  expect(JSON.stringify([seen, await eventsOn(guest)])).not.toMatch(/migrate|service\/db/);

  await remove(job(ns, "migrate"));
  await untilStatus(web, { rootCause: "job/migrate: missing (not found)" });
  await apply(job(ns, "migrate", { state: "succeeded" }));
  expect((await untilStatus(web, { state: "ready", heldPods: 0 })).status.rootCause).toBeUndefined();
});

test.concurrent.each(["service/db", "deployment/db"])("the root cause behind %s is its pod's reason", async (needs) => {
  const ns = await namespace();
  await apply(deployment(ns, "db", { podSpec: { nodeSelector: { disk: "none" } } }));
  await apply(service(ns, "db"));
  const web = await apply(deployment(ns, "web", { needs }));
  const rootCause = expect.stringMatching(/^pod\/db-\S+: waiting \(not scheduled/);
  await untilStatus(web, { rootCause, rootCauseVia: [needs] });
});

test.concurrent("the status goes on to an absent StorageClass, ConfigMap or claim, and to a quota", async () => {
  const [ns, full, storageClassName] = [await namespace(), await namespace(), unique("class")];
  const spec = { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const mounting = (volume) => ({ state: "pending", podSpec: { volumes: [{ name: "data", ...volume }] } });
  const quota = await apply({ ...ref("v1", "ResourceQuota", full, "none"), spec: { hard: { "requests.cpu": "0" } } });
  await waitFor(async () => (await cluster.get(quota)).status.used);
  const asking = (cpu) => ({ containers: [{ name: "app", image: "app:1", resources: { requests: { cpu } } }] });
  await apply(
    { ...ref("v1", "PersistentVolumeClaim", ns, "data"), spec },
    service(ns, "db"),
    statefulSet(ns, "db", mounting({ persistentVolumeClaim: { claimName: "data" } })),
    pod(ns, "mail", mounting({ configMap: { name: "templates" } })),
    pod(ns, "typo", mounting({ persistentVolumeClaim: { claimName: "pvc/data" } })),
    deployment(full, "big", { podSpec: asking("1") }),
  );
  const absent = `storageclass/${storageClassName}: missing (not found, so persistentvolumeclaim/data cannot be bound)`;
  const cases = [
    [ns, absent, "service/db", "pod/db-0", "persistentvolumeclaim/data"],
    [ns, absent, "pvc/data"],
    [ns, "configmap/templates: missing (not found)", "pod/mail"],
    [ns, "persistentvolumeclaim/pvc/data: missing (not found)", "pod/typo"],
    [full, "resourcequota/none: waiting (exhausted: requests.cpu 0 of 0 used)", "deployment/big"],
  ];
  const [web] = await Promise.all(
    cases.map(async ([home, rootCause, ...rootCauseVia], at) => {
      const held = await apply(deployment(home, `web-${at}`, { needs: rootCauseVia[0], podSpec: asking("0") }));
      await untilStatus(held, { rootCause, rootCauseVia });
      return held;
    }),
  );
  await eventually(async () => expect(JSON.stringify(await eventsOn(web))).toContain(absent));
});

test.concurrent("a workload whose pods are refused has a root cause, and is counted", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/a", mode: "reject-pods" }));
  await untilStatus(web, { newPods: "refused", rootCause: "configmap/a: missing (not found)" });
  await eventually(async () =>
    expect((await metrics()).sum("kubeneeds_workloads", { state: "refused" })).toBeGreaterThan(0),
  );
});

test.concurrent("warn leaves an Event for an annotation and for a policy, and none for a dry run", async () => {
  const warning = policy({ mode: "warn", kinds: ["StatefulSet"], needs: ["configmap/b"] });
  const [ns] = await Promise.all([namespaceUnder(warning), enforce(warning)]);
  const warned = { needs: "configmap/a", mode: "warn" };
  await waitFor(async () => (await tryCreate(statefulSet(ns, "dry"), { dryRun: true })).warnings.length > 0);
  await tryCreate(deployment(ns, "dry", warned), { dryRun: true });
  const [web, db] = [await apply(deployment(ns, "web", warned)), await apply(statefulSet(ns, "db"))];
  expect((await untilEvent(web, "NeedsWarned")).message).toBe(
    "Mode warn let deployment/web through without configmap/a: missing (not found)",
  );
  expect((await untilEvent(db, "NeedsWarned")).message).toContain(`[policy/${warning.metadata.name}]`);
  const { stdout } = await kubectl(`get events -n ${ns} --field-selector reason=NeedsWarned -o name`);
  expect(stdout.match(/(?<=event\/)\w+/g)?.sort()).toEqual(["db", "web"]);
});
