import { timesOf } from "../../../src/inspect/timeline/times.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const iso = (seconds) => new Date(START + seconds * 1000).toISOString();
const condition = (type, seconds, more = {}) => ({ type, status: "True", lastTransitionTime: iso(seconds), ...more });
const object = (kind, uid, seconds, rest = {}, metadata = {}) => ({
  kind,
  metadata: { uid, creationTimestamp: iso(seconds), ...metadata },
  ...rest,
});

function pod(created, ready?, { lifted = 0, lapsed = 0, restartCount = 0 } = {}) {
  const conditions = [
    lifted && condition("kubeneeds.io/NeedsMet", lifted),
    ready ? condition("Ready", ready) : condition("Ready", lapsed || lifted || created, { status: "False" }),
  ].filter(Boolean);
  const startTime = iso(lifted || created);
  const containerStatuses = [{ restartCount, state: { running: { startedAt: startTime } } }];
  const status = { phase: "Running", startTime, conditions, containerStatuses };
  return object("Pod", "p", created, { status }, { labels: { "controller-revision-hash": "h" } });
}

/** A NeedsStatus with one revision's record. Its times are given in seconds. */
function statusWith(key, { made = 0, ...record }) {
  const stored = (value) => (typeof value === "number" ? iso(value) : value);
  const maps = Object.entries(record).map(([field, value]) => [field, { [key]: stored(value) }]);
  return object("NeedsStatus", "n", made, { status: Object.fromEntries(maps) });
}

/** As `created released ready` in seconds, with `...` for what is yet to come and `?` for what is unknown. */
function summary(top, owned, key?, record?, node = { state: "waiting" }) {
  const times = timesOf(top, ({ metadata }) => owned[metadata.uid] ?? [], node, record && statusWith(key, record));
  if (!times) return "none";
  const seconds = (ms) => (ms === undefined ? (times.unknown ? "?" : "...") : (ms - START) / 1000);
  const stamps = times.waiting
    ? [seconds(times.created), times.waiting]
    : [times.created, times.released, times.ready].map(seconds);
  return [stamps.join(" "), ...times.notes].join("; ");
}

/** Its newest revision is made at 100 s, unless a rollback has brought back one from 10 s. */
function deployment(rolledOut, pods, record?, { node = undefined, made = 100, replicas = 1 } = {}) {
  const set = (uid, seconds, number) =>
    object("ReplicaSet", uid, seconds, {}, { annotations: { "deployment.kubernetes.io/revision": number } });
  const progress = rolledOut ? { reason: "NewReplicaSetAvailable", lastUpdateTime: iso(rolledOut) } : {};
  const top = object("Deployment", "d", 0, {
    spec: { replicas },
    status: { conditions: [condition("Progressing", 0, progress)] },
  });
  return summary(top, { d: [set("new", made, "10"), set("old", 50, "9")], new: pods }, "new", record, node);
}

const controller =
  (kind) =>
  (pods, record?, { wanted = 2, generation = 1 } = {}) => {
    const rest = kind === "DaemonSet" ? { status: { desiredNumberScheduled: wanted } } : { spec: { replicas: wanted } };
    const revision = object(
      "ControllerRevision",
      "r",
      100,
      { revision: 1 },
      { labels: { "controller-revision-hash": "h" } },
    );
    return summary(object(kind, "s", 100, rest, { generation }), { s: [revision, ...pods] }, "s.h", record);
  };
const [statefulSet, daemonSet] = ["StatefulSet", "DaemonSet"].map(controller);
const job = (rest, record?) => summary(object("Job", "j", 100, rest), {}, "j", record);
const WAITED = { held: 100.2, started: 130.7, ready: 135.1, waitedFor: ["service/db"] };

