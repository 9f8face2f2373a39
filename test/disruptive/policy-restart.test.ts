// One stop and one start of the gate, the latter with other chart values.
import {
  api,
  apply,
  configMap,
  cronJob,
  daemonSet,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  job,
  namespace,
  patch,
  pod,
  ref,
  remove,
  sandbox,
  statefulSet,
  tenant,
  tryApply,
  tryPatch,
  unique,
  untilPods,
} from "../cluster/support/index.ts";
import {
  enforce,
  heldBy,
  labelsFor,
  namespaceUnder,
  needSet,
  policy,
  replacePods,
  statusOf,
} from "../cluster/support/policies.ts";

const needs = ["configmap/open"];
const hold = policy({ needs });
const reject = policy({ needs, mode: "reject" });
const narrow = policy({ needs, kinds: ["Job"], objectSelector: { matchLabels: { tier: "web" } } });
const lenient = [policy({ needs, mode: "warn" }), policy({ needs, mode: "reject", failurePolicy: "Ignore" })];
const doomed = policy({ needs });
const exempt = unique("exempt");
hold.spec.exempt = { namespaces: [{ name: exempt }] };

const running = (ns) => [deployment(ns, "web"), statefulSet(ns, "db"), daemonSet(ns, "agent")];
const podCount = ({ kind }) => (kind === "DaemonSet" ? 2 : 1);
const crdOf = (plural) =>
  ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", undefined, `${plural}.kubeneeds.io`);
const REVISION = "kubeneeds.io/schema-revision";
const [older, newer] = [crdOf("needsets"), crdOf("readinessrules")];

async function rewrite(definition, revision, description) {
  const { metadata, spec } = await get(definition);
  spec.versions[0].schema.openAPIV3Schema.description = description;
  await patch(definition, { metadata: { annotations: { [REVISION]: revision } }, spec });
  return metadata.annotations[REVISION];
}
const descriptionOf = ({ spec }) => spec.versions[0].schema.openAPIV3Schema.description;

let started, admitted, joining, waiting, shipped;

beforeAll(async () => {
  await Promise.all([hold, reject, narrow, doomed, ...lenient].map(enforce));
  [started, admitted, joining] = await Promise.all([namespaceUnder(hold), namespaceUnder(reject), namespace()]);
  await apply(configMap(started, "open"), configMap(admitted, "open"));
  const start = async (each) => untilPods(await apply(each), isReady, podCount(each));
  await Promise.all([started, admitted, joining].flatMap(running).map(start));
  [waiting] = await heldBy(doomed, await apply(deployment(await namespaceUnder(doomed), "web")));
  await remove(configMap(started, "open"), configMap(admitted, "open"));

  shipped = await Promise.all([get(older), get(newer)]);
  await rewrite(older, "0", "from an older release");
  await rewrite(newer, "999", "from a newer release");
  await sandbox.install(["replicas=0"]);
  await waitFor(async () => (await sandbox.gates()).length === 0);
});

afterAll(async () => {
  await rewrite(newer, shipped[1].metadata.annotations[REVISION], descriptionOf(shipped[1]));
  await sandbox.install();
});

