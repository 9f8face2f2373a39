import { timelineJson, timelineLines } from "../../../src/cli/commands/timeline-text.ts";
import { barsOf, formatDuration } from "../../../src/inspect/timeline/bars.ts";
import { criticalPath, describeLink, describePath } from "../../../src/inspect/timeline/critical-path.ts";
import { startUpsOf } from "../../../src/inspect/timeline/last-need.ts";
import { SERVICES } from "../../../src/api/resource.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";

const START = Date.parse("2030-01-01T00:00:00Z");
const at = (seconds) => (seconds === undefined ? undefined : START + seconds * 1000);

describe("the critical path", () => {
  /**
   * Each row is a Deployment with its times in seconds. It was held if it has `waitedFor`, and still is if it has no
   * `released`. `service/NAME` is provided by the row of that name.
   */
  function timeline(rows, now = 60) {
    const base = { namespace: "shop", reason: "", notes: [], causes: [], others: [] };
    const nodes = new Map(
      Object.keys(rows).map((name) => [
        name,
        { ...base, type: "workload", title: `deployment/${name}`, workload: { kind: "Deployment", name } },
      ]),
    );
    const times = new Map();
    for (const [name, row] of Object.entries(rows)) {
      const { created = 0, waitedFor, needs = waitedFor ?? [], wasHeld = Boolean(waitedFor), ready, unknown } = row;
      const released = wasHeld ? row.released : created;
      const waiting = released === undefined ? (row.waiting ?? "held") : undefined;
      times.set(nodes.get(name), {
        ...{ created: at(created), released: at(released), ready: at(ready), end: at(unknown ? released : ready) },
        ...{ waiting, wasHeld, waitedFor, unknown, unconfirmed: at(row.unconfirmed), notes: [] },
      });
      nodes.get(name)[waiting ? "causes" : "others"] = needs.map((title) => {
        const provider = nodes.get(title.replace("service/", ""));
        const about = { title, need: parseNeeds(title).needs[0], resource: provider && SERVICES };
        return {
          to: {
            ...base,
            ...about,
            type: "need",
            state: waiting ? "waiting" : "ready",
            others: provider ? [{ to: provider }] : [],
          },
        };
      });
    }
    const startUps = startUpsOf({ times, now: at(now), resolve: (type) => (type === "svc" ? SERVICES : undefined) });
    const path = criticalPath(startUps, startUps, at(now));
    const links = path.map((link) => `${link.title.replace("deployment/", "")} ${describeLink(link)}`);
    return { startUps, path, text: `${describePath(path)}: ${links.join(", ")}` };
  }
  const after = (need, released, ready, more = {}) => ({ waitedFor: [need], released, ready, ...more });
  const U = undefined;

  test.each([
    [
      "follows the need that came last",
      {
        db: { ready: 20 },
        cache: { ready: 19 },
        web: after("service/db", 20, 24, { needs: ["service/cache", "service/db"] }),
      },
      "24s: db +20s, web +4s",
    ],
    [
      "knows a need by any spelling",
      { db: { ready: 20 }, web: after("svc/db -n shop", 20, 24, { needs: ["service/db"] }) },
      "24s: db +20s, web +4s",
    ],
    [
      "passes over what nothing waits for",
      { batch: { ready: 50 }, db: { ready: 5 }, web: after("service/db", 5, 6) },
      "6s: db +5s, web +1s",
    ],
    [
      "of needs that were met together, takes the one that waited",
      {
        db: { ready: 9 },
        api: after("service/db", 9, 9),
        web: { waitedFor: ["service/db", "service/api"], released: 9, ready: 9 },
      },
      "9s: db +9s, api +0s, web +0s",
    ],
    ["starts at a need that is no workload", { web: after("cm/a", 30, 32) }, "32s: cm/a +30s, web +2s"],
    [
      "names a need that has been removed since",
      { web: after("cm/a", 30, 32, { needs: [] }) },
      "32s: cm/a +30s, web +2s",
    ],
    [
      "runs to now while it is stuck",
      { db: {}, web: after("service/db", U, U) },
      "1m so far: db +1m so far, web waits",
    ],
    [
      "ends in a cycle",
      { a: after("service/b", U, U), b: after("service/a", U, U) },
      expect.stringMatching(/: [ab] \+1m so far, [ab] waits$/),
    ],
    [
      "blames a lapse on the need, and not on its provider's start",
      { api: { ready: 3 }, web: after("service/api", U, U, { created: 54 }) },
      "6s so far: service/api +6s so far, web waits",
    ],
    [
      "is that of the latest start-up in which something waited",
      { db: { ready: 30 }, api: after("service/db", 30, 33), web: after("service/api", 206, 206, { created: 200 }) },
      "6s: service/api +6s, web +0s",
    ],
    [
      "stays when a provider's own time is lost",
      { db: { unknown: "replaced" }, web: after("service/db", 11, 12) },
      "12s: db +11s, web +1s",
    ],
    [
      "leaves out a provider that has rolled out again",
      { db: { created: 40, ready: 45 }, web: after("service/db", 11, 12) },
      "12s: service/db +11s, web +1s",
    ],
    [
      "says that its end is unknown",
      { web: after("cm/a", 30, U, { unknown: "replaced" }) },
      "at least 30s: cm/a +30s, web unknown",
    ],
  ])("%s", (_name, rows, text) => expect(timeline(rows).text).toEqual(text));

  test.each([
    ["a workload that waited for it from the start confirms", 0, "2030-01-01T00:01:30Z"],
    ["a workload that came later does not confirm", 84, null],
  ])("%s what a slow provider's pods say", (_name, created, ready) => {
    const { startUps, path } = timeline({
      db: { unknown: "lapsed", unconfirmed: 90 },
      web: after("service/db", 91, 92, { created }),
    });
    expect(timelineJson(startUps, path).workloads[0]).toMatchObject({ name: "db", ready });
  });

  test.each([
    [["cm/a"], { lastNeed: "cm/a" }],
    [["cm/a", "cm/b"], { lastNeed: null, notes: [expect.stringContaining("which need came last is unknown")] }],
  ])("a hold on %j with no record of its last need", (needs, expected) => {
    const { startUps, path } = timeline({ web: { wasHeld: true, released: 30, ready: 32, needs } });
    expect(timelineJson(startUps, path).workloads[0]).toMatchObject(expected);
  });

  test("a refusal and an unknown time are called that", () => {
    const { startUps, path } = timeline({
      db: { unknown: "replaced" },
      web: after("cm/a", U, U, { waiting: "refused" }),
    });
    expect(timelineLines(startUps, path, { home: "shop", now: at(60) }).join("\n")).toMatch(
      /db .* starting for an unknown time\n.*web .* refused for 1m, for cm\/a\n[^]*db: when it was first ready is unknown: replaced/,
    );
  });

  test("is drawn under the bars", () => {
    const { startUps, path } = timeline({ db: { ready: 10 }, cache: { ready: 2 }, web: after("service/db", 10, 15) });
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
