import { timelineJson, timelineLines } from "../../../src/cli/commands/timeline-text.ts";
import { barsOf, formatDuration } from "../../../src/inspect/timeline/bars.ts";
import { criticalPath } from "../../../src/inspect/timeline/critical-path.ts";
import { startUpsOf } from "../../../src/inspect/timeline/last-need.ts";
import { timesOf } from "../../../src/inspect/timeline/revision.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const at = (seconds) => (seconds === undefined ? undefined : START + seconds * 1000);
const iso = (seconds) => new Date(at(seconds)).toISOString();

describe("a revision's times", () => {
  const condition = (type, seconds, more = {}) => ({ type, status: "True", lastTransitionTime: iso(seconds), ...more });
  const object = (kind, uid, seconds, rest = {}, metadata = {}) => ({
    kind,
    metadata: { uid, creationTimestamp: iso(seconds), ...metadata },
    ...rest,
  });
  const pod = (created, released?, ready?, hash?) => {
    const conditions = [released && condition("kubeneeds.io/NeedsMet", released), ready && condition("Ready", ready)];
    const labels = { "controller-revision-hash": hash };
    return object("Pod", "p", created, { status: { conditions: conditions.filter(Boolean) } }, { labels });
  };
  const gated = { ...pod(100), spec: { schedulingGates: [{ name: "kubeneeds.io/needs" }] } };
  const revision = (uid, seconds, number) =>
    object("ReplicaSet", uid, seconds, {}, { annotations: { "deployment.kubernetes.io/revision": number } });
  const rolledOut = (seconds) => ({
    status: {
      conditions: [condition("Progressing", 0, { reason: "NewReplicaSetAvailable", lastUpdateTime: iso(seconds) })],
    },
  });
  const of = (top, owned, started = {}) => timesOf(top, ({ metadata }) => owned[metadata.uid] ?? [], { started });
  const deployment = (rest, pods, started?, newest = revision("new", 100, "10")) =>
    of(object("Deployment", "d", 0, rest), { d: [newest, revision("old", 50, "9")], new: pods }, started);
  const statefulSet = (pods, started?) =>
    of(
      object("StatefulSet", "s", 0, { spec: { replicas: 2 }, status: { updateRevision: "h2" } }),
      { s: [object("ControllerRevision", "r", 100, { revision: 2 }), pod(0, 1, 2, "h1"), ...pods] },
      started,
    );

  test.each([
    ["never held", deployment(rolledOut(105), [pod(100, 0, 105)]), [100, 100, 105]],
    ["held, then ready", deployment(rolledOut(135), [pod(100, 130, 135)]), [100, 130, 135]],
    ["still held", deployment({}, [gated]), [100]],
    ["still starting", deployment({}, [pod(100, 130)]), [100, 130]],
    ["unready for a while since", deployment(rolledOut(135), [pod(100, 130, 9000)]), [100, 130, 135]],
    ["its pods replaced", deployment(rolledOut(135), [pod(900, 950, 955)], { new: iso(130.7) }), [100, 130, 135]],
    ["needs declared later", deployment(rolledOut(105), [pod(100, 0, 105)], { new: iso(900) }), [100, 100, 105]],
    ["no record", deployment(rolledOut(135), [pod(900, 0, 905)]), [100, 100, 135], "any hold counts as starting"],
    [
      "rolled back",
      deployment(rolledOut(935), [pod(900, 930, 935)], { new: iso(12) }, revision("new", 10, "10")),
      [900, 930, 935],
      "used before",
    ],
    ["a StatefulSet", statefulSet([pod(100, 110, 120, "h2"), pod(120, 0, 140, "h2")]), [100, 110, 140]],
    [
      "a StatefulSet's pods replaced",
      statefulSet([pod(900, 0, 905, "h2")], { "s.h2": iso(110) }),
      [100, 110],
      "first pods are gone",
    ],
    [
      "a Job with no pods left",
      of(object("Job", "j", 100, { status: { completionTime: iso(150) } }), {}, { j: iso(120) }),
      [100, 120, 150],
    ],
    [
      "a failed Job",
      of(object("Job", "j", 100, { status: { conditions: [condition("Failed", 150)] } }), {}),
      [100, 100],
      "it failed",
    ],
  ])("%s", (_name, times, [created, released, ready], note = undefined) => {
    expect(times).toMatchObject({ created: at(created), released: at(released), ready: at(ready) });
    expect(times.notes).toEqual(note ? [expect.stringContaining(note)] : []);
  });

  test("what wants no pod has none", () => {
    expect([deployment({ spec: { replicas: 0 } }, []), of(object("CronJob", "c", 0), {})]).toEqual([
      undefined,
      undefined,
    ]);
  });
});

