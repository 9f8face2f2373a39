import { lint } from "../../../src/inspect/lint/lint.ts";

const ours = (kind: string, name: string, spec: unknown) => ({
  apiVersion: "kubeneeds.io/v1alpha1",
  kind,
  metadata: { name },
  spec,
});
const policy = (spec: object) => ours("NeedsPolicy", "p", { needs: ["cm/a"], ...spec });

test.each([
  [{ needs: [] }, "spec.needs", "must not be empty"],
  [{ needs: null }, "spec.needs", "is missing"],
  [{ needs: ["cm/a", { "service/db": null }] }, "spec.needs.1", "must be text; put it in quotes"],
  [{ namespaceSelecter: {} }, "spec.namespaceSelecter", "did you mean namespaceSelector?"],
  [
    { namespaceSelector: { matchExpressions: [{ key: "a", operator: "In" }] } },
    "spec.namespaceSelector.matchExpressions.0",
    "In takes at least one value",
  ],
  [
    { objectSelector: { matchExpressions: [{ key: "a", operator: "in", values: ["b"] }] } },
    "spec.objectSelector.matchExpressions.0.operator",
    "did you mean In?",
  ],
  [{ mode: "Hold" }, "spec.mode", "did you mean hold?"],
  [{ mode: "rejct", exempt: { users: ["a"] } }, "spec.mode", "did you mean reject?"],
  [{ exempt: { namespaces: [{ name: "a", untill: "x" }] } }, "spec.exempt.namespaces.0.untill", "did you mean until?"],
])("a policy with %j is an error at %s", (spec, path, words) => {
  expect(lint([policy(spec)], "default").map((found) => ({ ...found, path: found.path.join(".") }))).toMatchObject([
    { rule: "syntax", severity: "error", path, message: expect.stringContaining(words) },
  ]);
});

test("one mistake in a policy does not hide another", () => {
  const found = lint([policy({ needs: ["job/"], scop: "pod", mode: "deny" })], "default");
  expect(found.map(({ path }) => path.join("."))).toEqual(["spec.scop", "spec.mode", "spec.needs.0"]);
});

test("an empty NeedSet is an error", () => {
  expect(lint([ours("NeedSet", "s", { needs: [] })], "default")).toMatchObject([{ severity: "error" }]);
});

test("a misspelt kind is only a warning, since the chart may add kinds", () => {
  expect(lint([policy({ kinds: ["Deploymnet", "Rollout"] })], "default")).toMatchObject([
    { rule: "policy", severity: "warning", path: ["spec", "kinds", 0] },
  ]);
});
