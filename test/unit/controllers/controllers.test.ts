import { ApiError } from "../../../src/kube/client.ts";
import { job } from "../../cluster/support/builders.ts";
import { eventually, waitFor } from "../../sandbox/eventually.ts";
import { NS, replica } from "./support.ts";

const needs = "configmap/go";
let gate: Awaited<ReturnType<typeof replica>>;

async function running(options?: { isLeader: boolean }) {
  gate = await replica(options);
  gate.start();
}

/** Moves the clock on in small steps until `look` gives something. */
const inTime = (look) => waitFor(async () => (await gate.clock.advance(50), look()));
const untilLifted = (count) => waitFor(() => gate.lifted().length >= count);
const statusOf = () => gate.read("needsstatuses", "deployment-web")?.status;
const conditionOf = (name) => gate.read("pods", name).status?.conditions[0];

/** Keeps every lift on the wire until it is let go. */
function stallLifts() {
  const stalled: (() => void)[] = [];
  gate.hooks.before = ({ body }) =>
    new Promise((resolve) => (body?.spec?.schedulingGates ? stalled.push(resolve) : resolve()));
  return stalled;
}

afterEach(() => gate.stop());

test("nothing is released until the controllers start, which the gate does once every cache has synced", async () => {
  gate = await replica();
  gate.meet("go");
  gate.hold(1, { needs });
  await gate.clock.advance(120_000);
  expect(gate.lifted()).toEqual([]);
  gate.start();
  await untilLifted(1);
});

test("a pod that was never seen blocked is confirmed by live reads, which overrule a stale cache", async () => {
  await running();
  gate.meet("go");
  await gate.clock.advance(0);
  gate.hooks.stalled.add("configmaps");
  gate.remove("configmaps", "go");
  gate.hold(1, { needs });
  const reads = () => gate.requests.filter(({ plural, name }) => plural === "configmaps" && name === "go").length;
  await waitFor(async () => (await gate.clock.advance(1000), reads() > 1));
  expect(gate.lifted()).toEqual([]);
  gate.meet("go");
  await waitFor(async () => (await gate.clock.advance(1000), gate.lifted().length > 0));
});

test("a pod that was seen blocked is released with no read", async () => {
  await running();
  gate.hold(1, { needs });
  await inTime(() => conditionOf("pod-0") && statusOf());
  const from = gate.requests.length;
  gate.meet("go");
  await untilLifted(1);
  expect(gate.requests.slice(from).filter(({ verb }) => verb === "get")).toEqual([]);
});

test("no gate is lifted until the started revision and the completed Job are stored, even one with a TTL of 0", async () => {
  await running();
  gate.hold(1, { needs: "job/migrate" });
  await inTime(() => statusOf()?.heldPods);
  gate.hooks.before = async ({ plural }) => {
    if (plural === "needsstatuses") throw new ApiError(500, "etcd is down");
  };
  gate.store("jobs", { ...job(NS, "migrate"), status: { conditions: [{ type: "Complete", status: "True" }] } });
  gate.remove("jobs", "migrate");
  await inTime(() => gate.warnings.filter((each) => each === "cannot release held pods").length > 1);
  expect(gate.lifted()).toEqual([]);

  let storedAtLift;
  gate.hooks.before = async ({ body }) => void (body?.spec?.schedulingGates && (storedAtLift = statusOf()));
  await inTime(() => storedAtLift);
  expect([Object.keys(storedAtLift.started), Object.values(storedAtLift.jobs)]).toMatchObject([
    ["uid-web-1"],
    [{ name: "migrate" }],
  ]);
});

