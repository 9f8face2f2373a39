import fc from "fast-check";
import { judge } from "../../../src/readiness/judge.ts";
import { cond, widget } from "./objects.ts";

const RUNS = { seed: 12, numRuns: 300 };
const stateOf = (status, generation = 4) => judge(widget(status, { metadata: { generation } })).state;
const minute = (at) => new Date(Date.UTC(2025, 0, 1, 0, at)).toISOString();

const HARMLESS = ["Synced=True", "Degraded=False", "Progressing=False", "NoErrors=True", "TlsReady=False TlsDisabled"];
const HARMFUL = ["Degraded=True", "Error=True", "Initializing=True", "Upgrading=True", "Stalled=True", "Synced=False"];

/** A status that is ready. `deciding` is its overall condition, and `change` edits that. */
const healthy = fc
  .record({
    deciding: fc.constantFrom("Ready", "Available", "Healthy", "Succeeded", "example.com/Ready"),
    sides: fc.shuffledSubarray(HARMLESS),
    rest: fc.constantFrom({}, { phase: "Running" }, { replicas: 2, readyReplicas: 2 }, { store: { health: "green" } }),
  })
  .map(({ deciding, sides, rest }) => (change = {}, ...more) => ({
    ...rest,
    conditions: [...sides.map((text) => cond(text)), cond(`${deciding}=True`, change), ...more],
  }));

test.each([
  ["the status", (build) => ({ ...build(), observedGeneration: 4 })],
  ["the deciding condition", (build) => build({ observedGeneration: 4 })],
  ["only a vital side condition", (build) => build({}, cond("Accepted=True", { observedGeneration: 4 }))],
])("a ready object waits once its generation passes the one on %s", (_where, stamp) => {
  fc.assert(
    fc.property(healthy, fc.integer({ min: 5 }), (build, ahead) => {
      expect([stateOf(stamp(build)), stateOf(stamp(build), ahead)]).toEqual(["ready", "waiting"]);
    }),
    RUNS,
  );
});

test("a ready object stops being so when its deciding condition turns, or objects in its own words", () => {
  const reason = fc
    .tuple(
      fc.constantFrom("", "Sync", "Pod"),
      fc.constantFrom("Failed", "TimedOut", "Pending", "NotReady", "Forbidden"),
    )
    .map((words) => ({ reason: words.join("") }));
  const turned = fc.constantFrom("False", "Unknown", "false", false).map((status) => ({ status }));
  fc.assert(
    fc.property(healthy, fc.oneof(turned, reason), (build, change) => {
      expect(stateOf(build())).toBe("ready");
      expect(stateOf(build(change))).not.toBe("ready");
    }),
    RUNS,
  );
});

test("a ready object stops being so when a newer condition reports trouble", () => {
  fc.assert(
    fc.property(healthy, fc.constantFrom(...HARMFUL), (build, text) => {
      const status = build({ lastTransitionTime: minute(1) }, cond(text, { lastTransitionTime: minute(2) }));
      expect(stateOf(status)).not.toBe("ready");
    }),
    RUNS,
  );
});

test("the order of conditions with timestamps changes no verdict, even where a type repeats", () => {
  const text = fc.constantFrom("Ready=True", "Ready=False", "Running=True Successful", ...HARMLESS, ...HARMFUL);
  const orders = fc
    .array(text, { minLength: 2, maxLength: 5 })
    .map((texts) => texts.map((each, at) => cond(each, { lastTransitionTime: minute(at) })))
    .chain((all) => fc.tuple(fc.constant(all), fc.shuffledSubarray(all, { minLength: all.length })));
  fc.assert(
    fc.property(orders, ([conditions, shuffled]) => {
      expect(stateOf({ conditions: shuffled })).toBe(stateOf({ conditions }));
    }),
    { ...RUNS, numRuns: 2000 },
  );
});
