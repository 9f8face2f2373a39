import { stringify } from "yaml";
import {
  api,
  apply,
  as,
  configMap,
  cronJob,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  job,
  kubeneeds,
  list,
  namespace,
  pod,
  ref,
  RELEASE,
  remove,
  service,
  setState,
  statefulSet,
  tenant,
  untilPods,
} from "./support/index.ts";
import { enforce, labelsFor, namespaceUnder, needSet, policy, replacePods, statusOf } from "./support/policies.ts";

const file = (...objects) => ({ input: objects.map((each) => stringify(each)).join("---\n") });

async function audit(objects, args = "", run = kubeneeds) {
  const { code, stdout, stderr } = await run(
    `audit -o json ${objects ? "-f -" : ""} ${args}`,
    objects && file(...objects),
  );
  const rows = JSON.parse(stdout || "[]").map(({ namespace, workload, state, lacks }) => [
    namespace,
    workload,
    state,
    ...lacks.map(({ need }) => need),
  ]);
  return { code, rows, stderr };
}

test.concurrent("the report is the same before and after the policy is applied", async () => {
  const set = needSet(["configmap/open"]);
  const gate = policy({ needs: [`needset/${set.metadata.name}`, "service/db"] });
  const name = gate.metadata.name;
  const [busy, empty, exempt] = await Promise.all(
    ["busy", "empty", "exempt"].map((what) => namespace({ name: `${name}-${what}`, labels: labelsFor(gate) })),
  );
  gate.spec.exempt = { namespaces: [{ name: exempt, until: "2999-01-01T00:00:00+01:00", reason: "moving" }] };
  await apply(configMap(busy, "open"), service(busy, "db"), statefulSet(busy, "db", { state: "unready" }));
  await apply(cronJob(busy, "nightly"), pod(busy, "bare"), deployment(await namespace(), "unselected"));
  await untilPods(await apply(deployment(busy, "web")), isReady);
  await apply(job(busy, "done"));
  await waitFor(async () => (await kubeneeds(`check job/done -n ${busy}`)).code === 0);

  const preview = await kubeneeds("audit -f -", file(gate, set));
  expect(preview).toMatchObject({ code: 1, stderr: "" });
  expect(preview.stdout.replace(/ {2,}/g, " | ").split("\n")).toEqual([
    `policy/${name} (mode hold, scope revision)`,
    "NAMESPACE | WORKLOAD | LACKS",
    `${busy} | cronjob/nightly | service/db: waiting (no ready endpoint)`,
    `${busy} | deployment/web | service/db: waiting (no ready endpoint)`,
    `${busy} | pod/bare | service/db: waiting (no ready endpoint)`,
    `${busy} | statefulset/db | nothing`,
    `${empty} | (none yet) | configmap/open: missing (not found)`,
    " | service/db: missing (not found)",
    `${exempt} | (none yet) | exempt until 2999-01-01T00:00:00+01:00 (moving); otherwise:`,
    " | configmap/open: missing (not found)",
    " | service/db: missing (not found)",
    "Unmet needs in 2 of 2 namespaces, for 3 of 4 workloads; 1 namespace exempt",
    "",
  ]);
  await apply(set);
  await enforce(gate);
  expect(await kubeneeds(`audit policy/${name}`)).toEqual(preview);

  await setState(statefulSet(busy, "db"), "running");
  await eventually(async () => expect(await audit(undefined, `${name} -n ${busy}`)).toMatchObject({ code: 0 }));
  // A file with only a NeedSet previews that edit for the policies in the cluster.
  const edited = await audit([{ ...set, spec: { needs: ["configmap/more"] } }], `${name} -n ${busy}`);
  expect(edited.rows[0]).toEqual([busy, "cronjob/nightly", "missing", "configmap/more"]);
});

test.concurrent("a need that namespaces share is stated once", async () => {
  const shared = ["configmap/open -n default", "storageclass/absent"];
  const gate = policy({ needs: [...shared, "configmap/quota"] });
  const [stocked, bare] = [await namespaceUnder(gate), await namespaceUnder(gate)];
  await apply(configMap(stocked, "quota"), deployment(stocked, "web", { replicas: 0 }));
  const { stdout } = await kubeneeds("audit -f -", file(gate));
  expect(stdout.replace(/ {2,}/g, " | ").split("\n").slice(1, -2)).toEqual([
    ...shared.map((need) => `2 namespaces (1 workload) lack ${need}: missing (not found)`),
    "NAMESPACE | WORKLOAD | LACKS BESIDES",
    `${bare} | (none yet) | configmap/quota: missing (not found)`,
  ]);
  expect((await audit([gate])).rows).toContainEqual([stocked, "deployment/web", "missing", ...shared]);
});