// With no replica, whatever calls the gate under Fail is refused, so an admission shows that there was no such call.
describe("with the gate down", () => {
  const calls = async (object) => (await tryApply(object)).message.match(/failed calling webhook "(.*?)"/)?.[1];

  test.concurrent("what a policy selects is refused, by an entry that names it", async () => {
    expect(await calls(deployment(started, "new"))).toBe(`create.${hold.metadata.name}.policy.kubeneeds.io`);
    expect(await calls(deployment(started, "web", { image: "app:2" }))).toMatch(/^update\./);
    expect(await calls(pod(started, "bare"))).toMatch(/^pods\./);
    // Two of this policy's entries match, and the API server reports whichever fails first.
    const selected = job(await namespaceUnder(narrow), "run", { labels: { tier: "web" } });
    expect(await calls(selected)).toMatch(new RegExp(`^create(-templates)?\\.${narrow.metadata.name}\\.`));
  });

  test.concurrent("other namespaces, kinds and labels never call it, nor do exempt namespaces", async () => {
    const [other, ns] = await Promise.all([namespace(), namespaceUnder(narrow)]);
    await namespace({ name: exempt, labels: labelsFor(hold) });
    const labels = { tier: "web" };
    await apply(cronJob(other, "nightly"), pod(other, "bare"), job(ns, "run"), pod(ns, "bare", { labels }));
    for (const each of [deployment(ns, "web", { labels }), deployment(exempt, "web")])
      await untilPods(await apply(each), isReady);
  });

  test.concurrent.each(["hold", "reject"])("under %s, started revisions are replaced and scaled", async (mode) => {
    const workloads = running(mode === "hold" ? started : admitted);
    await apply(...workloads);
    await Promise.all(workloads.map((each) => replacePods(each, podCount(each))));
    for (const each of workloads.slice(0, 2)) await untilPods(await patch(each, { spec: { replicas: 2 } }), isReady, 2);
  });

  test.concurrent.each(lenient)("warn, and failurePolicy: Ignore, admit (mode $spec.mode)", async (object) => {
    const ns = await namespaceUnder(object);
    await untilPods(await apply(deployment(ns, "web")), isReady);
    await untilPods(await apply(pod(ns, "bare")), isReady);
  });

  test.concurrent("a tenant still cannot lift a hold, and a policy can be deleted though not edited", async () => {
    const user = await tenant(waiting.metadata.namespace);
    expect((await user.tryPatch(waiting, { spec: { schedulingGates: null } })).code).toBe(403);
    expect((await tryPatch(doomed, { spec: { mode: "warn" } })).code).toBe(500);
    expect(
      (await api.request("DELETE", `/apis/kubeneeds.io/v1alpha1/needspolicies/${doomed.metadata.name}`)).code,
    ).toBe(200);
  });
});

