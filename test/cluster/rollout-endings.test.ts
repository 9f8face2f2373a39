// What ends a waiting rollout other than its needs, and what the gate says when a hold does not end as it should.
import { eventsOn, untilCondition, untilEvent, statusRef } from "./support/holds.ts";
import {
  apply,
  configMap,
  deployment,
  eventually,
  get,
  isHeld,
  isReady,
  kubectl,
  kubeneeds,
  namespace,
  patch,
  ref,
  remove,
  statefulSet,
  tryApply,
  tryPatch,
  untilPods,
  waitFor,
} from "./support/index.ts";
import {
  expectServing,
  install,
  release,
  servingOf,
  STOPPING_FIRST,
  target,
  untilRolledOut,
  untilSecondsAfter,
} from "./support/rollouts.ts";

const timeout = (after, action) => ({ "kubeneeds.io/timeout": after, "kubeneeds.io/on-timeout": action });

test.concurrent("rollout pause and resume do not start the progress deadline of a hold with a timeout", async () => {
  const DEADLINE = 10;
  const options = { annotations: timeout("10m", "hold"), spec: { progressDeadlineSeconds: DEADLINE } };
  const web = await apply(deployment(await namespace(), "web", { needs: "configmap/go", ...options }));
  const progress = async () => (await get(web)).status.conditions.find(({ type }) => type === "Progressing").reason;
  await untilPods(web, isHeld);
  await kubectl(`rollout pause ${target(web)}`);
  await waitFor(async () => (await progress()) === "DeploymentPaused");
  await kubectl(`rollout resume ${target(web)}`);
  await waitFor(async () => (await progress()) !== "DeploymentPaused");
  await untilSecondsAfter(Date.now(), DEADLINE + 4);
  expect(await progress()).not.toBe("ProgressDeadlineExceeded");
});

describe.each(STOPPING_FIRST)("the waiting rollout of %s", (strategy) => {
  async function waiting(annotations = {}) {
    const ns = await namespace();
    const old = await install(release(strategy, ns, 1));
    return { old, began: Date.now(), next: await apply(release(strategy, ns, 2, { annotations })) };
  }

  test.concurrent("raises HoldTimedOut at its timeout, and keeps its pods", async () => {
    const { old, next } = await waiting(timeout("1s", "hold"));
    await untilEvent(next, "HoldTimedOut");
    await expectServing(next, old);
  });

  test.concurrent("goes on at its timeout under on-timeout: release, and its pods do not wait again", async () => {
    const SECONDS = 12;
    const { old, next, began } = await waiting(timeout(`${SECONDS}s`, "release"));
    await waitFor(async () => (await servingOf(next)).length < old.length || Date.now() > began + SECONDS * 1000);
    expect(Date.now() - began).toBeGreaterThan((SECONDS - 1) * 1000);
    await untilRolledOut(next, 2);
    // Each of the two new pods would otherwise wait for as long again.
    expect(Date.now() - began).toBeLessThan(3 * SECONDS * 1000);
  });

  test.concurrent("goes on to its end after kubeneeds release, and the next rollout waits again", async () => {
    const { old, next } = await waiting();
    await expectServing(next, old);
    await untilCondition(next, { status: "False" });
    expect(await kubeneeds(`release ${target(next)}`)).toMatchObject({ code: 0 });
    const released = await untilRolledOut(next, 2);
    await expectServing(await apply(release(strategy, next.metadata.namespace, 3)), released);
  });

  test.concurrent("stops an old pod under update-mode: stop-first, and holds the new one", async () => {
    const { old, next } = await waiting({ "kubeneeds.io/update-mode": "stop-first" });
    await eventually(async () => expect((await servingOf(next)).length).toBeLessThan(old.length));
    await waitFor(async () => (await get(statusRef(next))).status.heldPods > 0);
    await apply(configMap(next.metadata.namespace, "v2"));
    await untilRolledOut(next, 2);
  });
});

test.concurrent("kubeneeds release frees every pod of an ordered StatefulSet", async () => {
  const set = await apply(statefulSet(await namespace(), "db", { needs: "configmap/go", replicas: 3 }));
  await untilPods(set, isHeld);
  expect(await kubeneeds(`release ${target(set)}`)).toMatchObject({ code: 0 });
  await untilPods(set, isReady, 3);
});

test.concurrent.each(["a Deployment", "a StatefulSet", "a DaemonSet"])(
  "update-mode: reject refuses a new template of %s, and passes a rollback to one that has started",
  async (strategy) => {
    const ns = await namespace();
    const options = { needs: "configmap/open", annotations: { "kubeneeds.io/update-mode": "reject" } };
    await apply(configMap(ns, "open"));
    await install(release(strategy, ns, 1, options));
    await untilRolledOut(await apply(release(strategy, ns, 2, options)), 2);
    await remove(configMap(ns, "open"));
    expect(await tryApply(release(strategy, ns, 3, options))).toMatchObject({
      code: 403,
      message: expect.stringContaining("configmap/open"),
    });
    expect(await tryApply(release(strategy, ns, 1, options), { dryRun: true })).toMatchObject({ message: "" });
    expect(await kubectl(`rollout undo ${target(release(strategy, ns, 1))}`)).toMatchObject({ code: 0 });
  },
);

test.concurrent("why, the status and the pod quote other admission that refuses a release", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "configmap/go" }));
  const [held] = await untilPods(web, isHeld);
  const message = "no pod may change today";
  const named = (kind) => ref("admissionregistration.k8s.io/v1", kind, undefined, ns);
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
    resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["pods"] }],
  };
  const freeze = await apply(
    {
      ...named("ValidatingAdmissionPolicy"),
      spec: { matchConstraints, validations: [{ expression: "false", message }] },
    },
    { ...named("ValidatingAdmissionPolicyBinding"), spec: { policyName: ns, validationActions: ["Deny"] } },
  );
  await waitFor(async () =>
    (await tryPatch(held, { metadata: { annotations: { a: "b" } } })).message.includes(message),
  );
  await apply(configMap(ns, "go"));

  await eventually(async () => expect(JSON.stringify((await get(statusRef(web))).status)).toContain(message));
  await eventually(async () =>
    expect(JSON.stringify([(await get(held)).status, await eventsOn(held), await eventsOn(web)])).toContain(message),
  );
  expect(await kubeneeds(`why ${target(web)}`)).toMatchObject({ code: 1, stdout: expect.stringContaining(message) });

  await remove(freeze);
  await untilPods(web, isReady);
  await eventually(async () => expect(JSON.stringify((await get(statusRef(web))).status)).not.toContain(message));
});

test.concurrent("a Warning Event says that another writer dropped the scheduling gate", async () => {
  const web = await apply(deployment(await namespace(), "web", { needs: "configmap/go" }));
  const [held] = await untilPods(web, isHeld);
  await untilCondition(held, { status: "False" });
  await patch(held, { spec: { schedulingGates: null } });
  await eventually(async () =>
    expect([...(await eventsOn(held)), ...(await eventsOn(web))]).toContainEqual(
      expect.objectContaining({ type: "Warning", reason: "ReleasedByHand" }),
    ),
  );
});