describe("a non-leader", () => {
  const releaseAsLeader = (pod) =>
    gate.store("pods", { metadata: { namespace: NS, name: pod.metadata.name }, spec: {} });

  async function due(count) {
    await running({ isLeader: false });
    const pods = gate.hold(count, { needs });
    await gate.clock.advance(0);
    gate.meet("go");
    await gate.clock.advance(0);
    return pods;
  }

  test("steps in after 300 ms without progress, in reverse order, and reports what it lifted", async () => {
    await due(40);
    await gate.clock.advance(299);
    expect(gate.lifted()).toEqual([]);
    await gate.clock.advance(1);
    await untilLifted(40);
    expect(gate.lifted().slice(0, 3)).toEqual(["pod-39", "pod-38", "pod-37"]);
    await waitFor(() => conditionOf("pod-39")?.reason === "Released");
  });

  test("stays out while the leader makes progress, but not for more than 60 s", async () => {
    const pods = await due(241);
    for (const pod of pods.slice(0, 239)) {
      releaseAsLeader(pod);
      await gate.clock.advance(0);
      await gate.clock.advance(250);
    }
    expect(gate.lifted()).toEqual([]);
    releaseAsLeader(pods[239]);
    await gate.clock.advance(0);
    await gate.clock.advance(250);
    await eventually(() => expect(gate.lifted()).toEqual(["pod-240"]));
  });
});

test("pods that are queued for release are each checked again first", async () => {
  await running({ isLeader: true });
  gate.hold(100, { needs });
  await gate.clock.advance(0);
  const stalled = stallLifts();
  gate.meet("go");
  await waitFor(() => stalled.length > 0);
  gate.remove("configmaps", "go");
  await gate.clock.advance(0);
  for (const resume of stalled) resume();
  await inTime(() => statusOf()?.heldPods === 100 - stalled.length);
  expect(gate.lifted()).toHaveLength(stalled.length);
  expect(stalled.length).toBeLessThan(100);
});

test("relabelling a pod sheds no policy, and a timeout counts from the pod's creation", async () => {
  await running();
  const spec = {
    needs: [needs],
    objectSelector: { matchLabels: { app: "web" } },
    timeout: "10s",
    onTimeout: "release",
  };
  gate.store("needspolicies", { metadata: { name: "base" }, spec });
  await gate.clock.advance(0);
  gate.hold(1, {}, "policy/base");
  const { metadata, ...rest } = await inTime(() => conditionOf("pod-0") && gate.read("pods", "pod-0"));
  await gate.clock.advance(5000);
  gate.store("pods", { ...rest, metadata: { ...metadata, labels: { ...metadata.labels, app: "other" } } });
  await gate.clock.advance(Date.parse(metadata.creationTimestamp) + 9999 - gate.clock.now());
  expect(gate.lifted()).toEqual([]);
  await gate.clock.advance(1000);
  await untilLifted(1);
});