describe("back up, with strictNamespaces, small caps and short watches", () => {
  beforeAll(async () => {
    await patch(ref("v1", "Namespace", undefined, joining), { metadata: { labels: labelsFor(hold) } });
    await sandbox.install([
      "strictNamespaces=true",
      "limits.tenantWatches=10",
      "limits.tenantRecords=20",
      "watchSeconds=12",
    ]);
  });

  test.concurrent("every watch, the TLS Secret's too, lasts watchSeconds at most", async () => {
    const replicas = (await sandbox.gates()).map(({ pod }) => pod);
    const watches = await waitFor(async () => {
      const all = (await sandbox.gateRequests()).filter(({ verb, pod }) => verb === "watch" && replicas.includes(pod));
      return all.some(({ resource }) => resource === "secrets") && all;
    });
    expect(watches.filter(({ uri }) => !(Number(/timeoutSeconds=(\d+)/.exec(uri)?.[1]) <= 12))).toEqual([]);
  });

  const reasons = async (ns, text) => {
    const { message } = await tryApply(deployment(ns, "web", { needs: text, mode: "reject" }), { dryRun: true });
    return [...message.matchAll(/^ {2}- .*?: (\w+ \(.*\))$/gm)].map(([, reason]) => reason);
  };
  const shared = (value) => namespace({ annotations: { "kubeneeds.io/shared-with": value } });

  test.concurrent("the pods of a policy that was deleted meanwhile are released", async () => {
    await untilPods(deployment(waiting.metadata.namespace, "web"), isReady);
  });

  test.concurrent("the workloads of a namespace that was labelled meanwhile count as started", async () => {
    await Promise.all(running(joining).map((each) => replacePods(each, podCount(each))));
    await heldBy(hold, await apply(deployment(joining, "new")));
  });

  test.concurrent("an older CRD is brought up to date, and a newer one is left alone", async () => {
    const [updated, kept] = await Promise.all([get(older), get(newer)]);
    expect(updated.spec).toEqual(shipped[0].spec);
    expect(updated.metadata.annotations).toEqual(shipped[0].metadata.annotations);
    expect([kept.metadata.annotations[REVISION], descriptionOf(kept)]).toEqual(["999", "from a newer release"]);
  });

  test.concurrent("an unshared namespace answers alike for what is there, what is not, and no namespace", async () => {
    const [ns, other] = await Promise.all([namespace(), namespace()]);
    await apply(configMap(other, "there"));
    const seen = await reasons(ns, `cm/there -n ${other}\ncm/absent -n ${other} --optional\ncm/there -n nowhere`);
    const reason = `unknown (its namespace is not shared with this one; annotate Namespace X with kubeneeds.io/shared-with: ${ns})`;
    expect(seen.map((each) => each.replace(/Namespace \S+/, "Namespace X"))).toEqual([reason, reason, reason]);
  });

  test.concurrent("nor do its Jobs leave a trace in the status, until it is shared", async () => {
    const [ns, other] = await Promise.all([namespace(), namespace()]);
    const web = await apply(deployment(ns, "web", { needs: `job/migrate -n ${other}\njob/own` }));
    await untilPods(await apply(job(other, "migrate")), ({ status }) => status.phase === "Succeeded");
    await apply(job(ns, "own"));
    await eventually(async () => expect(Object.values((await statusOf(web)).jobs)).toMatchObject([{ namespace: ns }]));
    await untilPods(web, isHeld);
    await patch(ref("v1", "Namespace", undefined, other), {
      metadata: { annotations: { "kubeneeds.io/shared-with": ns } },
    });
    await untilPods(web, isReady);
  });

  test.concurrent("policies and NeedSets need no sharing", async () => {
    const need = `serviceaccount/default -n ${await namespace()}`;
    const set = await apply(needSet([need]));
    const ns = await namespaceUnder(await enforce(policy({ needs: [need] })));
    await untilPods(await apply(deployment(ns, "web", { needs: `needset/${set.metadata.name}` })), isReady);
  });

  test.concurrent("a tenant that names hundreds of things hits its own cap, and starves nobody", async () => {
    const gate = await enforce(policy({ needs: ["serviceaccount/open"] }));
    const [greedy, modest] = await Promise.all([namespaceUnder(gate), namespace()]);
    // Each --for makes a cache of its own, as each type does.
    const many = (batch) =>
      Array.from({ length: 60 }, (_, index) => `cm --for condition=C${batch}x${index}`).join("\n");
    for (const batch of [1, 2, 3, 4])
      await apply(deployment(greedy, `many-${batch}`, { needs: many(batch), replicas: 0 }));
    const capped = {
      state: "unknown",
      reason: expect.stringContaining("this namespace has reached its cap of 10 watches"),
    };
    await eventually(async () =>
      expect((await statusOf(deployment(greedy, "many-4"))).needs).toMatchObject(Array(60).fill(capped)),
    );
    const workloads = [deployment(greedy, "web"), deployment(modest, "web", { needs: "serviceaccount/open" })];
    await Promise.all(workloads.map(async (each) => untilPods(await apply(each), isHeld)));
    for (const ns of [greedy, modest]) await apply(ref("v1", "ServiceAccount", ns, "open"));
    await Promise.all(workloads.map((each) => untilPods(each, isReady)));
  });

  test.concurrent("naming many namespaces counts against the same cap", async () => {
    const [ns, ...others] = await Promise.all([namespace(), ...Array.from({ length: 12 }, () => shared("*"))]);
    const seen = await reasons(ns, others.map((other) => `serviceaccount/default -n ${other}`).join("\n"));
    expect(seen).toEqual(Array(2).fill(expect.stringContaining("its cap of 10 watches")));
  });

  test.concurrent(
    "the cap on records stops its own tenant only, and tells no stranger the size of a namespace",
    async () => {
      const [big, stranger] = await Promise.all([namespace(), namespace()]);
      const type = "networkpolicy";
      await Promise.all(
        Array.from({ length: 25 }, (_, index) =>
          apply({ ...ref("networking.k8s.io/v1", "NetworkPolicy", big, `n${index}`), spec: { podSelector: {} } }),
        ),
      );
      const web = await apply(deployment(big, "web", { needs: `${type}/n0`, replicas: 0 }));
      await eventually(async () => expect((await statusOf(web)).needs[0].reason).toContain("cap of 20 cached objects"));
      expect(await reasons(stranger, `${type}/n0 -n ${big}`)).toEqual([expect.stringContaining("not shared")]);
      const gate = await enforce(policy({ needs: [`${type}/n0 -n ${big}`] }));
      await untilPods(await apply(deployment(await namespaceUnder(gate), "web")), isReady);
    },
  );
});