describe("with the gate's record", () => {
  test.each([
    ["held, then ready", deployment(135, [pod(100, 135)], WAITED), "100 130 135"],
    ["its pods replaced", deployment(135, [pod(900, 955, { lifted: 950 })], WAITED), "100 130 135"],
    ["paused and resumed", deployment(900, [pod(800, 899)], WAITED), "100 130 135"],
    [
      "its need met, and started in the next second",
      deployment(105, [pod(100, 105)], { started: 101.1 }),
      "100 100 105",
    ],
    ["held until the gate caught up", deployment(105, [pod(100, 105)], { held: 100.9, started: 101.1 }), "100 100 105"],
    ["still held", deployment(0, [], { held: 100 }, { node: { state: "held" } }), "100 held"],
    ["its pods refused", deployment(0, [], { held: 100 }, { node: { state: "refused" } }), "100 refused"],
    ["only a later pod held", deployment(135, [], WAITED, { node: { state: "held" } }), "100 130 135"],
    [
      "a kept rollout with no revision yet",
      deployment(135, [pod(100, 135)], WAITED, { node: { state: "held", heldAs: ["rollout"], heldSince: iso(900) } }),
      "900 held",
    ],
    ["still starting, on its second pod", deployment(0, [pod(200)], { held: 100, started: 130 }), "100 130 ..."],
    ["freed with no record of it", deployment(135, [pod(900, 905)], { held: 100 }), "100 ? ?"],
    [
      "rolled back",
      deployment(935, [pod(900, 935)], { started: 10, ready: 15 }, { made: 10 }),
      expect.stringMatching(/^10 10 15; a rollback/),
    ],
    ["a StatefulSet's pod deleted", statefulSet([pod(900, 905), pod(132, 135)], WAITED), "100 130 135"],
    ["a DaemonSet on a new node", daemonSet([pod(100, 135), pod(900)], WAITED), "100 130 135"],
    [
      "needs declared later",
      statefulSet([pod(900, 905), pod(105, 111)], { made: 800, started: 900, ready: 905 }),
      "100 100 ?",
    ],
    [
      "recorded as ready only after an upgrade",
      statefulSet([pod(100, 105), pod(105, 111)], { started: 100, ready: 900 }),
      "100 100 111",
    ],
    ["a Job with no pods left", job({ status: { completionTime: iso(150) } }, WAITED), "100 130 150"],
  ])("%s", (_name, got, expected) => expect(got).toEqual(expected));
});

describe("with no record", () => {
  test.each([
    ["a Deployment, unready for a while since", deployment(105, [pod(100, 9000)]), "100 100 105"],
    ["a Deployment that a quota keeps from making pods", deployment(0, []), "100 100 ..."],
    ["a Deployment that was paused and resumed", deployment(900, [pod(100, 105)]), "100 100 105"],
    ["a Deployment rolled back", deployment(935, [pod(900, 935)], undefined, { made: 10 }), "10 10 ?"],
    ["a Deployment scaled to zero", deployment(105, [], undefined, { replicas: 0 }), "none"],
    ["a StatefulSet", statefulSet([pod(100, 106), pod(106, 111)]), "100 100 111"],
    ["a StatefulSet that is starting", statefulSet([pod(100, 106), pod(106)]), "100 100 ..."],
    ["its first pod deleted", statefulSet([pod(160, 165), pod(106, 111)]), "100 100 ?"],
    ["its last pod deleted, and not yet ready", statefulSet([pod(100, 106), pod(160)]), "100 100 ?"],
    [
      "scaled up",
      statefulSet([pod(100, 106), pod(106, 111), pod(160, 165)], undefined, { wanted: 3, generation: 2 }),
      "100 100 ?",
    ],
    ["scaled down", statefulSet([pod(100, 106)], undefined, { wanted: 1, generation: 2 }), "100 100 ?"],
    ["a pod unready again", statefulSet([pod(100, 106), pod(106, 0, { lapsed: 160 })]), "100 100 ?"],
    ["a pod ready again", statefulSet([pod(100, 106), pod(106, 166)]), "100 100 ?"],
    ["a container restarted", statefulSet([pod(100, 106), pod(106, 120, { restartCount: 1 })]), "100 100 ?"],
    ["a DaemonSet", daemonSet([pod(100, 106), pod(100, 111)]), "100 100 111"],
    ["a DaemonSet's pod deleted", daemonSet([pod(100, 111), pod(160, 165)]), "100 100 ?"],
    ["a bare pod that was held", summary(pod(100, 135, { lifted: 130 }), {}), "100 130 135"],
    ["a failed Job", job({ status: { conditions: [condition("Failed", 150)] } }), "100 100 ...; it failed"],
    ["a Job that its owner has suspended", job({ spec: { suspend: true } }), "none"],
    ["a CronJob that has not run", summary(object("CronJob", "c", 0), {}), "none"],
  ])("%s", (_name, got, expected) => expect(got).toEqual(expected));
});
