import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { CHART, ROOT } from "../../sandbox/names.ts";
import { helm, render } from "./support.ts";

const defaults = render();

test("the chart passes helm lint", () => {
  expect(execFileSync(helm, ["lint", "--strict", "--kube-version=1.30.0", CHART], { encoding: "utf8" })).toContain(
    "0 chart(s) failed",
  );
});

test("the default image tag is the package's version", () => {
  const { version } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));
  expect(defaults.container.image).toBe(`kubeneeds:${version}`);
});

test.each([
  [{}, [`--init-image=${defaults.container.image}`]],
  [{ imagePullSecrets: [{ name: "private" }] }, []],
  [{ imagePullSecrets: [{ name: "private" }], init: { image: "busybox" } }, ["--init-image=busybox"]],
])("with %j, mode init gets only an image that other namespaces can pull", (values, flags) => {
  expect(render(values).container.args.filter((arg) => arg.startsWith("--init-image"))).toEqual(flags);
});

test("a digest pins the gate and the uninstall hook alike", () => {
  const digest = `sha256:${"a".repeat(64)}`;
  const { container, find } = render({ image: { repository: "registry.example/gate", digest } });
  const images = [container.image, find("Job").spec.template.spec.containers[0].image];
  expect(images).toEqual([`registry.example/gate@${digest}`, `registry.example/gate@${digest}`]);
});

test("Kubernetes 1.30 is the oldest, in a vendor's spelling too", () => {
  expect(() => render({}, { kubernetes: "1.29.9" })).toThrow("kubeVersion");
  expect(render({}, { kubernetes: "1.30.0-eks-a737599" }).container.name).toBe("gate");
});

test.each([
  ["kubeneeds", "kubeneeds"],
  ["prod", "prod-kubeneeds"],
  ["kubeneeds.eu", "kubeneeds-eu"],
  [`${"a".repeat(49)}-bcd`, "a".repeat(49)],
])("release %s names its objects %s", (release, name) => {
  const { find, container } = render({}, { release });
  expect([find("Deployment").metadata.name, find("Service").metadata.name]).toEqual([name, name]);
  expect(container.args).toContain(`--name=${name}`);
});

test("values reach the gate as flags", () => {
  const { container } = render({
    failurePolicy: "Ignore",
    excludeNamespaces: ["legacy", "kube-system"],
    extraKinds: [
      { group: "argoproj.io", kind: "Rollout", resource: "rollouts", templatePath: "spec.template" },
      { group: "", kind: "ReplicationController", resource: "replicationcontrollers" },
    ],
    strictNamespaces: true,
    secrets: { enabled: true },
    limits: { records: 2_000_000 },
    service: { port: 8443 },
  });
  expect(container.args.filter((arg) => !defaults.container.args.includes(arg))).toEqual([
    "--service-port=8443",
    "--failure-policy=Ignore",
    "--exclude-namespace=legacy",
    "--extra-kind=argoproj.io/Rollout=spec.template",
    "--extra-kind=/ReplicationController",
    "--strict-namespaces",
    "--secrets",
    // Helm holds numbers as floats, and would print this one as 2e+06.
    "--max-records=2000000",
  ]);
  expect(defaults.container.args).toEqual(
    expect.arrayContaining(["--exclude-namespace=gate", "--exclude-namespace=kube-system", "--host=$(POD_IP)"]),
  );
});

test.each([
  ["768Mi", "--max-old-space-size=512 --max-semi-space-size=8 --v8-pool-size=1"],
  ["1.5Gi", "--max-old-space-size=1024 --max-semi-space-size=8 --v8-pool-size=1"],
  ["1G", "--max-old-space-size=635 --max-semi-space-size=8 --v8-pool-size=1"],
  [null, undefined],
])("a memory limit of %s gives %s", (memory, expected) => {
  const { container } = render({ resources: { limits: { memory } } });
  expect(container.env.find(({ name }) => name === "NODE_OPTIONS")?.value).toBe(expected);
});

test("the grace period outlasts the shutdown wait and a delayed request", () => {
  const { pod } = render({ shutdownSeconds: 20, webhookTimeoutSeconds: 30 });
  expect(pod.terminationGracePeriodSeconds).toBeGreaterThan(50);
});

test.each([
  [{}, { maxSurge: 1, maxUnavailable: 0 }],
  [{ hostNetwork: true }, { maxSurge: 0, maxUnavailable: 1 }],
  [
    { hostNetwork: true, replicas: 1 },
    { maxSurge: 1, maxUnavailable: 0 },
  ],
])("with %j a rollout keeps a replica", (values, expected) => {
  expect(render(values).find("Deployment").spec.strategy.rollingUpdate).toEqual(expected);
});

