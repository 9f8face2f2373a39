import { InputWebhooks } from "../../../src/manifests/webhook-matches.ts";

const RULE = { operations: ["CREATE"], apiGroups: ["zoo.example"], apiVersions: ["v1"], resources: ["geese"] };
const NAME = "kubernetes.io/metadata.name";
const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  spec: { group: "zoo.example", names: { kind: "Goose", plural: "geese" }, versions: [{ name: "v1" }, { name: "v2" }] },
};
const pond = { apiVersion: "v1", kind: "Namespace", metadata: { name: "pond", labels: { wet: "yes" } } };
const goose = { apiVersion: "zoo.example/v1", kind: "Goose", metadata: { name: "greta", labels: { tame: "no" } } };
const configuration = (entry) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: "zoo" },
  webhooks: [{ name: "check", clientConfig: { service: { namespace: "zoo", name: "hook" } }, rules: [RULE], ...entry }],
});
const rule = (fields) => ({ rules: [{ ...RULE, ...fields }] });
const when = (...expressions) => ({ matchConditions: expressions.map((expression) => ({ expression })) });
const inNamespaces = (key, operator, ...values) => ({
  namespaceSelector: { matchExpressions: [{ key, operator, values }] },
});
const everything = rule({ apiGroups: ["*"], apiVersions: ["*"], resources: ["*"] });

function answer(entry, object, namespace) {
  const [call] = new InputWebhooks([crd, pond, configuration(entry)]).calledFor(object, namespace);
  return call ? (call.certain ? "yes" : "maybe") : "no";
}

test("a call names the configuration, the entry and its Service", () => {
  const hooks = configuration({});
  expect(new InputWebhooks([crd, hooks]).calledFor(goose, "pond")).toEqual([
    { configuration: hooks, webhook: "check", service: { namespace: "zoo", name: "hook" }, certain: true },
  ]);
});

test.each([
  [{ failurePolicy: "Ignore" }, "no"],
  [{ failurePolicy: "Fail" }, "yes"],
  [rule({ operations: ["UPDATE"] }), "no"],
  [rule({ operations: ["*"] }), "yes"],
  [rule({ apiGroups: [""] }), "no"],
  [rule({ resources: ["gooses"] }), "no"],
  [rule({ resources: ["geese/status"] }), "no"],
  [rule({ resources: ["geese/*"] }), "yes"],
  [rule({ resources: ["*/*"] }), "yes"],
  [rule({ scope: "Cluster" }), "no"],
  [rule({ scope: "Namespaced" }), "yes"],
  [rule({ apiVersions: ["v2"] }), "yes"],
  [rule({ apiVersions: ["v3"] }), "no"],
  [{ ...rule({ apiVersions: ["v2"] }), matchPolicy: "Exact" }, "no"],
  [{ rules: null }, "no"],
  [{ objectSelector: { matchLabels: { tame: "no" } } }, "yes"],
  [{ objectSelector: { matchLabels: { tame: "yes" } } }, "no"],
  [{ objectSelector: { matchExpressions: "tame" }, namespaceSelector: null }, "yes"],
  [inNamespaces("wet", "In", "yes"), "yes"],
  [inNamespaces("dry", "Exists"), "no"],
  [inNamespaces(NAME, "NotIn", "pond"), "no"],
  [when('object.metadata.name == "greta"', "request.namespace != 'kube-system'"), "yes"],
  [when('request.resource.resource != "geese"'), "no"],
  [when("!('tame' in object.metadata.labels)"), "no"],
  [when("object.metadata.?annotations[?'object'].orValue('') == ''"), "yes"],
  [when("request.userInfo.username != 'x'"), "maybe"],
  [when("request.userInfo.username != 'x'", "false"), "no"],
  [when("has(object.spec.size)"), "maybe"],
  [when("object.metadata.name.matches('^x')"), "maybe"],
  [when("object.metadata.annotations['a'] == 'b'"), "maybe"],
  [when("not CEL"), "maybe"],
])("%j: %s", (entry, expected) => {
  expect(answer(entry, goose, "pond")).toBe(expected);
});

test.each([
  [inNamespaces("skip", "NotIn", "true"), "field", "yes"],
  [inNamespaces("inject", "In", "true"), "field", "maybe"],
  [inNamespaces(NAME, "In", "pond"), "field", "no"],
  [inNamespaces(NAME, "In", "pond"), undefined, "maybe"],
  [inNamespaces(NAME, "In", "pond"), "", "yes"],
  [when("request.namespace == 'pond'"), undefined, "maybe"],
])("outside the input's namespaces, %j in %j: %s", (entry, namespace, expected) => {
  expect(answer(entry, goose, namespace)).toBe(expected);
});

test("a Namespace is selected by its own labels", () => {
  expect(answer({ ...everything, ...inNamespaces("wet", "Exists") }, pond, "")).toBe("yes");
  expect(answer({ ...everything, ...inNamespaces("dry", "Exists") }, pond, "")).toBe("no");
});

test("no webhook is called for a webhook configuration", () => {
  expect(answer(everything, configuration({}), "")).toBe("no");
});

test("a built-in kind goes by its usual plural", () => {
  const ingress = { apiVersion: "networking.k8s.io/v1", kind: "Ingress" };
  expect(answer(rule({ apiGroups: ["networking.k8s.io"], resources: ["ingresses"] }), ingress, "pond")).toBe("yes");
});

test("a custom kind whose CRD is not in the input goes by the rule's plural, and may have either scope", () => {
  const box = { apiVersion: "zoo.example/v1", kind: "Mailbox" };
  expect(answer(rule({ resources: ["mailboxes"] }), box, "pond")).toBe("yes");
  expect(answer(rule({ resources: ["mailboxes"], scope: "Cluster" }), box, "pond")).toBe("maybe");
  expect(answer(rule({ resources: ["letters"] }), box, "pond")).toBe("no");
});
