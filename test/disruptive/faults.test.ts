import { FAULTS, suffer, violations } from "../soak/faults/index.ts";
import { helm as runHelm, recovery, VALUES } from "../soak/faults/scene.ts";
import { Load } from "../soak/load.ts";
import { type Counts, summary } from "../soak/model.ts";
import { policyOf } from "../soak/shapes.ts";
import { attachSandbox } from "../sandbox/handle.ts";
import {
  CHART,
  clusterOf,
  configMap,
  deployment,
  eventually,
  waitFor,
  isHeld,
  isReady,
  pod,
  ref,
  RELEASE,
  workload,
  WORKLOAD_KINDS,
} from "../cluster/support/index.ts";

const cluster = clusterOf(attachSandbox(process.env.KUBENEEDS_SANDBOX!));
const { api, apply, create, get, helm, kubectl, kubeneeds, list, patch, remove, sandbox } = cluster;
const { tryApply, tryCreate, tryPatch, untilPods } = cluster;
const load = new Load(cluster, "quick");
const scene = { cluster, load };

function record(name: string, counts: Counts): Counts {
  process.stderr.write(`${name}: ${summary(counts)}\n`);
  return counts;
}

const configurations = async () =>
  (
    await Promise.all(
      ["Mutating", "Validating"].map((type) =>
        list(ref("admissionregistration.k8s.io/v1", `${type}WebhookConfiguration`), "app.kubernetes.io/name=kubeneeds"),
      ),
    )
  ).flat();

const copy = ref(
  "admissionregistration.k8s.io/v1",
  "MutatingWebhookConfiguration",
  undefined,
  `${RELEASE}-policies-upgrade`,
);

beforeAll(async () => {
  await sandbox.install(VALUES);
  await load.prepare();
});

afterAll(async () => {
  await sandbox.setFault();
  await cluster.cleanUp();
  // Helm keeps the last values unless it is given some, and the sandbox always gives its own.
  await sandbox.install();
});

