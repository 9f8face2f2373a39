import * as cluster from "../cluster/support/index.ts";

const {
  apply,
  deployment,
  eventually,
  kubeneeds,
  namespace,
  ref,
  RELEASE,
  sandbox,
  tenant,
  unique,
  isHeld,
  untilPods,
} = cluster;

let ns, busy, admin, viewer;

beforeAll(async () => {
  ns = await namespace();
  [admin, viewer] = await Promise.all([tenant(ns), tenant(ns, "view")]);
});
afterAll(() => sandbox.install());

test("with the gate up, why says only what the caller can know", async () => {
  const calm = `No pod is held in namespace ${ns}.\n`;
  for (const run of [kubeneeds, admin.kubeneeds])
    expect(await run(`why -n ${ns}`)).toMatchObject({ code: 0, stdout: calm });
  expect(await viewer.kubeneeds(`why -n ${ns}`)).toMatchObject({
    code: 0,
    stdout: `Your rights do not show whether the gate is up.\n${calm}`,
  });
  expect(await cluster.list(deployment(ns, "any"))).toEqual([]);
});

describe("with the gate down, why says so", () => {
  const expectDown = async (run, args, evidence) => {
    const { code, stdout } = await run(`why ${args}`);
    expect(stdout).toMatch(new RegExp(`^The gate is down: .*${evidence}`));
    expect([code, stdout]).toEqual([3, expect.not.stringContaining("No pod is held")]);
  };

  beforeAll(async () => {
    busy = await namespace();
    await untilPods(await apply(deployment(busy, "web", { needs: "configmap/a" })), isHeld);
    await sandbox.install(["replicas=0"]);
  });

  test("and that the API server refuses the pods of a workload that was waiting", async () => {
    await cluster.remove(...(await cluster.podsOf(deployment(busy, "web"))));
    await eventually(async () => {
      const { code, stdout } = await kubeneeds(`why -n ${busy}`);
      expect(stdout).toMatch(/^The gate is down: [^]*\nconfigmap\/a: missing[^]*deployment\/web +refused/);
      expect(code).toBe(1);
    });
  });

  test("to whoever may deploy, by a dry run", async () => {
    await eventually(() => expectDown(kubeneeds, `-n ${ns}`, "failed calling webhook"));
    await expectDown(admin.kubeneeds, `-n ${ns}`, "failed calling webhook");
    const { gate } = JSON.parse((await admin.kubeneeds(`why -n ${ns} -o json`)).stdout);
    expect(gate).toEqual({ up: false, reason: expect.stringContaining("failed calling webhook") });
  });

  test("to whoever is on call, by its replicas", async () => {
    const onCall = cluster.as(unique("on-call"));
    await apply({
      ...ref("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", undefined, onCall.user),
      roleRef: { kind: "ClusterRole", name: `${RELEASE}-on-call` },
      subjects: [{ kind: "User", name: onCall.user }],
    });
    await eventually(() => expectDown(onCall.kubeneeds, `-n ${ns}`, "has no ready replica"));
  });

  test("to a viewer, by a controller's Event", async () => {
    // The gate is called for a ReplicationController's pods, and not for the controller itself.
    const { template } = deployment(ns, "old", { podAnnotations: { "kubeneeds.io/needs": "configmap/a" } }).spec;
    await apply({ ...ref("v1", "ReplicationController", ns, "old"), spec: { template } });
    await eventually(() => expectDown(viewer.kubeneeds, `-n ${ns}`, "failed calling webhook"));
  });
});
