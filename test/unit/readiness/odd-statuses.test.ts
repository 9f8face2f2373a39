import fc from "fast-check";
import { isPrintable } from "../../../src/util/text.ts";
import { DEFAULT_TESTS } from "../../../src/readiness/built-in.ts";
import { CATALOG } from "../../../src/readiness/catalog/index.ts";
import { judge } from "../../../src/readiness/judge.ts";
import { judgeAll } from "../../../src/manifests/judge.ts";
import { compileRule } from "../../../src/readiness/rules.ts";
import { applyTests } from "../../../src/readiness/tests.ts";
import { cond, make, widget } from "./objects.ts";

const PRIVATE = "private";
const key = fc.constantFrom(
  ...`conditions type status reason message phase state health ready observedGeneration generation replicas readyReplicas
  availableReplicas parents error errors hard used nodeName name service clientConfig addresses containerStatuses
  constructor __proto__ toString length ${PRIVATE}State`.split(/\s+/),
);
const leaf = fc.oneof(
  fc.constantFrom(
    null,
    true,
    false,
    0,
    -1,
    2,
    1.5,
    1e308,
    "",
    "True",
    "False",
    "Ready",
    "Failed",
    "constructor",
    "1/0",
  ),
  fc.constantFrom(PRIVATE, `${PRIVATE}\n\u001b[2J\u202e`, `Not${PRIVATE.repeat(500)}`),
);
const { value, record } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, leaf, fc.array(tie("value"), { maxLength: 3 }), tie("record")),
  record: fc.array(fc.tuple(key, tie("value")), { maxLength: 5 }).map(Object.fromEntries),
}));
const conditions = fc.array(
  fc.record({ type: leaf, status: leaf, reason: leaf, message: leaf, observedGeneration: leaf }),
);
const status = fc.oneof(
  value,
  record,
  fc.tuple(record, conditions).map(([rest, all]) => ({ ...rest, conditions: all })),
);
const type = fc.oneof(
  fc.constantFrom("example.com/Widget", "example.com/Ruled", "example.com/constructor", "/constructor"),
  fc.constantFrom(...DEFAULT_TESTS.keys()),
  fc.constantFrom(...CATALOG.map(({ group, kind }) => `${group}/${kind}`)),
);
const object = fc
  .tuple(type, fc.record({ status, spec: value, metadata: record, webhooks: value, endpoints: value, subsets: value }))
  .map(([name, fields]) => make(name, fields));

const rule = compileRule("r", { group: "example.com", kind: "Ruled", ready: "self.status[self.status.name] > 0" });
const rules = (_group, kind) => (kind === "Ruled" ? rule : undefined);
const TESTS = [
  { kind: "rollout" },
  { kind: "condition", type: "Ready", value: "True" },
  { kind: "jsonpath", path: ".status.phase", value: "Ready" },
];

test("odd objects get a printable verdict, whose reason holds none of their text", () => {
  fc.assert(
    fc.property(object, (odd) => {
      const verdicts = [judge(odd, rules), ...judgeAll([odd], rules), ...TESTS.map((one) => applyTests(odd, [one]))];
      for (const { state, reason, detail = "" } of verdicts) {
        expect(["ready", "waiting", "failed", "unknown"]).toContain(state);
        expect(reason).not.toMatch(/private|\d/);
        expect(isPrintable(detail) && detail.length <= 400).toBe(true);
      }
    }),
    { seed: 5, numRuns: 2000 },
  );
});

test("no status makes a kind with no rule ready beside Ready=False", () => {
  fc.assert(
    fc.property(record, conditions, (rest, all) => {
      expect(judge(widget({ ...rest, conditions: [...all, cond("Ready=False")] })).state).not.toBe("ready");
    }),
    { seed: 5, numRuns: 500 },
  );
});

test("the last of 150,000 entries still counts", () => {
  const many = Array(150_000).fill({ phase: "Running" });
  expect(judge(widget({ phase: "Ready", members: [...many, { phase: "Failed" }] })).detail).toContain("[150000]");
  expect(judge(widget({ conditions: [...many, cond("Ready=True")] })).state).toBe("ready");
});

test("a status nested too deeply for CEL is unknown", () => {
  const deep = Array(100_000)
    .fill(0)
    .reduce((inner) => ({ inner }), {});
  expect(judge(make("example.com/Ruled", { status: deep }), rules).state).toBe("unknown");
  expect(judge(widget(deep)).state).toBe("waiting");
});
