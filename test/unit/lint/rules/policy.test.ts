import { lint } from "../../../../src/inspect/lint/lint.ts";
import { daemonSet, ours, testRule } from "../support.ts";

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

const namespace = (name: string, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
const inData = ["service/db -n data", "deployment/cache -n data"];
const tenants = { matchLabels: { tenant: "yes" } };

const agent = (home = "fabric", priorityClassName = "system-node-critical") =>
  daemonSet(home, "agent", { podSpec: { priorityClassName } });

testRule("policy", {
  warnings: [
    ["will not wait for each other", [policy({ needs: ["service/db", "job/seed"] })]],
    ["both provided in namespace data", [policy({ needs: inData })]],
    [
      "both provided in namespace data",
      [namespace("data", tenants.matchLabels), policy({ needs: inData, namespaceSelector: tenants })],
    ],
    [
      "can block each other",
      [ours("NeedSet", "s", { needs: ["svc/a -n one", "svc/b -n two"] }), policy({ needs: ["needset/s"] })],
    ],
    ["did you mean payments?", [namespace("payments"), policy({ exempt: { namespaces: [{ name: "paymnets" }] } })]],
    ["covers the node-critical daemonset/agent", [policy({}), agent()]],
    ["add fabric to the chart's excludeNamespaces, or to spec.exempt", [policy({ mode: "reject" }), agent()]],
    ["node-critical", [policy({ kinds: ["Pod"] }), agent()]],
  ],
  clean: [
    ["a namespace whose labels are not in the files", [policy({ needs: inData, namespaceSelector: tenants })]],
    ["providers in an exempt namespace", [policy({ needs: inData, exempt: { namespaces: [{ name: "data" }] } })]],
    ["providers in kube-system", [policy({ needs: ["ds/cni -n kube-system", "svc/kube-dns -n kube-system"] })]],
    ["needs that no workload provides", [policy({ needs: ["cm/a", "secret/b", "service/db --for create", "job/x"] })]],
    ["an exemption of a sibling", [namespace("team-a"), policy({ exempt: { namespaces: [{ name: "team-b" }] } })]],
    ["an agent in kube-system", [policy({}), agent("kube-system")]],
    ["an ordinary DaemonSet", [policy({}), agent("fabric", "high")]],
    ...[
      { exempt: { namespaces: [{ name: "fabric" }] } },
      { failurePolicy: "Ignore" },
      { mode: "warn" },
      { kinds: ["Deployment"] },
      { objectSelector: tenants },
      { namespaceSelector: tenants },
    ].map((spec) => [`an agent and ${JSON.stringify(spec)}`, [namespace("fabric"), policy(spec), agent()]]),
  ],
});