test.concurrent("the gate's excluded namespaces are named, and are no finding", async () => {
  const term = { key: "kubernetes.io/metadata.name", operator: "In", values: ["default", "kube-system", RELEASE] };
  const gate = policy({ needs: ["configmap/open"], namespaceSelector: { matchExpressions: [term] } });
  expect(await audit([gate], "--exclude-namespace default")).toEqual({
    code: 0,
    rows: term.values.map((name) => [name, null, "excluded"]),
    stderr: "",
  });
});

test.concurrent("a Job that the gate remembers for a workload stays met", async () => {
  const gate = await enforce(policy({ needs: ["job/migrate"] }));
  const ns = await namespaceUnder(gate);
  const web = await apply(deployment(ns, "web"));
  await untilPods(web, isHeld);
  const migrate = await apply(job(ns, "migrate"));
  await untilPods(web, isReady);
  await eventually(async () => expect((await statusOf(web)).jobs).toBeDefined());
  await remove(migrate);
  await apply(deployment(ns, "later", { replicas: 0 }));
  expect((await audit([gate])).rows).toEqual([
    [ns, "deployment/later", "missing", "job/migrate"],
    [ns, "deployment/web", "ready"],
  ]);
});

test.concurrent("what cannot be checked exits 3, and bad usage 2", async () => {
  const gate = policy({ needs: ["configmap/open -n default"] });
  const ns = await namespaceUnder(gate);
  const [forbidden, nobody, unnamed] = await Promise.all([
    audit([gate], `-n ${ns}`, (await tenant(ns)).kubeneeds),
    audit([gate], "", as("nobody").kubeneeds),
    audit(undefined, "policy.yaml"),
  ]);
  expect(forbidden).toMatchObject({ code: 3, rows: [[ns, null, "unknown", gate.spec.needs[0]]] });
  expect(nobody).toMatchObject({ code: 3, stderr: expect.stringContaining("forbidden") });
  expect(unnamed).toMatchObject({ code: 2, stderr: expect.stringContaining("give a file with -f") });
});

test("a policy is previewed and rolled out across 200 namespaces", async () => {
  const platform = await namespace();
  const gate = policy({ needs: [`configmap/open -n ${platform}`, "configmap/quota"] });
  const names = Array.from({ length: 200 }, (_, index) => `${gate.metadata.name}-${1000 + index}`);
  const inBatches = async (some, work) => {
    for (let at = 0; at < some.length; at += 20) await Promise.all(some.slice(at, at + 20).map(work));
  };
  // These are left behind, empty: deleting them would keep the control plane busy through the next files.
  await inBatches(names, (name) => api.post("/api/v1/namespaces", { metadata: { name, labels: labelsFor(gate) } }));
  await inBatches(names, (name) => waitFor(() => get(ref("v1", "ServiceAccount", name, "default"))));
  const [late, ...stocked] = names;
  await inBatches(stocked, (name) => apply(configMap(name, "quota")));
  const old = await apply(deployment(late, "old"));
  await untilPods(old, isReady);

  expect((await audit([gate])).rows).toEqual([
    [late, "deployment/old", "missing", ...gate.spec.needs],
    ...stocked.map((name) => [name, null, "missing", gate.spec.needs[0]]),
  ]);
  expect((await enforce(gate)).status.namespaces).toBe(200);
  await inBatches(names, (name) => apply(pod(name, "web", { labels: labelsFor(gate), state: "pending" })));
  const held = async () =>
    (await list(ref("v1", "Pod"), `${gate.metadata.name},kubeneeds.io/held`)).map(({ metadata }) => metadata.namespace);
  expect(await held()).toEqual(names);
  await apply(configMap(platform, "open"));
  await eventually(async () => expect(await held()).toEqual([late]));
  await replacePods(old);
});
