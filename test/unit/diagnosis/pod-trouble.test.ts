import { claimsOf, crashLoop, failedPulls, requiredConfig } from "../../../src/diagnosis/pod-trouble.ts";

const spec = {
  initContainers: [{ name: "init", image: "init:1", env: [{ valueFrom: { secretKeyRef: { name: "key" } } }] }],
  containers: [
    {
      name: "app",
      image: "app:1",
      resources: { limits: { memory: "64Mi" } },
      envFrom: [{ configMapRef: { name: "extras", optional: true } }],
    },
  ],
  volumes: [
    { name: "tls", secret: { secretName: "cert" } },
    { name: "all", projected: { sources: [{ configMap: { name: "ca" } }, { serviceAccountToken: {} }] } },
    { name: "data", persistentVolumeClaim: { claimName: "db-data" } },
    { name: "scratch", ephemeral: {} },
  ],
};
const pod = (phase, status = {}, list = "containerStatuses") => ({
  metadata: { name: "db-0" },
  spec,
  status: { phase, [list]: [{ name: list === "containerStatuses" ? "app" : "init", ...status }] },
});

test("a pod's claims and required configuration come from every place that can name one", () => {
  expect(claimsOf(pod("Pending"))).toEqual(["db-data", "db-0-scratch"]);
  expect(requiredConfig(pod("Pending")).map(({ resource, name, user }) => `${resource.kind} ${name}, ${user}`)).toEqual(
    ["Secret cert, volume tls", "ConfigMap ca, volume all", "Secret key, container init"],
  );
});

test("configuration that was deleted under a running container is not blamed", () => {
  expect(requiredConfig(pod("Running", { state: { running: {} } }))).toEqual([]);
});

test("an init container's image counts, as its author spelt it", () => {
  const status = { image: "mirror/init:1", state: { waiting: { reason: "ImagePullBackOff" } } };
  expect(failedPulls(pod("Pending", status, "initContainerStatuses"))).toEqual([
    { image: "init:1", why: "ImagePullBackOff" },
  ]);
});

const killed = { terminated: { exitCode: 137, reason: "OOMKilled" } };
const oom =
  "CrashLoopBackOff: container app keeps ending, last with exit code 137 (OOMKilled, at its memory limit of 64Mi)";

test.each([
  [
    "backing off",
    pod("Running", { restartCount: 4, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: killed }),
    oom,
  ],
  ["between two back-offs", pod("Running", { restartCount: 4, state: killed }), oom],
  ["ended once", pod("Running", { restartCount: 0, state: killed }), undefined],
  ["running again", pod("Running", { restartCount: 4, state: { running: {} }, lastState: killed }), undefined],
  ["failed for good", pod("Failed", { restartCount: 4, state: killed }), undefined],
])("a crash loop: %s", (_name, object, reason) => expect(crashLoop(object)?.reason).toBe(reason));
