import fc from "fast-check";
import { readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { policyEntries } from "../../../src/registration/policy-entries.ts";

const NOW = Date.parse("2030-01-01T00:00:00Z");
const settings = {
  service: { namespace: "gate", name: "gate", port: 443 },
  excludedNamespaces: ["gate", "kube-system"],
  failurePolicy: "Fail" as const,
  timeoutSeconds: 25,
};
const policy = (spec, name = "p") => readPolicy({ metadata: { name }, spec: { needs: ["cm/x"], ...spec } });

function entriesOf(policies, extraKinds = []) {
  const byPhase = policyEntries(policies, extraKinds, settings, NOW);
  return Object.entries(byPhase).flatMap(([phase, entries]) => entries.map((entry) => ({ phase, ...Object(entry) })));
}

const brief = ({ phase, name, failurePolicy }) => `${phase} ${name.split(".")[0]} ${failurePolicy}`;
const WORKLOADS = ["validate create Fail", "validate update Fail"];
const PODS = ["mutate pods Fail", "mutate replacements Ignore"];
const ROLLOUTS = "validate rollouts Ignore";
const restores = (onFailure) => [`mutate restored ${onFailure}`, "mutate restored-pods Ignore"];

test.each([
  [{}, [...PODS, "mutate jobs Ignore", ...WORKLOADS, ROLLOUTS]],
  [{ mode: "reject-pods" }, [...PODS, ...WORKLOADS, ROLLOUTS]],
  [{ scope: "pod", updateMode: "stop-first" }, [...PODS, "mutate jobs Ignore", ...WORKLOADS, ROLLOUTS]],
  [
    { mode: "reject-pods", kinds: ["Pod"] },
    [
      ...PODS,
      ...["create-templates", "update-templates", "create-cronjobs", "update-cronjobs"].map(
        (role) => `validate ${role} Fail`,
      ),
      ROLLOUTS,
    ],
  ],
  [{ mode: "reject" }, ["mutate pods Fail", ...restores("Fail"), ...WORKLOADS]],
  [{ mode: "delay", kinds: ["Job"] }, [...restores("Fail"), ...WORKLOADS]],
  [{ mode: "reject", kinds: ["Pod"] }, ["mutate pods Fail"]],
  [{ mode: "warn" }, ["validate create Ignore", "validate update Ignore", "validate pods Ignore"]],
  [{ mode: "warn", updateMode: "reject", kinds: ["Job"] }, ["validate create Ignore", "validate update Fail"]],
  [
    { mode: "reject", kinds: ["Job"], failurePolicy: "Ignore" },
    [...restores("Ignore"), "validate create Ignore", "validate update Ignore"],
  ],
  [{ kinds: ["Rollout"] }, []],
])("%j makes the entries %j", (spec, expected) => {
  expect(entriesOf([policy(spec)]).map(brief)).toEqual(expected);
});

test("every entry spares the excluded namespaces, and the exempt ones until their time", () => {
  const namespaces = [
    { name: "always" },
    { name: "still", until: "2030-01-01T00:00:01Z" },
    { name: "over", until: "2030-01-01T00:00:00Z" },
  ];
  const entries = entriesOf([policy({ namespaceSelector: { matchLabels: { a: "b" } }, exempt: { namespaces } })]);
  const matchExpressions = [
    { key: "a", operator: "In", values: ["b"] },
    { key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["gate", "kube-system", "always", "still"] },
  ];
  expect(entries.map(({ namespaceSelector }) => namespaceSelector)).toEqual(
    entriesOf([policy({})]).map(() => ({ matchExpressions })),
  );
});

test("policies that select alike share their entries, and a malformed selector spoils no other's", () => {
  const malformed = policy({ objectSelector: { matchLabels: { "a b": "c" } } }, "bad");
  expect(entriesOf([policy({}), malformed, policy({ needs: ["cm/y"] }, "q")])).toEqual(entriesOf([policy({})]));
});

test("an added kind is selected once it is served, and is compared at its own template", () => {
  const resource = { group: "x.io", version: "v2", plural: "apps", kind: "App", namespaced: true };
  const [, update] = entriesOf([policy({ kinds: ["App"] })], [{ resource, templatePath: ["spec", "pods"] }]);
  expect(update.rules).toMatchObject([{ apiGroups: ["x.io"], apiVersions: ["v2"], resources: ["apps"] }]);
  expect(update.matchConditions[0].expression).toContain('object[?"spec"][?"pods"] != oldObject[?"spec"][?"pods"]');
});

test("exempt users stay text, and count only where a request is judged", () => {
  const exempt = { users: ['a" || true'] };
  const naming = (mode) =>
    entriesOf([policy({ mode, exempt })]).filter(({ matchConditions }) =>
      matchConditions[0].expression.includes(String.raw`in ["a\" || true"]`),
    );
  expect(naming("reject")).toHaveLength(4);
  expect(naming("hold")).toEqual([]);
});

test("any policy names give distinct entry names that the API server takes", () => {
  const name = fc.stringMatching(/^[a-c]([-a-c]{0,70}[a-c])?(\.[a-c]{1,60}){0,2}$/, { size: "large" });
  const property = fc.property(fc.uniqueArray(name, { minLength: 1, maxLength: 4 }), (names) => {
    const policies = names.map((each, index) => policy({ objectSelector: { matchLabels: { n: `${index}` } } }, each));
    const made = entriesOf(policies).map((entry) => entry.name);
    expect(new Set(made).size).toBe(names.length * entriesOf(policies.slice(0, 1)).length);
    for (const label of made.flatMap((each) => each.split("."))) expect(label).toMatch(/^\w([-\w]{0,61}\w)?$/);
  });
  fc.assert(property, { seed: 1 });
});
