import { evaluate } from "../../../src/engine/evaluation/evaluate.ts";
import { summarize } from "../../../src/engine/evaluation/summary.ts";
import * as resources from "../../../src/api/resource.ts";
import { ServedTypes } from "../../../src/kube/served-types.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import { matches } from "../../../src/needs/selector.ts";
import { describe as line } from "../../../src/core/binding/finding.ts";

const custom = (group, kind) => ({ group, version: "v1", kind, plural: `${kind.toLowerCase()}s`, namespaced: true });
const TYPES = [
  ...Object.values(resources).filter((each) => each.plural),
  ...[custom("a.test", "Widget"), custom("b.test", "Widget"), custom("a.test", "Service")].toReversed(),
].map((type) => ({ ...type, spellings: [type.plural, type.kind.toLowerCase()], statusSubresource: false }));

/** Evaluation is pure: these objects are its whole world. */
function evaluated(text, objects, context = {}, stale = []) {
  const reader = {
    types: () => ({ value: new ServedTypes(TYPES, stale) }),
    probe: () => ({ state: "missing", reason: "the API is not served" }),
    list: ({ resource, namespace, name, selector = [], tests }) => ({
      value: objects
        .filter(({ kind, metadata }) => kind === resource.kind && metadata.namespace === namespace)
        .filter(({ metadata }) => (name ? metadata.name === name : matches(selector, metadata.labels)))
        .map((object) => summarize(resource, { ...object, apiVersion: resources.groupVersion(resource) }, tests)),
    }),
  };
  const { needs, errors } = parseNeeds(text);
  expect(errors).toEqual([]);
  return evaluate(needs[0], reader, { namespace: "home", trust: "annotation", ...context });
}

const ready = (status) => ({ conditions: [{ type: "Ready", status }] });
const object = (kind, name, rest = {}, metadata = {}) => ({
  kind,
  metadata: { name, namespace: "home", ...metadata },
  ...rest,
});
const global = (kind, name, rest, metadata) => object(kind, name, rest, { namespace: undefined, ...metadata });
const pod = (name, status, spec = {}, metadata = {}) =>
  object(
    "Pod",
    name,
    { spec: { nodeName: "up", ...spec }, status: { phase: "Running", ...status } },
    { labels: { app: "x" }, ...metadata },
  );
const NODES = [global("Node", "up", { status: ready("True") }), global("Node", "down", { status: ready("Unknown") })];
const [up, unready, done] = [pod("a", ready("True")), pod("b", ready("False")), pod("c", { phase: "Succeeded" })];
const service = object("Service", "db", { spec: { selector: { app: "db" } } });
const slice = (conditions) =>
  object(
    "EndpointSlice",
    "db-1",
    { endpoints: [{ addresses: ["192.0.2.1"], conditions }] },
    { labels: { "kubernetes.io/service-name": "db" } },
  );
const daemons = (name, desiredNumberScheduled) => object("DaemonSet", name, { status: { desiredNumberScheduled } });
const widgets = (version) => global("CustomResourceDefinition", "widgets.a.test", { spec: { versions: [version] } });