test("an old revision's start is recorded with its own needs and those of a policy for Deployments", async () => {
  await running();
  gate.meet("base");
  const spec = { needs: ["configmap/base"], kinds: ["Deployment"], scope: "pod" };
  gate.store("needspolicies", { metadata: { name: "base" }, spec });
  gate.hold(0, { needs: "configmap/v2" });
  const set = gate.read("replicasets", "web-1");
  const { template } = set.spec;
  gate.store("replicasets", {
    ...set,
    metadata: { ...set.metadata, annotations: { "kubeneeds.io/needs": "configmap/v1" } },
    spec: { ...set.spec, template: { ...template, spec: { containers: [{ name: "app", image: "app:old" }] } } },
  });
  // It was refused once, so its age is no evidence.
  gate.deps.revisions.record({ namespace: NS, kind: "Deployment", name: "web", uid: "uid-web" }, "uid-web-1", {
    type: "held",
  });
  await gate.clock.advance(0);
  const ownerReferences = [
    { apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-1", uid: "uid-web-1", controller: true },
  ];
  const annotations = { ...template.metadata.annotations, "kubeneeds.io/checked": "uid-web-1" };
  gate.store("pods", {
    metadata: { ...template.metadata, annotations, namespace: NS, name: "old", ownerReferences },
    spec: {},
  });
  await inTime(() => statusOf()?.started);
  expect(statusOf().startedUnder).toEqual({ "uid-web-1": ["configmap/v1", "configmap/base"] });
});

test("a release by hand starts the revision", async () => {
  await running();
  const [first] = gate.hold(2, { needs, annotations: { "kubeneeds.io/scope": "revision" } });
  await inTime(() => statusOf()?.held);
  gate.store("pods", { metadata: { namespace: NS, name: first.metadata.name }, spec: {} });
  await inTime(() => gate.lifted().includes("pod-1"));
  expect(statusOf().started).toHaveProperty("uid-web-1");
});

test("a held condition is written only against the version that was read", async () => {
  await running();
  const [held] = gate.hold(1, { needs });
  gate.hooks.before = async ({ subresource }) => {
    if (subresource === "status" && gate.read("pods", "pod-0").spec.schedulingGates)
      gate.store("pods", { metadata: { namespace: NS, name: held.metadata.name }, spec: {} });
  };
  await inTime(() => gate.writes("pods", "status").length > 0);
  await inTime(() => statusOf()?.started);
  expect(conditionOf("pod-0")).toBeUndefined();
});

test("a condition that was lost with no event is written again at the next resync", async () => {
  await running();
  gate.hold(1, { needs });
  await inTime(() => statusOf()?.heldPods && conditionOf("pod-0"));
  const { uid } = gate.read("pods", "pod-0").metadata;
  // Changed behind the handlers' backs, as a missed event would leave it.
  Object.assign(gate.deps.heldPods.pods.get("pod-0", NS), { condition: undefined });
  const before = gate.writes("pods", "status").length;
  await gate.clock.advance(60_000);
  await inTime(() => gate.writes("pods", "status").length > before);
  expect(gate.writes("pods", "status").at(-1).body.metadata.uid).toBe(uid);
});

test("a release that cannot store its start frees no pod later, once the need has gone", async () => {
  await running();
  gate.hold(1, { needs, annotations: { "kubeneeds.io/scope": "revision" } });
  await inTime(() => statusOf()?.held);
  gate.hooks.before = async ({ plural }) => {
    if (plural === "needsstatuses") throw new ApiError(500, "etcd is down");
  };
  gate.meet("go");
  await inTime(() => gate.warnings.includes("cannot release held pods"));
  gate.remove("configmaps", "go");
  await gate.clock.advance(0);
  gate.hooks.before = async () => {};
  await gate.clock.advance(600_000);
  await inTime(() => statusOf().state === "missing");
  expect([gate.lifted(), statusOf().started]).toEqual([[], undefined]);
});

test("a start that waits behind a hanging write is not stored once the need has gone", async () => {
  await running();
  let giveUp;
  gate.hooks.before = ({ verb, plural }) =>
    new Promise((resolve, reject) =>
      plural === "needsstatuses" && verb !== "get" && !giveUp ? (giveUp = reject) : resolve(),
    );
  gate.hold(1, { needs, annotations: { "kubeneeds.io/scope": "revision" } });
  await inTime(() => giveUp);
  gate.meet("go");
  await gate.clock.advance(500);
  gate.remove("configmaps", "go");
  await gate.clock.advance(9500);
  giveUp(new Error("no answer from the API server in 10 s"));
  await inTime(() => statusOf()?.state);
  expect([gate.lifted(), statusOf().started]).toEqual([[], undefined]);
  gate.meet("go");
  await untilLifted(1);
});

test("once every controller has come to rest, a resync writes nothing, even with more Jobs than are remembered", async () => {
  await running();
  const status = { conditions: [{ type: "Complete", status: "True" }] };
  for (let n = 0; n < 70; n++) gate.store("jobs", { ...job(NS, `run-${n}`, { labels: { role: "migrate" } }), status });
  gate.hold(2, { needs: `jobs -l role=migrate --same-image\n${needs}` });
  await inTime(() => statusOf()?.jobs && statusOf().waiting && conditionOf("pod-1"));
  const writesAfter = async (minutes) => {
    for (let step = 0; step < minutes * 12; step++) await gate.clock.advance(5000);
    return gate.requests.filter(({ verb }) => verb !== "get").length;
  };
  const atRest = await writesAfter(1);
  let changes = 0;
  gate.deps.revisions.onChange(() => changes++);
  expect([await writesAfter(3), changes]).toEqual([atRest, 0]);
});
