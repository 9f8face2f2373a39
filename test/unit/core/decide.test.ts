import fc from "fast-check";
import { actionFor } from "../../../src/core/binding/action.ts";
import { decide } from "../../../src/core/binding/decide.ts";
import { MODES } from "../../../src/core/declarations/requirement.ts";
import { OWN, policySource } from "../../../src/core/declarations/source.ts";

const requirement = (mode, more = {}) => ({
  source: OWN,
  needs: [],
  errors: [],
  mode,
  scope: "pod",
  onTimeout: "hold",
  ...more,
});
const workload = {
  title: "deployment/api",
  kind: "Deployment",
  extraKind: false,
  update: false,
  dryRun: false,
  madeBy: "user",
  gateable: false,
};
const pod = { ...workload, title: "pod/api", kind: "Pod", gateable: true };
const policy = { source: policySource("base"), scope: "revision", message: "Ask the platform team." };
const unmet = (text, state = "waiting") => ({ need: { text }, state, reason: "not finished", detail: "1 active" });

function decided(situation, ...sources) {
  const judged = sources.map(([each, ...findings]) => ({
    requirement: each,
    action: actionFor(each, situation),
    unmet: findings,
  }));
  return decide(
    judged.filter(({ action }) => action),
    situation,
  );
}

const cold = { ...unmet("tcp/db:5432", "unknown"), obstacle: "cold" };

test.each([
  ["alone", workload, "retry", [requirement("reject"), cold]],
  [
    "beside a source that only holds",
    workload,
    "retry",
    [requirement("reject"), cold],
    [requirement("hold"), unmet("a")],
  ],
  ["beside an unmet need", workload, "refuse", [requirement("reject"), cold, unmet("a")]],
  ["beside another refusal", workload, "refuse", [requirement("reject"), cold], [requirement("reject"), unmet("a")]],
  ["in a malformed declaration", workload, "refuse", [requirement("reject", { errors: ["bad"] }), cold]],
  ["for a controller's pod", { ...pod, madeBy: "controller" }, "refuse", [requirement("reject-pods"), cold]],
  ["for an operator", { ...workload, madeBy: "operator" }, "refuse", [requirement("reject"), cold]],
])("a probe that has yet to answer, %s", (_name, situation, outcome, ...sources) => {
  expect(decided(situation, ...sources)).toMatchObject({ outcome, message: expect.stringContaining("tcp/db:5432") });
});

test.each([
  //                                                         hold, delay, reject, reject-pods, warn
  ["a workload", workload, {}, "notice delay refuse notice warn"],
  ["a dry run", { ...workload, dryRun: true }, {}, "notice warn refuse notice warn"],
  ["an operator's workload", { ...workload, madeBy: "operator" }, {}, "notice refuse refuse notice warn"],
  ["a controller's workload", { ...workload, madeBy: "controller" }, {}, "- - - - -"],
  ["an added kind", { ...workload, extraKind: true }, {}, "delay delay refuse refuse warn"],
  ["a create with an update mode", workload, { updateMode: "reject" }, "notice delay refuse notice warn"],
  [
    "an update with an update mode",
    { ...workload, update: true },
    { updateMode: "reject" },
    "refuse refuse refuse refuse refuse",
  ],
  [
    "a ReplicaSet edited under a policy",
    { ...workload, kind: "ReplicaSet", update: true },
    policy,
    "refuse delay refuse refuse warn",
  ],
  ["a bare pod", pod, {}, "hold delay refuse refuse warn"],
  ["a pod with a nodeName", { ...pod, gateable: false }, {}, "refuse delay refuse refuse warn"],
  ["a controller's pod", { ...pod, madeBy: "controller" }, {}, "hold - - refuse -"],
  ["an operator's pod", { ...pod, madeBy: "operator" }, {}, "hold hold refuse refuse warn"],
  ["an operator's pod under a policy", { ...pod, madeBy: "operator" }, policy, "hold hold hold refuse warn"],
])("%s", (_, situation, more, expected) => {
  const actionIn = (mode) => actionFor(requirement(mode, more), situation) ?? "-";
  expect(
    MODES.filter((mode) => mode !== "init")
      .map(actionIn)
      .join(" "),
  ).toBe(expected);
  expect(actionIn("init")).toBe(actionIn("hold"));
});

test("in mode init, a pod with a nodeName waits in its container", () => {
  expect(actionFor(requirement("init"), { ...pod, gateable: false, takesContainer: true })).toBe("hold");
});