describe("the critical path", () => {
  /** Rows are `name: [released, ready, ...needs]`, all created at 0. A need is a workload's name or a key of `others`. */
  function timeline(rows, others = {}, now = 60) {
    const base = { namespace: "shop", reason: "", notes: [], causes: [], others: [] };
    const nodes = Object.fromEntries(
      Object.keys(rows).map((name) => [
        name,
        { ...base, type: "workload", title: `deployment/${name}`, workload: { kind: "Deployment", name } },
      ]),
    );
    const [times, metAt] = [new Map(), new Map()];
    for (const [name, [released, ready, ...needs]] of Object.entries(rows)) {
      times.set(nodes[name], {
        created: at(0),
        released: at(released),
        ready: at(ready),
        serving: at(ready),
        over: ready !== undefined,
        wasHeld: released > 0,
        notes: [],
      });
      nodes[name][released === undefined ? "causes" : "others"] = needs.map((wanted) => {
        const state = nodes[wanted] && rows[wanted][1] === undefined ? "waiting" : "ready";
        const to = {
          ...base,
          type: "need",
          state,
          title: nodes[wanted] ? `service/${wanted}` : wanted,
          others: nodes[wanted] ? [{ to: nodes[wanted] }] : [],
        };
        if (wanted in others) metAt.set(to, at(others[wanted]));
        return { to };
      });
    }
    const startUps = startUpsOf({ times, metAt });
    const path = criticalPath(startUps, startUps, at(now));
    const links = path.map(
      ({ title, added }) => `${title.replace("deployment/", "")} ${added === undefined ? "waits" : added / 1000}`,
    );
    return { startUps, path, links: links.join(", ") };
  }
  const U = undefined;

  test.each([
    [
      "follows the need that came last",
      { db: [0, 20], cache: [0, 5], web: [20, 24, "cache", "db"] },
      {},
      "db 20, web 4",
    ],
    ["passes over what nothing waits for", { batch: [0, 50], db: [0, 5], web: [5, 6, "db"] }, {}, "db 5, web 1"],
    [
      "within one second, takes the need that waited",
      { db: [0, 9], api: [9, 9, "db"], web: [9, 9, "db", "api"] },
      {},
      "db 9, api 0, web 0",
    ],
    [
      "starts at a need that is no workload",
      { db: [0, 3], web: [30, 32, "db", "cm/a"] },
      { "cm/a": 30 },
      "cm/a 30, web 2",
    ],
    ["runs to now while it is stuck", { db: [0, U], web: [U, U, "db"] }, {}, "db 60, web waits"],
    ["ends in a cycle", { a: [U, U, "b"], b: [U, U, "a"] }, {}, expect.stringMatching(/^[ab] 60, [ab] waits$/)],
  ])("%s", (_name, rows, others, links) => expect(timeline(rows, others).links).toEqual(links));

  test.each([
    [["db", "tcp/x:1"], "tcp/x:1", "no other need explains its release"],
    [["db", "tcp/x:1", "job/gone"], null, "any of them may have come last"],
  ])("with no time for some of %j, it says so", (needs, lastNeed, note) => {
    const { startUps, path } = timeline({ db: [0, 3], web: [30, 32, ...needs] });
    expect(timelineJson(startUps, path).workloads[1]).toMatchObject({
      lastNeed,
      notes: [expect.stringContaining(note)],
    });
  });

  test("is drawn under the bars", () => {
    const { startUps, path } = timeline({ db: [0, 10], cache: [0, 2], web: [10, 15, "db", "cache"] });
    expect(timelineLines(startUps, path, { home: "shop", columns: 80, now: at(60) })).toEqual([
      "                    0            15s  ░ held  █ starting",
      "from 2030-01-01T00:00:00Z",
      "  deployment/cache  ██                starting 2s",
      "* deployment/db     ██████████        starting 10s",
      "* deployment/web    ░░░░░░░░░░█████   held 10s, starting 5s; last need service/db",
      "",
      "Critical path (*): 15s",
      "  deployment/db    +10s",
      "  deployment/web   +5s    after service/db",
    ]);
  });
});

test("start-ups that are days apart are each drawn from their own start, newest first", () => {
  const startUps = [0, 5, 86_400].map((seconds) => ({
    created: at(seconds),
    released: at(seconds),
    end: at(seconds + 9),
  }));
  expect(barsOf(startUps, at(1e6)).map(({ origin, offset }) => [origin, offset])).toEqual([
    [at(86_400), 0],
    [at(0), 0],
    [at(0), 5000],
  ]);
});

test.each([
  [-5, "0s"],
  [0.9, "0s"],
  [59, "59s"],
  [60, "1m"],
  [130, "2m10s"],
  [3720, "1h2m"],
  [180_000, "2d2h"],
])("%d seconds are %s", (seconds, text) => expect(formatDuration(seconds * 1000)).toBe(text));
