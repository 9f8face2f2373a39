import fc from "fast-check";
import { next, surplusRevisions } from "../../../src/revisions/transitions.ts";

const [THEN, NOW] = ["2030-01-01T00:00:00.000Z", "2030-01-02T00:00:00.000Z"];
const waiting = { held: THEN };
const started = { started: THEN, startedUnder: ["a"] };
const pod = (kind) => ({ kind: "Pod", owner: { kind }, labels: { app: "db" }, images: { app: "db:1" }, marked: true });
const numbered = (ordinal) => ({ labels: { "statefulset.kubernetes.io/pod-name": `db-${ordinal}` } });
const refusalOf = (ordinal) => ({ type: "refused", pod: { owner: { kind: "StatefulSet" }, ...numbered(ordinal) } });
const created = (unchecked) => ({ type: "created", needs: ["b"], unchecked });

test.each([
  ["a held pod makes it wait", {}, { type: "held" }, { held: NOW }],
  ["a second keeps the first one's time", waiting, { type: "held" }, waiting],
  ["a held replacement does not", started, { type: "held" }, started],
  ["a checked pod starts it", waiting, created(false), { ...waiting, started: NOW, startedUnder: ["b"] }],
  ["an unchecked pod does not start one that waits", waiting, created(true), waiting],
  ["but starts one that does not", {}, created(true), { started: NOW, startedUnder: ["b"] }],
  ["only the first start counts", started, { type: "released", needs: ["b"] }, started],
  [
    "a release keeps the needs that it was seen running under",
    { startedUnder: ["a"] },
    { type: "released", needs: ["b"], waitedFor: ["b"] },
    { started: NOW, startedUnder: ["a", "b"], waitedFor: ["b"] },
  ],
  ["a failed release takes the start back", { ...waiting, ...started }, { type: "releaseFailed" }, waiting],
  ["running is no start", {}, { type: "running", needs: ["b"] }, { startedUnder: ["b"] }],
  ["a refusal", {}, { type: "refused", pod: pod("ReplicaSet"), waits: true }, { held: NOW, refused: NOW }],
  [
    "a refused replacement of a StatefulSet",
    {},
    { type: "refused", pod: pod("StatefulSet"), waits: false },
    { refused: NOW, refusedPods: { labels: { app: "db" }, inner: {}, images: { app: "db:1" }, marked: true } },
  ],
  [
    "a refused pod with a lower ordinal takes the other's place",
    { refused: THEN, refusedPods: numbered(10) },
    refusalOf(9),
    { refused: THEN, refusedPods: { ...numbered(9), inner: {}, images: {} } },
  ],
  [
    "one with a higher ordinal does not",
    { refused: THEN, refusedPods: numbered(9) },
    refusalOf(10),
    { refused: THEN, refusedPods: numbered(9) },
  ],
  ["the end of a refusal", { ...waiting, refused: THEN, refusedPods: {} }, { type: "refusalOver" }, waiting],
  [
    "a set is opened up, and a met Job added",
    { started: THEN, startedUnder: ["needset/s"] },
    { type: "needsSeen", jobs: ["job/j"], sets: { "needset/s": ["a"], "needset/new": ["b"] } },
    { started: THEN, startedUnder: ["a", "job/j"] },
  ],
  ["no Job stays met before the start", waiting, { type: "needsSeen", jobs: ["job/j"], sets: {} }, waiting],
  ["ready", started, { type: "ready" }, { ...started, ready: NOW }],
  ["pods that passed unchecked do not make it ready", waiting, { type: "ready" }, waiting],
  ["an inherited start", waiting, { type: "inherited", from: started }, started],
  ["an inherited wait", {}, { type: "inherited", from: waiting }, waiting],
])("%s", (_, revision, evidence, expected) => {
  expect(next(revision, evidence, NOW)).toEqual(expected);
});

test("the same evidence twice changes nothing, and only a refused release undoes a start", () => {
  const evidence = fc.constantFrom(
    ...["held", "refusalOver", "releaseFailed", "ready"].map((type) => ({ type })),
    ...["released", "running"].map((type) => ({ type, needs: ["a", "needset/s"] })),
    ...[true, false].flatMap((flag) => [created(flag), { type: "refused", pod: pod("StatefulSet"), waits: flag }]),
    ...[waiting, started].map((from) => ({ type: "inherited", from })),
    { type: "needsSeen", jobs: ["job/j"], sets: { "needset/s": ["b"] } },
  );
  const property = fc.property(fc.array(evidence), (all) => {
    all.reduce((was, each) => {
      const now = next(was, each, THEN);
      expect(next(now, each, NOW)).toEqual(now);
      if (was.started && each.type !== "releaseFailed") expect(now.started).toBe(was.started);
      return now;
    }, {});
  });
  fc.assert(property, { seed: 1 });
});

test("the oldest revisions are forgotten, and no number of held ones displaces a started one", () => {
  const held = Array.from({ length: 34 }, (_, n) => [
    `run-${n}`,
    { held: new Date(Date.parse(NOW) + n).toISOString() },
  ]);
  expect(surplusRevisions(new Map([["first", started], ...held]))).toEqual(["run-1", "run-0"]);
});
