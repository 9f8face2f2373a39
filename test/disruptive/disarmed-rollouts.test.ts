// Taking the gate away ends the rollouts that wait, though they have no held pod, and frees the pods that wait on a node.
import { statusRef, untilCondition } from "../cluster/support/holds.ts";
import {
  apply,
  deployment,
  eventually,
  get,
  helm,
  isReady,
  kubeneeds,
  metrics,
  namespace,
  RELEASE,
  sandbox,
  untilPods,
} from "../cluster/support/index.ts";
import { expectServing, install, release, STOPPING_FIRST, untilRolledOut } from "../cluster/support/rollouts.ts";

afterAll(() => sandbox.install());

test.each([
  ["kubeneeds disarm", () => kubeneeds("disarm")],
  ["helm uninstall", () => helm(`uninstall ${RELEASE} -n ${RELEASE}`)],
])("waiting rollouts show in the metrics, and %s lets them go on", async (_name, takeAway) => {
  // Both wait for as long as a webhook may take.
  await sandbox.install(["webhookTimeoutSeconds=4"]);
  const ns = await namespace();
  const waiting = await Promise.all(
    STOPPING_FIRST.map(async (strategy) => {
      const old = await install(release(strategy, ns, 1));
      const next = await apply(release(strategy, ns, 2));
      await expectServing(next, old);
      await untilCondition(next, { status: "False" });
      return next;
    }),
  );
  const onNode = await apply(deployment(ns, "on-node", { needs: "configmap/never", mode: "init" }));
  await untilPods(onNode, ({ status }) => status.initContainerStatuses?.[0].state.running);
  await eventually(async () => {
    const scraped = await metrics();
    expect(scraped.max("kubeneeds_workloads", { state: "held" })).toBeGreaterThanOrEqual(waiting.length);
    expect(scraped.max("kubeneeds_oldest_hold_seconds")).toBeGreaterThan(0);
  });

  expect(await takeAway()).toMatchObject({ code: 0 });
  await untilPods(onNode, isReady);
  for (const each of waiting) {
    await untilRolledOut(each, 2);
    expect((await get(each)).status.conditions ?? []).not.toContainEqual(
      expect.objectContaining({ type: "kubeneeds.io/NeedsMet", status: "False" }),
    );
  }
  // Nothing corrects a status any more, so none may go on saying that a running workload's need is missing.
  for (const each of [onNode, ...waiting])
    expect((await get(statusRef(each))).status).toMatchObject({ state: "unknown", heldPods: 0, needs: [] });
});