describe("with the gate scaled to zero", () => {
  const needs = "configmap/present";
  const controllers = WORKLOAD_KINDS.filter((kind) => kind !== "Pod");
  const covered = (name: string) => ({ labels: { policy: name } });
  let ns: string;
  let elsewhere: string;

  /** How often the API server has tried to call the gate, by its own count. This includes calls that may fail open. */
  async function calls(): Promise<number> {
    const series =
      /^apiserver_admission_webhook_admission_duration_seconds_count\{name="[^"]*kubeneeds\.io".* (\S+)$/gm;
    return [...(await api.get("/metrics")).matchAll(series)].reduce((sum, [, count]) => sum + Number(count), 0);
  }

  async function withoutCalls(action: () => Promise<unknown>) {
    const before = await calls();
    await action();
    expect(before).toBeGreaterThan(0);
    expect(await calls()).toBe(before);
  }

  function expectUnreachable({ code, message }, entry = "") {
    expect([code, message]).toEqual([
      500,
      expect.stringMatching(`failed calling webhook "\\S*${entry}\\S*kubeneeds.io"`),
    ]);
  }

  beforeAll(async () => {
    [ns, elsewhere] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    await apply(
      configMap(ns, "present"),
      policyOf(ns, "revision", { needs: [needs] }),
      policyOf(ns, "pod", { needs: [needs], scope: "pod" }),
      policyOf(ns, "warn", { needs: ["configmap/absent"], mode: "warn" }),
      policyOf(ns, "ignore", { needs: ["configmap/absent"], mode: "reject", failurePolicy: "Ignore" }),
    );
    await waitFor(async () => (await tryCreate(pod(ns, "probe", covered("ignore")), { dryRun: true })).code === 403);
    const running = [
      ...WORKLOAD_KINDS.map((kind) => workload(kind, ns, kind.toLowerCase(), { needs, state: "running" })),
      ...["reject", "delay", "warn", "reject-pods"].map((mode) => deployment(ns, mode, { needs, mode })),
      ...["revision", "pod"].map((name) => deployment(ns, `under-${name}`, covered(name))),
    ];
    const waiting = [pod(ns, "held", { needs: "configmap/absent" }), suspendedJob(ns)];
    await Promise.all([...running, ...waiting].map((each) => apply(each)));
    const count = { DaemonSet: 2, CronJob: 0 };
    await Promise.all(running.map((each) => untilPods(each, isReady, count[each.kind] ?? 1)));
    await sandbox.install([...VALUES, "replicas=0"]);
  });

  afterAll(() => sandbox.install(VALUES));

  test("what no annotation or policy touches never causes a call", () =>
    withoutCalls(async () => {
      for (const kind of WORKLOAD_KINDS) {
        const name = `plain-${kind.toLowerCase()}`;
        await apply(workload(kind, ns, name));
        if (kind !== "Job") await apply(workload(kind, ns, name, { image: "app:2" }));
      }
      await apply(deployment(ns, "empty", { needs: " \n", annotations: { "example.com/needs": "a" } }));
      await untilPods(await apply(deployment(elsewhere, "out-of-reach", covered("pod"))), isReady);
      await untilPods(deployment(ns, "plain-deployment"), (each) => each.spec.containers[0].image === "app:2");
    }));

  test("an excluded namespace never causes a call", () =>
    withoutCalls(async () => {
      for (const namespace of ["kube-system", RELEASE])
        for (const kind of WORKLOAD_KINDS) {
          const object = workload(kind, namespace, "excluded", { needs: "configmap/absent" });
          expect((await tryCreate(object, { dryRun: true })).message).toBe("");
        }
    }));

  test("nor does an unchanged re-apply, or an update of labels, finalizers or status", () =>
    withoutCalls(async () => {
      const objects = WORKLOAD_KINDS.map((kind) => workload(kind, ns, kind.toLowerCase(), { needs, state: "running" }));
      for (const object of [...objects, deployment(ns, "under-pod", covered("pod"))]) {
        const { metadata } = await get(object);
        expect((await apply(object)).metadata.generation).toBe(metadata.generation);
        await patch(object, { metadata: { labels: { a: "b" }, annotations: { a: "b" }, finalizers: ["a.io/b"] } });
        await patch(object, { metadata: { finalizers: null } });
        await api.patch(`${await cluster.pathOf(object)}/status`, { metadata: { annotations: { a: "c" } } });
      }
      const input = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
      expect(await kubectl("apply -f -", { input })).toMatchObject({ code: 0 });
      await patch(workload("CronJob", ns, "cronjob"), { spec: { suspend: true } });
    }));

  test("pods of reject, delay and warn workloads start without a call", () =>
    withoutCalls(async () => {
      for (const mode of ["reject", "delay", "warn"]) {
        await untilPods(await patch(deployment(ns, mode), { spec: { replicas: 2 } }), isReady, 2);
      }
    }));

  test("a touched workload's create or template change is refused", async () => {
    for (const kind of WORKLOAD_KINDS)
      for (const mode of [undefined, "reject", "delay", "reject-pods"])
        expectUnreachable(await tryCreate(workload(kind, ns, "new", { needs, mode })));
    for (const kind of controllers.filter((kind) => kind !== "Job"))
      expectUnreachable(await tryApply(workload(kind, ns, kind.toLowerCase(), { needs, image: "app:2" })));
    const redeclared = { metadata: { annotations: { "kubeneeds.io/needs": "configmap/other" } } };
    expectUnreachable(await tryPatch(deployment(ns, "reject"), redeclared));
    for (const name of ["revision", "pod"]) {
      expectUnreachable(await tryCreate(pod(ns, "new", covered(name))), name);
      expectUnreachable(await tryCreate(deployment(ns, "new", covered(name))), name);
      expectUnreachable(await tryApply(deployment(ns, `under-${name}`, { ...covered(name), image: "app:2" })), name);
    }
  });

  test("warn never blocks, nor does a policy with failurePolicy Ignore", async () => {
    const sources = {
      annotation: { needs: "configmap/absent", mode: "warn" },
      warn: covered("warn"),
      ignore: covered("ignore"),
    };
    for (const [name, options] of Object.entries(sources)) {
      await create(pod(ns, `lenient-pod-${name}`, options));
      await apply(deployment(ns, `lenient-${name}`, options));
      const changed = await apply(deployment(ns, `lenient-${name}`, { ...options, image: "app:2" }));
      await untilPods(changed, (each) => isReady(each) && each.spec.containers[0].image === "app:2");
    }
  });

  test("a workload that was not waiting is scaled up and down", async () => {
    const scale = async (name: string, replicas: number) =>
      api.patch(`${await cluster.pathOf(deployment(ns, name))}/scale`, { spec: { replicas } });
    for (const name of ["under-revision", "deployment", "reject-pods", "under-pod"]) {
      await scale(name, 2);
      await untilPods(deployment(ns, name), isReady, 2);
      await scale(name, 0);
      await untilPods(deployment(ns, name), isReady, 0);
    }
  });

  test("a ReplicationController's pods are refused under a revision's policy, since nothing has checked it", async () => {
    const { metadata, spec } = deployment(ns, "legacy", covered("revision"));
    const legacy = { apiVersion: "v1", kind: "ReplicationController", metadata, spec: { template: spec.template } };
    await create(legacy);
    const failure = await waitFor(
      async () => (await cluster.podsOf(legacy))[0] ?? (await get(legacy)).status.conditions?.[0],
    );
    expect(failure).toMatchObject({ message: expect.stringContaining('failed calling webhook "pods.') });
    // Its retries would be counted as calls by the next tests.
    const { generation } = (await patch(legacy, { spec: { replicas: 0 } })).metadata;
    await waitFor(async () => (await get(legacy)).status.observedGeneration === generation);
  });

  test("a held pod stays held, until it is released by hand", async () => {
    expect(isHeld(await get(pod(ns, "held")))).toBe(true);
    expect(await kubeneeds(`release pod/held -n ${ns}`)).toMatchObject({ code: 0 });
    await untilPods(pod(ns, "held"), isReady);
  });

  test("so does a suspended Job", async () => {
    expect((await get(suspendedJob(ns))).spec.suspend).toBe(true);
    expect(await kubeneeds(`release job/suspended -n ${ns}`)).toMatchObject({ code: 0 });
    expect((await get(suspendedJob(ns))).spec.suspend).toBe(false);
  });

  test("workloads and policies can be deleted, without a call", () =>
    withoutCalls(async () => {
      const objects = WORKLOAD_KINDS.map((kind) => workload(kind, ns, kind.toLowerCase()));
      await remove(...objects, ...["revision", "pod", "warn", "ignore"].map((name) => policyOf(ns, name, {})));
      for (const object of objects) await waitFor(async () => !(await cluster.find(object)));
    }));

  test("the chart's failurePolicy Ignore lets annotated workloads through, and the load counts them as wrong", async () => {
    await sandbox.install([...VALUES, "replicas=0", "failurePolicy=Ignore"]);
    const object = deployment(elsewhere, "unchecked", { needs: "configmap/absent" });
    await untilPods(await waitFor(() => apply(object)), isReady);
    await remove(object);
    const seen = (list: string[], pattern: RegExp) => list.some((line) => pattern.test(line));
    const { failed } = await load.during(() =>
      waitFor(() => {
        const { wrong, failed } = load.counts;
        return seen(wrong, /never.*admitted/) && seen(wrong, /deployment.*never.*started/) && failed.length > 0;
      }),
    );
    // Only a running gate rewrites the policies' entries, so they still fail closed.
    expect(failed.filter((line) => !/^policy-.*failed calling webhook/.test(line))).toEqual([]);
  });
});