test.each([
  ["pod -l app=x", [], "missing"],
  ["pod -l app=x --optional", [], "ready"],
  ["pod -l app=x --optional", [unready], "waiting"],
  ["pod -l app=x", [up, done], "ready"],
  ["pod -l app=x", [done], "missing"],
  ["pod -l app=x", [up, unready], "waiting"],
  ["pod -l app=x --min 1", [up, unready], "ready"],
  ["pod -l app=x --min 2", [up], "waiting"],
  ["pod -l app=x --for jsonpath={.status.phase}=Succeeded", [done], "ready"],
  ["pod -l app=x --for condition=Ready", [up, done], "ready"],
  ["pod/a", [pod("a", ready("True"), { nodeName: "down" })], "waiting"],
  ["pod/a", [pod("a", ready("True"), {}, { deletionTimestamp: "2030-01-01T00:00:00Z" })], "waiting"],
  ["pod/a -l app=y", [up], "waiting"],
  ["pod/a --for delete", [up], "waiting"],
  ["pod/a --for delete", [], "ready"],
  ["pod -l app=x --for delete", [done], "waiting"],
  [
    "pod -l app=x --for delete",
    [pod("a", { phase: "Failed" }, {}, { deletionTimestamp: "2030-01-01T00:00:00Z" })],
    "waiting",
  ],
  ["pod -l app=x --for create", [done], "ready"],
  ["daemonset/idle", [daemons("idle", 0)], "waiting"],
  ["daemonset/idle --optional", [daemons("idle", 0)], "ready"],
  ["daemonset/idle --for rollout --optional", [daemons("idle", 0)], "ready"],
  ["daemonset/idle --optional", [object("DaemonSet", "idle", {}, { generation: 1 })], "waiting"],
  ["daemonsets --optional", [daemons("idle", 0), daemons("starting", 1)], "waiting"],
  ["pod --priority-class critical", [unready, pod("a", ready("True"), { priorityClassName: "critical" })], "ready"],
  ["service/db", [service], "waiting"],
  ["service/db", [slice({ ready: true })], "missing"],
  ["service/db", [service, slice({})], "ready"],
  ["service/db", [service, slice({ ready: true, serving: false })], "waiting"],
  ["service/db --for create", [service], "ready"],
  ["widget/w --for create", [object("Widget", "w")], "unknown"],
  ["widget.a.test/w", [object("Widget", "w"), widgets({})], "ready"],
  [
    "widgets.v1.a.test/w",
    [object("Widget", "w"), widgets({ schema: { openAPIV3Schema: { properties: { status: {} } } } })],
    "waiting",
  ],
  ["widget.a.test/w", [object("Widget", "w")], "waiting"],
  ["gadget/g --for delete", [], "missing"],
  ["gadget/g --optional", [], "missing"],
  ["apiversion/a.test/v2", [], "missing"],
  ["needset/base", [], "missing"],
  ["needset/base", [up, global("NeedSet", "base", { spec: { needs: ["pod/a"] } })], "ready"],
  ["needset/base", [up, global("NeedSet", "base", { spec: { needs: ["pod/a", "service/db"] } })], "missing"],
  ["needset/base", [global("NeedSet", "base", { spec: { needs: ["needset/base"] } })], "unknown"],
])("case %#: %s", (text, objects, state) => {
  expect(evaluated(text, [...NODES, ...objects]).state).toBe(state);
});

test("--same-node keeps the pods of the dependent's node", () => {
  const on = (node) => evaluated("pod -l app=x --same-node", [...NODES, up], { node }).state;
  expect([on("up"), on("down"), on(undefined)]).toEqual(["ready", "missing", "unknown"]);
});

test.each([
  ["postgres", "the type is not served; for an object of that name, write TYPE/postgres"],
  ["gadgets.d.test", "the type is not served"],
  ["pods -l app=web,job/migrate", "nothing matches; job/migrate is read as a label, unless a space follows the comma"],
  ["pods -l app=web,example.com/edge", "nothing matches"],
])("%s is missing: %s", (text, reason) => {
  expect(evaluated(text, [])).toMatchObject({ state: "missing", reason });
});

test("a type that is not served gets a guess, unless a broken API may hold it", () => {
  expect(line(evaluated("deploymnt/x", []))).toBe(
    "deploymnt/x: missing (the type is not served; did you mean deployment?)",
  );
  const broken = [{ group: "c.test", version: "v1" }];
  expect(["gadget.c.test", "gadget", "gadget.d.test"].map((text) => evaluated(text, [], {}, broken).state)).toEqual([
    "unknown",
    "unknown",
    "missing",
  ]);
});

test("an unmet Service leads to the pods that it selects", () => {
  expect(evaluated("service/db", [service]).providers).toEqual([
    { namespace: "home", kind: "Pod", selector: [{ key: "app", operator: "In", values: ["db"] }] },
  ]);
});

describe("another namespace", () => {
  const status = { conditions: [{ type: "Ready", status: "False", message: "hunter2" }] };
  const abroad = (shared) => [
    object("Widget", "w", { status }, { namespace: "abroad" }),
    global("Namespace", "abroad", {}, { annotations: shared && { "kubeneeds.io/shared-with": shared } }),
  ];
  const [plain, jsonpath] = ["", " --for jsonpath={.status.conditions[0].message}=hunter2"].map(
    (more) => `widget.a.test/w -n abroad${more}`,
  );

  test.each([
    [{}, undefined, "waiting", false, "unknown"],
    [{}, "other", "waiting", false, "unknown"],
    [{}, "other, Home", "waiting", true, "ready"],
    [{}, "*", "waiting", true, "ready"],
    [{ strictNamespaces: true }, undefined, "unknown", false, "unknown"],
    [{ strictNamespaces: true }, "home", "waiting", true, "ready"],
    [{ strictNamespaces: true, trust: "policy" }, undefined, "waiting", false, "ready"],
    [{ trust: "caller" }, undefined, "waiting", true, "ready"],
  ])("with %j, shared with %s", (context, shared, state, disclosed, byPath) => {
    const finding = evaluated(plain, abroad(shared), context);
    expect([finding.state, line(finding).includes("hunter2")]).toEqual([state, disclosed]);
    expect(evaluated(jsonpath, abroad(shared), context).state).toBe(byPath);
  });
});
