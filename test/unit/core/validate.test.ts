import { readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { coveredProviders, unknownExemptions } from "../../../src/core/policies/policy-warnings.ts";
import { type Installation, validatePolicy } from "../../../src/core/policies/validate.ts";

const validate = (spec: object, installation?: Installation) =>
  validatePolicy({ kind: "NeedsPolicy", spec: { needs: ["cm/a"], ...spec } }, installation);
const remark = (path: string, words: string) => ({
  path: ["spec", ...path.split(".").map((step) => (/^\d+$/.test(step) ? Number(step) : step))],
  message: expect.stringContaining(words),
});

test.each([
  [{ needs: [] }, "needs", "it names no need"],
  [{ needs: ["# later"] }, "needs", "it names no need"],
  [{ needs: ["cm/a", "job/"] }, "needs.1", 'spec.needs: "job/"'],
  [{ needs: ["cm/a", "pods -l a=b --same-node"] }, "needs.1", "only for DaemonSets"],
  [{ timeout: "soon", onTimeout: "release" }, "timeout", "write a number and a unit"],
  [{ objectSelector: { matchLabels: { a: "b", "c d": "e" } } }, "objectSelector.matchLabels.c d", '"c d"'],
  [
    { namespaceSelector: { matchLabels: { a: "b" }, matchExpressions: [{ key: "k", operator: "In" }] } },
    "namespaceSelector.matchExpressions.0",
    "In takes at least one value",
  ],
])("%j is an error at %s", (spec, path, words) => {
  expect(validate(spec)).toMatchObject({ errors: [remark(path, words)], warnings: [] });
});

test.each([
  [{ onTimeout: "release" }, "onTimeout", "spec.onTimeout does nothing without spec.timeout"],
  [{ mode: "warn", timeout: "5m" }, "timeout", "does nothing in mode warn"],
  [{ mode: "reject-pods", timeout: "5m" }, "timeout", "does nothing in mode reject-pods"],
  [{ mode: "reject", timeout: "5m" }, "timeout", "in mode reject, except to pods that an operator makes"],
  [{ mode: "delay", timeout: "5m", kinds: ["Job"] }, "timeout", "does nothing in mode delay"],
  [{ exempt: { groups: ["on-call"] } }, "exempt.groups", "count only in the modes reject and delay"],
  [{ kinds: ["Job", "Deploymnet"] }, "kinds.1", "did you mean Deployment?"],
  [{ kinds: ["statefulsets"] }, "kinds.0", "did you mean StatefulSet?"],
  [{ kinds: ["Deployment.apps"] }, "kinds.0", "did you mean Deployment?"],
  [{ kinds: ["StatefulSets.apps.kruise.io"] }, "kinds.0", "did you mean StatefulSet.apps.kruise.io?"],
  [{ kinds: ["Rollout.argoproj.io"] }, "kinds.0", "write Rollout"],
  [{ kinds: ["sts"] }, "kinds.0", "write it as in a manifest"],
])("%j gets a warning at %s", (spec, path, words) => {
  expect(validate(spec)).toMatchObject({ errors: [], warnings: [remark(path, words)] });
});

test.each([
  { timeout: "5m", onTimeout: "release", updateMode: "reject" },
  { mode: "reject", timeout: "5m", kinds: ["Pod"] },
  { kinds: ["Rollout", "TFJob", "CloneSet", "StatefulSet.apps.kruise.io"] },
])("%j is in order", (spec) => {
  expect(validate(spec)).toMatchObject({ errors: [], warnings: [] });
});

describe("in the gate", () => {
  const extraKinds = [
    { group: "apps.kruise.io", kind: "StatefulSet" },
    { group: "argoproj.io", kind: "Rollout" },
  ];

  test("an added kind with a built-in's name is written with its group", () => {
    const kinds = ["StatefulSet", "StatefulSet.apps.kruise.io", "Rollout"];
    expect(validate({ kinds }, { extraKinds })).toMatchObject({ errors: [], warnings: [] });
  });

  test.each([
    ["Deploymnet", "did you mean Deployment?"],
    ["Rollout.argoproj.io", "did you mean Rollout?"],
    ["statefulset.apps.kruise.io", "did you mean StatefulSet.apps.kruise.io?"],
    ["DaemonSet.apps.kruise.io", "extraKinds adds others"],
  ])("the kind %s is an error", (kind, words) => {
    expect(validate({ kinds: [kind] }, { extraKinds }).errors).toEqual([remark("kinds.0", words)]);
  });

  test("an exemption that has ended gets a warning", () => {
    const exempt = { namespaces: [{ name: "a", until: "2020-01-01T00:00:00Z" }] };
    expect(validate({ exempt }, { now: Date.parse("2021-01-01") }).warnings).toEqual([
      remark("exempt.namespaces.0.until", "has expired"),
    ]);
  });
});

test.each([
  [[undefined, undefined], "hold", ["will not wait for each other"]],
  [["data", undefined], "hold", ["in namespace data, which"]],
  [["data", "mesh"], "reject", ["can block each other"]],
  [["data", "uncovered"], "hold", []],
  [["data", "data"], "warn", []],
])("needs provided in %j under %s", (namespaces, mode, expected) => {
  const spec = { needs: ["service/a", "service/b"], mode };
  const provided = validate(spec).needs.map((placed, index) => ({ ...placed, namespace: namespaces[index] }));
  expect(coveredProviders(readPolicy({ spec }), provided, (name) => name !== "uncovered")).toEqual(
    expected.map((words) => remark("needs.1", words)),
  );
});

test("an exemption of a namespace that does not exist", () => {
  const policy = readPolicy({ spec: { exempt: { namespaces: [{ name: "billing" }, { name: "paymnets" }] } } });
  expect(unknownExemptions(policy, new Set(["billing", "payments"]))).toEqual([
    remark("exempt.namespaces.1.name", "paymnets does not exist; did you mean payments?"),
  ]);
});
