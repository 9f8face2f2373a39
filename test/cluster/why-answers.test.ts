import { holdingPolicy, needSet, untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";

const { apply, configMap, deployment, eventually, isHeld, isReady, job, kubeneeds, namespace, patch } = cluster;
const { pod, ref, service, statefulSet, tenant, unique, untilPods } = cluster;

const json = async (args, run = kubeneeds) => JSON.parse((await run(`${args} -o json`)).stdout);
const causesIn = ({ nodes, rootCauses }) => rootCauses.map(({ id, heldPods }) => [nodes[id].title, heldPods]);

async function hold(ns, needs, replicas = 1) {
  const held = Object.entries(needs).map(async ([name, each]) =>
    untilPods(await apply(deployment(ns, name, { needs: each, replicas })), isHeld, replicas),
  );
  await Promise.all(held);
}

test.concurrent(
  "a broken object is one root cause: as a need, by a mount, by another test or by a selector",
  async () => {
    const ns = await namespace();
    const volumes = [{ name: "conf", configMap: { name: "settings" } }];
    const spec = { storageClassName: "", accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
    const claim = { ...ref("v1", "PersistentVolumeClaim", ns, "data"), spec };
    const db = await apply(
      { ...claim, metadata: { ...claim.metadata, labels: { role: "data" } } },
      job(ns, "migrate", { state: "failed" }),
      service(ns, "db"),
      deployment(ns, "db", { state: "pending", podSpec: { volumes } }),
    );
    await Promise.all([
      hold(ns, {
        a: "cm/settings",
        b: "service/db",
        c: "configmap/settings --for jsonpath={.data.x}=1",
        d: "deploy/db",
      }),
      hold(ns, { e: "job/migrate", f: "jobs -l app=migrate", g: "jobs.batch/migrate --for condition=Complete" }),
      hold(ns, { h: "pvc/data", i: "pvc -l role=data" }),
      hold(ns, { small: "configmap/other" }),
      untilPods(db, ({ spec }) => spec.nodeName),
    ]);
    await eventually(async () =>
      expect(causesIn(await json(`why -n ${ns}`))).toEqual([
        ["configmap/settings", 4],
        ["job/migrate", 3],
        ["persistentvolumeclaim/data", 2],
        ["configmap/other", 1],
      ]),
    );
  },
);

test.concurrent("a need shows all its sources", async () => {
  const ns = await namespace();
  const set = `needset/${(await needSet(["configmap/a"])).metadata.name}`;
  const source = `policy/${(await holdingPolicy(ns, { needs: [set] })).metadata.name}`;
  await hold(ns, { web: "configmap/a" });
  const { stdout } = await kubeneeds(`why deploy/web -n ${ns}`);
  expect(stdout).toContain(`configmap/a: missing (not found) [annotation; ${source}, ${set}]`);
  expect((await json(`why -n ${ns}`)).nodes[0].causes).toEqual([
    { id: 1, source: "annotation", sources: [{ source: "annotation" }, { source, via: set }] },
  ]);
});

test.concurrent("a refusal has an age", async () => {
  const ns = await namespace();
  await apply(deployment(ns, "web", { needs: "configmap/a", mode: "reject-pods" }));
  await eventually(async () => expect((await kubeneeds(`why -n ${ns}`)).stdout).toMatch(/web +refused for \d+s/));
  expect(Date.parse((await json(`why -n ${ns}`)).nodes[0].refusedSince)).toBeLessThanOrEqual(Date.now());
});

test.concurrent.each(["why", "why service/db", "why service/db --dependents", "timeline"])(
  "%s in a namespace that does not exist is an error",
  async (args) => {
    const stderr = 'error: there is no namespace "nowhere"\n';
    expect(await kubeneeds(`${args} -n nowhere`)).toMatchObject({ code: 2, stdout: "", stderr });
  },
);

test.concurrent("a command is offered only to someone who may run it", async () => {
  const ns = await namespace();
  const podSpec = { containers: [{ name: "app", image: "app:1", resources: { requests: { cpu: "1" } } }] };
  const quota = await apply({ ...ref("v1", "ResourceQuota", ns, "none"), spec: { hard: { "requests.cpu": "0" } } });
  await cluster.waitFor(async () => (await cluster.get(quota)).status.used);
  const [user] = await Promise.all([tenant(ns), apply(deployment(ns, "big", { podSpec }))]);
  const offered = async (run) => /try: (.*) -n/.exec((await run(`why deploy/big -n ${ns}`)).stdout)?.[1];
  await eventually(async () => expect(await offered(kubeneeds)).toBe("kubectl edit resourcequota/none"));
  expect(await offered(user.kubeneeds)).toBe("kubectl describe resourcequota/none");
});

test.concurrent("a misspelt name gets a hint, and one that is only absent does not", async () => {
  const ns = await namespace();
  await apply(service(ns, "postgres"));
  await hold(ns, { web: "service/postgress, service/redis" });
  expect((await kubeneeds(`why -n ${ns}`)).stdout.match(/did you mean.*/g)).toEqual(["did you mean service/postgres?"]);
});

test.concurrent("a need that only the held pod's own mount can meet is a cycle", async () => {
  const [ns, storageClassName] = [await namespace(), unique("late")];
  const late = { provisioner: "example.com/disk", volumeBindingMode: "WaitForFirstConsumer" };
  const spec = { storageClassName, accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const needs = "pvc/data --for jsonpath={.status.phase}=Bound";
  const db = await apply(
    { ...ref("storage.k8s.io/v1", "StorageClass", undefined, storageClassName), ...late },
    { ...ref("v1", "PersistentVolumeClaim", ns, "data"), spec },
    deployment(ns, "db", {
      needs,
      podSpec: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] },
    }),
  );
  const cycle = `deployment/db -> ${needs} -> deployment/db`;
  await untilStatus(db, { cycle });
  const { stdout } = await kubeneeds(`why -n ${ns}`);
  expect(stdout).toContain(`a cycle: ${cycle}\n  pvc/data is bound only when a pod that uses it is scheduled`);
});

test.concurrent("a cycle whose sides both run is shown, until a need no longer waits for pods", async () => {
  const ns = await namespace();
  const a = await apply(service(ns, "a"), service(ns, "b"), deployment(ns, "a"));
  await untilPods(await apply(deployment(ns, "b", { needs: "service/a" })), isReady);
  const declare = (needs) => patch(a, { metadata: { annotations: { "kubeneeds.io/needs": needs } } });
  await declare("service/b");
  const cycle = "A cycle: deployment/a -> service/b -> deployment/b -> service/a -> deployment/a\n";
  for (const target of ["deploy/a", ""])
    expect(await kubeneeds(`why -n ${ns} ${target}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(cycle),
    });
  for (const needs of ["service/b --for create", "deployment/b --for create"]) {
    await declare(needs);
    expect((await json(`why -n ${ns}`)).cyclesOnRestart).toEqual([]);
  }
});

test.concurrent("--dependents lists what needs it, in the order in which to stop them", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  const user = await tenant(ns);
  await apply(service(ns, "db"), service(ns, "api"), statefulSet(ns, "db"), deployment(ns, "lone"));
  await apply({ ...configMap(ns, "flags"), metadata: { namespace: ns, name: "flags", labels: { role: "flags" } } });
  await untilPods(await apply(deployment(ns, "api", { needs: "svc/db, configmaps -l role=flags" })), isReady);
  await hold(ns, { web: "service/api, configmap/absent" });
  await untilPods(await apply(pod(other, "report", { needs: `statefulset/db -n ${ns}` })), isReady);

  const steps = async (target, run) =>
    (await json(`why ${target} -n ${ns} --dependents`, run)).dependents
      .map(({ step, name }) => `${step} ${name}`)
      .sort();
  expect(await steps("service/db")).toEqual(["1 web", "2 api"]);
  expect(await steps("sts/db")).toEqual(["1 report", "1 web", "2 api"]);
  expect(await steps("sts/db", user.kubeneeds)).toEqual(["1 web", "2 api"]);
  expect(await steps("configmap/flags")).toEqual(["1 web", "2 api"]);
  expect(await steps("configmap/absent")).toEqual(["1 web"]);
  expect(await steps("deploy/lone")).toEqual([]);

  const [text, dot, mermaid] = await Promise.all(
    ["", "-o dot", "-o mermaid"].map((format) => user.kubeneeds(`why service/db -n ${ns} --dependents ${format}`)),
  );
  expect(text).toMatchObject({ code: 0, stderr: expect.stringContaining(`only dependents in ${ns} are shown`) });
  expect(text.stdout).toMatch(/^STEP.*\n1 +deployment\/web +service\/api\n2 +deployment\/api +svc\/db\n/);
  for (const { stdout } of [dot, mermaid]) {
    expect(stdout.match(/ -+> /g)).toHaveLength(3);
    expect(stdout).not.toContain("absent");
  }
});