test("the load notices a pod that is freed too early, and one that is left held", async () => {
  await recovery(scene);
  await sandbox.setFault({ type: "status", code: 500, path: "/pods/" });
  const sabotage = async () => {
    await load.traffic(5);
    // The first that the load made, which it never deletes.
    const victim = pod(load.namespace, "annotated-pod-hold-never-0");
    await patch(victim, { spec: { schedulingGates: null } });
  };
  const counts = await load.during(sabotage, { patienceMs: 200 }).finally(() => sandbox.setFault());
  expect(counts.wrong).toEqual([expect.stringMatching(/^annotated-pod-hold-never-0: (released|started)/)]);
  expect(counts.leftHeld).toContainEqual(expect.stringContaining("flip"));
});

test.each(FAULTS)("$name", async (fault) => {
  const counts = record(fault.name, await suffer(scene, fault));
  expect(violations(fault, counts)).toEqual([]);
  expect(counts.releases).toBeGreaterThan(0);
});

test("a forced Helm upgrade leaves no policy unenforced, and is repaired", async () => {
  const force = (await helm("version --short")).stdout.startsWith("v3")
    ? "--force"
    : "--force-replace --server-side=false";
  // The upgrades above each left a copy of the policies' entries, for the gate to delete.
  await waitFor(async () => !(await cluster.find(copy)), { timeoutMs: 45_000 });
  const before = await configurations();
  const counts = await load.during(async () => {
    // Keeps the gate from repairing the policies' entries, so that the load meets the gap.
    await sandbox.setFault({ type: "status", code: 500, path: `configurations/${RELEASE}-policies$` });
    await runHelm(scene, `upgrade ${RELEASE} ${CHART} --reuse-values ${force}`);
    await load.traffic(5);
    const emptied = (await configurations()).filter(({ webhooks }) => !webhooks);
    expect(emptied).toHaveLength(2);
    expect((await get(copy)).webhooks).toEqual(before[2].webhooks);
    await load.enforced();
    await sandbox.setFault();
    await recovery(scene);
  });
  const { wrong, leftHeld } = record("forced Helm upgrade", counts);
  const entriesOf = (all) => all.map(({ webhooks }) => webhooks);
  await eventually(async () => expect(entriesOf(await configurations())).toEqual(entriesOf(before)));
  const after = await configurations();
  expect(after).toHaveLength(5);
  // Once wiped, once repaired.
  after.forEach(({ metadata }, at) => expect(metadata.generation).toBeGreaterThan(before[at].metadata.generation + 1));
  expect({ wrong, leftHeld }).toEqual({ wrong: [], leftHeld: [] });
});

test("helm uninstall leaves no pod held and no Job suspended, while pods are being created", async () => {
  const suspended = await apply(suspendedJob(await cluster.namespace()));
  expect(suspended.spec.suspend).toBe(true);
  const counts = await load.during(
    async () => {
      await load.traffic(5);
      load.expectDisarm();
      await runHelm(scene, `uninstall ${RELEASE}`);
    },
    { patienceMs: 0 },
  );
  expect(record("helm uninstall", counts)).toMatchObject({ wrong: [], leftHeld: [], failed: [] });
  expect(counts.releases).toBeGreaterThan(2);
  expect((await get(suspended)).status.succeeded).toBe(1);
  expect(await configurations()).toEqual([]);
  expect(await cluster.find(copy)).toBeUndefined();
  expect((await list(ref("v1", "Pod"))).filter((each) => isHeld(each) && !each.metadata.deletionTimestamp)).toEqual([]);
});

function suspendedJob(ns: string) {
  return workload("Job", ns, "suspended", { needs: "configmap/absent", spec: { activeDeadlineSeconds: 600 } });
}