test("one refusal lists every source, with the policy's name and message", () => {
  expect(
    decided(workload, [requirement("warn"), unmet("job/a")], [requirement("reject", policy), unmet("job/b")]),
  ).toMatchObject({
    outcome: "refuse",
    mode: "reject",
    message: [
      "deployment/api has unmet needs:",
      "  - job/a: waiting (not finished: 1 active)",
      "  - job/b: waiting (not finished: 1 active) [policy/base]",
      "policy/base: Ask the platform team.",
    ].join("\n"),
  });
});

test("only the sources that are unmet hold a pod", () => {
  const decision = decided(pod, [requirement("hold")], [requirement("hold", policy), unmet("job/b")]);
  expect(decision).toMatchObject({ outcome: "admit", heldBy: ["policy/base"] });
});

test.each([
  ["waiting", "delay"],
  ["unknown", "delay"],
  ["failed", "refuse"],
])("under delay, a need that is %s gives %s", (state, outcome) => {
  expect(decided(workload, [requirement("delay"), unmet("job/a", state)]).outcome).toBe(outcome);
});

test.each(MODES)("a malformed declaration under %s", (mode) => {
  const decision = decided(workload, [requirement(mode, { errors: ["line 2 is wrong"] })]);
  expect(decision.outcome).toBe(mode === "warn" ? "admit" : "refuse");
  expect(decision.message ?? decision.warnings[0]).toMatch(/has a malformed declaration:[-\s]+line 2 is wrong/);
});

test("a controller's pod is held for a malformed declaration, so that mending it frees the pod", () => {
  expect(decided({ ...pod, madeBy: "controller" }, [requirement("hold", { errors: ["wrong"] })]).heldBy).toEqual([
    "annotation",
  ]);
});

test("whatever the modes, every unmet need is named, and no controller waits", () => {
  const source = fc.tuple(fc.constantFrom(...MODES), fc.boolean(), fc.nat(3));
  const situations = fc.record({
    base: fc.constantFrom(workload, pod),
    madeBy: fc.constantFrom("user", "operator", "controller"),
    dryRun: fc.boolean(),
  });
  const property = fc.property(situations, fc.array(source, { maxLength: 4 }), ({ base, ...rest }, drawn) => {
    const situation = { ...base, ...rest };
    const sources = drawn.map(([mode, isPolicy, count], index) => [
      requirement(mode, isPolicy ? policy : {}),
      ...Array.from({ length: count }, (_, n) => unmet(`job/${index}-${n}`)),
    ]);
    const { outcome, message, warnings } = decided(situation, ...sources);
    const named = sources.filter(([each]) => actionFor(each, situation)).flatMap(([, ...findings]) => findings);
    for (const { need } of named) expect(message ?? warnings.join()).toContain(need.text);
    if (named.length === 0) expect([outcome, warnings]).toEqual(["admit", []]);
    if (situation.madeBy !== "user" || situation.dryRun) expect(outcome).not.toBe("delay");
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

describe("warnings", () => {
  const many = (count, length) =>
    Array.from({ length: count }, (_, n) => ({ ...unmet(`job/m${n}`), detail: "x".repeat(length) }));

  test("a hold takes one line, whatever its sources", () => {
    const sources = [
      [requirement("hold"), unmet("job/a"), unmet("job/b", "failed")],
      [requirement("hold", policy), unmet("job/c")],
    ];
    expect(decided(workload, ...sources).warnings).toEqual([
      "new pods of deployment/api will be held for job/a: waiting, job/b: failed (not finished: 1 active); job/c: waiting [policy/base] Ask the platform team.",
    ]);
  });

  test.each([
    ["hold", 1, 5000],
    ["hold", 64, 300],
    ["warn", 3, 1000],
    ["warn", 10, 1000],
    ["warn", 64, 300],
  ])("under %s, %i findings of %i characters all keep their need and state", (mode, count, length) => {
    const said = decided(workload, [requirement(mode), ...many(count, length)]).warnings.join("");
    expect(said.length).toBeLessThanOrEqual(4096);
    expect(said.match(/job\/m\d+: waiting/g)).toHaveLength(count);
  });

  test.each(["hold", "warn"])("under %s, those that cannot fit are counted", (mode) => {
    const said = decided(workload, [requirement(mode), ...many(400, 10)]).warnings.join("");
    expect(said.length).toBeLessThanOrEqual(4096);
    expect(said).toContain(`and ${400 - said.match(/job\//g).length} more`);
  });
});
