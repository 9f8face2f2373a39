import { render } from "./support.ts";

const defaults = render();
const READS = ["get", "list", "watch"];

/** One line for each resource of each rule: `VERBS RESOURCE [NAMES]`. */
function grants(role, keep: (verb: string) => boolean = () => true): string[] {
  return role.rules.flatMap(({ verbs, resources, resourceNames = [] }) =>
    verbs.some(keep) ? resources.map((resource) => `${verbs.filter(keep)} ${resource} ${resourceNames}`.trim()) : [],
  );
}

const onSecrets = (role) => grants(role).filter((grant) => grant.includes(" secrets"));

test("this is all that the gate may write across the cluster", () => {
  const crds = ["needspolicies", "needsets", "readinessrules", "needsstatuses"].map((name) => `${name}.kubeneeds.io`);
  expect(grants(defaults.find("ClusterRole", "kubeneeds"), (verb) => !READS.includes(verb))).toEqual([
    "patch pods",
    "patch pods/status",
    "create pods/eviction",
    "patch jobs",
    "patch jobs/status",
    "delete jobs",
    ...["deployments", "statefulsets", "daemonsets", "replicasets"].map((name) => `patch ${name}/status`),
    "release holds",
    "create,patch events",
    "create,patch,update,delete needsstatuses",
    "patch needspolicies/status",
    `update,patch customresourcedefinitions ${crds}`,
    "update,patch mutatingwebhookconfigurations kubeneeds,kubeneeds-policies,0-kubeneeds",
    "update,patch validatingwebhookconfigurations kubeneeds,kubeneeds-policies,0-kubeneeds",
    "patch,delete mutatingwebhookconfigurations kubeneeds-policies-upgrade",
    "patch,delete validatingwebhookconfigurations kubeneeds-policies-upgrade",
  ]);
});

test("no role has a wildcard", () => {
  const roles = defaults.objects.filter(({ rules }) => rules);
  expect(roles).toContainEqual(defaults.find("ClusterRole", "kubeneeds"));
  expect(JSON.stringify(roles)).not.toContain("*");
});

test("others' Secrets are opt-in", () => {
  expect(onSecrets(defaults.find("ClusterRole", "kubeneeds"))).toEqual([]);
  const optedIn = render({ secrets: { enabled: true } });
  expect(onSecrets(optedIn.find("ClusterRole", "kubeneeds"))).toEqual(["get,list,watch secrets"]);
});

test("the gate only reads a Secret that the user keeps", () => {
  const { find } = render({ certificates: { mode: "secret", secretName: "mine" } });
  expect(onSecrets(find("Role"))).toEqual(["get,list,watch secrets mine"]);
});

test("tenants gain nothing but reading NeedsStatus", () => {
  const aggregated = defaults.objects.filter(({ metadata }) => JSON.stringify(metadata).includes("aggregate-to-"));
  expect(aggregated.flatMap((role) => grants(role))).toEqual(["get,list,watch needsstatuses"]);
});

test("the on-call role is bound to nobody, and `view` only on request", () => {
  const bound = ({ objects }) =>
    objects.filter(({ kind }) => kind === "ClusterRoleBinding").map(({ roleRef }) => roleRef.name);
  expect(grants(defaults.find("ClusterRole", "kubeneeds-on-call"))).toContain("release holds");
  expect(bound(defaults).sort()).toEqual(["kubeneeds", "kubeneeds-catalog", "kubeneeds-disarm", "view"]);
  expect(bound(render({ rbac: { aggregateView: false } })).sort()).toEqual(["kubeneeds", "kubeneeds-disarm"]);
});

test("the right to delete the webhooks exists only during an uninstall, and before the Job needs it", () => {
  const hooks = defaults.objects.filter(({ metadata }) => metadata.annotations?.["helm.sh/hook"] === "pre-delete");
  const weights = hooks.map(({ kind, metadata }) => [kind, Number(metadata.annotations["helm.sh/hook-weight"] ?? 0)]);
  expect(Object.fromEntries(weights)).toEqual({ ServiceAccount: -2, ClusterRole: -2, ClusterRoleBinding: -1, Job: 0 });
});

test("extra kinds and rules are readable, and a restorer of an extra kind can be checked", () => {
  const { find } = render({
    extraKinds: [{ group: "argoproj.io", kind: "Rollout", resource: "rollouts" }],
    rbac: { extraRules: [{ apiGroups: ["cert-manager.io"], resources: ["clusterissuers"], verbs: ["list"] }] },
  });
  expect(grants(find("ClusterRole", "kubeneeds")).slice(-3)).toEqual([
    "get,list,watch rollouts",
    "create subjectaccessreviews",
    "list clusterissuers",
  ]);
});

const scc = { apiGroups: ["security.openshift.io"], resources: ["securitycontextconstraints"], verbs: ["use"] };
const chosen = [{ ...scc, resourceNames: ["anyuid"] }];

test.each([
  ["v1", [], []],
  ["security.openshift.io/v1", [], ["use securitycontextconstraints"]],
  ["security.openshift.io/v1", chosen, ["use securitycontextconstraints anyuid"]],
  ["v1", chosen, ["use securitycontextconstraints anyuid"]],
])("with %s served and extraRules %j, the gate and the uninstall hook get %j", (apis, extraRules, expected) => {
  const { find } = render({ rbac: { extraRules } }, { apis });
  for (const name of ["kubeneeds", "kubeneeds-disarm"])
    expect(grants(find("ClusterRole", name), (verb) => verb === "use")).toEqual(expected);
});