test("the Service and the disruption budget select the gate, and not the uninstall hook", () => {
  const labelsOf = (kind) => defaults.find(kind).spec.template.metadata.labels;
  const selectors = [
    defaults.find("Service").spec.selector,
    defaults.find("PodDisruptionBudget").spec.selector.matchLabels,
  ];
  for (const selector of selectors) {
    expect(labelsOf("Deployment")).toMatchObject(selector);
    expect(labelsOf("Job")).not.toMatchObject(selector);
  }
});

test("the uninstall hook runs where the gate may", () => {
  const placement = {
    nodeSelector: { pool: "system" },
    tolerations: [{ operator: "Exists" }],
    imagePullSecrets: [{ name: "pull" }],
  };
  const { find, pod } = render(placement);
  expect(pod).toMatchObject(placement);
  expect(find("Job").spec.template.spec).toMatchObject(placement);
});

test.each([
  ["", undefined],
  ["platform", undefined],
  ["system-node-critical", ["system-node-critical"]],
])("priorityClassName %j has a quota for %j", (priorityClassName, classes) => {
  expect(render({ priorityClassName }).find("ResourceQuota")?.spec.scopeSelector.matchExpressions[0].values).toEqual(
    classes,
  );
});

describe("cert-manager", () => {
  test.each([
    ["90m", "1h30m0s"],
    ["3661s", "1h1m1s"],
  ])("a lifetime of %s is written %s, as Go writes it back", (lifetime, duration) => {
    expect(render({ certificates: { mode: "cert-manager", lifetime } }).find("Certificate").spec.duration).toBe(
      duration,
    );
  });

  test("issues for the Service's name, into the Secret that the gate reads", () => {
    const { find, container } = render({ certificates: { mode: "cert-manager" } });
    const { spec } = find("Certificate");
    expect(spec).toMatchObject({ dnsNames: ["kubeneeds.gate.svc"], duration: "2160h0m0s" });
    expect(spec.issuerRef).toEqual({ kind: "Issuer", name: find("Issuer").metadata.name });
    expect(container.args).toContain(`--tls-secret=${spec.secretName}`);
  });

  test("uses the user's issuer in place of its own", () => {
    const issuerRef = { kind: "ClusterIssuer", name: "company" };
    const { find } = render({ certificates: { mode: "cert-manager", issuerRef } });
    expect([find("Certificate").spec.issuerRef, find("Issuer")]).toEqual([issuerRef, undefined]);
  });
});

test.each([
  [{ replicaCount: 3 }, "replicaCount"],
  [{ certificates: { lifeTime: "1d" } }, "lifeTime"],
  [{ failurePolicy: "fail" }, "failurePolicy"],
  [{ webhookTimeoutSeconds: 31 }, "webhookTimeoutSeconds"],
  [{ excludeNamespaces: ["team-*"] }, "excludeNamespaces"],
  [{ extraKinds: [{ group: "a.io", kind: "A", resource: "as", templatePath: "spec || true" }] }, "templatePath"],
  [{ rbac: { extraRules: [{ apiGroups: [""], resources: ["pods"], verbs: ["*"] }] } }, "verbs"],
  [{ certificates: { lifetime: "90" } }, "lifetime"],
  [{ resources: { limits: { memory: "512m" } } }, "memory"],
  [{ certificates: { mode: "secret" } }, "certificates.mode=secret needs certificates.secretName"],
  [{ certificates: { secretName: "mine" } }, "secretName is only for certificates.mode=secret"],
  [{ certificates: { issuerRef: { name: "ca" } } }, "issuerRef is only for certificates.mode=cert-manager"],
  [{ certificates: { mode: "cert-manager", issuerRef: { kind: "Issuer" } } }, "issuerRef needs a name"],
  [{ certificates: { mode: "cert-manager", lifetime: "30m" } }, "at least 1h for cert-manager"],
  [{ certificates: { lifetime: "5s" } }, "at least 6s"],
  [{ certificates: { caLifetime: "30d" } }, "caLifetime must be at least certificates.lifetime"],
  [{ certificates: { lifetime: "14d" }, monitoring: { alerts: { enabled: true } } }, "fires before each renewal"],
  [{ image: { tag: "1", digest: `sha256:${"0".repeat(64)}` } }, "not both"],
  [{ ports: { ops: 9443 } }, "ports.ops must differ"],
  [{ limits: { watches: 10, records: 10 } }, "at most limits.watches; limits.tenantRecords must be"],
  [{ resources: { limits: { memory: "128Mi" } } }, "at least 256Mi"],
  [{ resources: { requests: { memory: "1Gi" } } }, "requests.memory must be at most"],
  [{ extraKinds: [{ group: "apps", kind: "Deployment", resource: "deployments" }] }, "Deployment is already covered"],
  [{ podLabels: { "app.kubernetes.io/name": "other" } }, "belongs to the Deployment's selector"],
])("%j is refused", (values, message) => {
  expect(() => render(values)).toThrow(message);
});
