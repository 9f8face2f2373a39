import { judge } from "../../../src/readiness/judge.ts";
import { brokenRule, compileRule } from "../../../src/readiness/rules.ts";
import { OutOfTime, TimeLimit } from "../../../src/readiness/time-limit.ts";
import { cond, conds, DELETED, make, widget } from "./objects.ts";

const WIDGET = { group: "example.com", kind: "Widget" };
const under = (spec, object) => judge(object, () => compileRule("mine", { ...WIDGET, ...spec }));

test.each([
  ["ready", "self.status.n == 3 && self.status.n + 1 > 3", { n: 3 }],
  ["ready", "self.status.ratio > 0.5 && self.status.n > 0.5", { ratio: 0.75, n: 1 }],
  ["ready", "self.status.constructor == 'x' && !has(self.status.toString)", { constructor: "x" }],
  ["ready", "self.status.?items.orValue([]).size() == 0", { items: null }],
  ["ready", "self.status.phase == 'Failed'", { phase: "Failed" }],
  ["waiting", "self.status.phase == 'Up'", { phase: "Down", ...conds("Ready=True") }],
  ["waiting", "self.status.phase == 'Up'", undefined],
  ["waiting", "self.status.items[0] == 1", { items: [] }],
  ["unknown", "self.status.phase", { phase: "Up" }],
  ["unknown", "self.status.n > 1", { n: "two" }],
])("%s: %s (%#)", (state, ready, status) => {
  expect(under({ ready }, widget(status)).state).toBe(state);
});

test("failed wins over ready, and its error is not ready", () => {
  const spec = { ready: "true", failed: "self.status.dead" };
  expect([true, false].map((dead) => under(spec, widget({ dead })).state)).toEqual(["failed", "ready"]);
  expect(under(spec, widget({}))).toEqual({
    state: "waiting",
    reason: "a field that its rule reads is not set",
    detail: "spec.failed: No such key: dead [ReadinessRule mine]",
  });
});

test("a rule overrides the catalog, but not termination", () => {
  expect(under({ ready: "false" }, make("argoproj.io/AppProject")).state).toBe("waiting");
  expect(under({ ready: "true" }, widget({}, { metadata: DELETED })).reason).toBe("terminating");
});

test.each([
  ["self.status.?tier.orValue('') == 'gold'", { tier: "tin" }, "status.tier is tin"],
  ["self.status.tier.startsWith('g')", { tier: "gold" }, "status.tier is gold"],
  [
    "self.status.conditions.exists(c, c.type == 'Warm' && c.status == 'True')",
    conds("Warm=False Cold", "Other=True"),
    "Warm=False (Cold)",
  ],
  [
    "self.status.n > 1",
    { n: 0, conditions: [cond("Degraded=True", { message: "no disk" })] },
    "Degraded=True: no disk; status.n is 0",
  ],
  ["has(self.status.url)", {}, "status.url is not set"],
  ["size(self.status.peers) > 2", { peers: [1, 2] }, "status.peers is a list of 2"],
  ["self.status.conditions.exists(c, c.type == 'Warm')", conds("Cold=True"), "it has only Cold=True"],
  ["!has(self.status.error)", {}, "nothing in its status is against it"],
  ["self.metadata.name == 'y'", {}, "metadata.name is x"],
  ["1 > 2", {}, "1 > 2 gives false"],
])("the detail of %s shows what it read", (ready, status, detail) => {
  expect(under({ ready }, widget(status)).detail).toBe(`${detail} [ReadinessRule mine]`);
});

test.each([
  [null, "spec must be a map"],
  [WIDGET, "spec.ready is required"],
  [{ ...WIDGET, ready: true }, "spec.ready must be a string"],
  [{ ...WIDGET, redy: "true" }, "spec.redy is not a field; did you mean ready?"],
  [{ ...WIDGET, ready: "self.status.phase = 'Up'" }, /^spec.ready is not valid CEL: .* at character 19$/],
  [{ ...WIDGET, ready: "status.phase == 'Up'" }, "the object is `self`"],
  [{ ...WIDGET, ready: "self.status.nosuch(1)" }, "spec.ready is not valid CEL"],
  [{ ...WIDGET, ready: "true", failed: "'yes'" }, "spec.failed must give true or false, but gives string"],
  [{ ...WIDGET, ready: "true || ".repeat(600) + "true" }, "longer than 4096 characters"],
  [{ ...WIDGET, ready: "(".repeat(2000) + "true" + ")".repeat(2000) }, "spec.ready"],
  [{ group: "example.com/v1", kind: "Widget", ready: "true" }, "with no version"],
  [{ group: "example.com", kind: "widgets.example.com", ready: "true" }, "spec.kind must be the kind"],
  [{ group: "apps", kind: "Deployment", ready: "true" }, "built-in kinds have fixed tests"],
  [{ kind: "Pod", ready: "true" }, "built-in kinds have fixed tests"],
])("a bad rule is refused (%#)", (spec, message) => {
  expect(() => compileRule("mine", spec)).toThrow(message);
});

test("a stored rule that does not compile is never ready", () => {
  expect(judge(widget(conds("Ready=True")), () => brokenRule("mine", "example.com", "Widget", "bad CEL"))).toEqual({
    state: "unknown",
    reason: "its ReadinessRule is invalid",
    detail: "ReadinessRule mine: bad CEL",
  });
});

test.each([
  ["nested loops", "self.status.l.all(a, self.status.l.all(b, self.status.l.all(c, a + b + c >= 0)))"],
  ["a backtracking pattern", "self.status.s.matches('^(a+)+$')"],
])("%s is stopped, and the rule still works afterwards", (_name, ready) => {
  const rule = compileRule("mine", { ...WIDGET, ready });
  const slow = widget({ l: Array(5000).fill(1), s: `${"a".repeat(60)}!` });
  expect(rule.judge(slow)).toMatchObject({ state: "unknown", reason: "its ReadinessRule took too long" });
  expect(rule.judge(widget({ l: [1], s: "a" })).state).toBe("ready");
});

test("a rule that has been slow gets a strict limit until the minute is over", () => {
  let now = 0;
  const limit = new TimeLimit(() => now);
  const forever = () => {
    for (;;);
  };
  limit.run(() => (now += 1000));
  expect(() => limit.run(forever)).toThrow(new OutOfTime("stopped after 2 ms"));
  now = 60_000;
  expect(() => limit.run(forever)).toThrow(new OutOfTime("stopped after 250 ms"));
});
