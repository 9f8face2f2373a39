// The running release does not depend on the next one.
import { untilCondition } from "../cluster/support/holds.ts";
import { apply, deployment, find, get, namespace, ref, remove, setState, waitFor } from "../cluster/support/index.ts";
import { expectReplaced, expectServing, install, migration, untilRolledOut } from "../cluster/support/rollouts.ts";

async function replaceJob(next): Promise<void> {
  await remove(next);
  await waitFor(async () => !(await find(next)));
  await apply(next);
}

test.concurrent("all eight pods serve while the next release's migration runs, and can be drained", async () => {
  const ns = await namespace();
  const annotations = { "kubeneeds.io/timeout": "30m" };
  const api = (version) =>
    deployment(ns, "api", { needs: "job/migrate --same-image", annotations, replicas: 8, image: `app:${version}` });
  const budget = await apply(migration(ns, 1), {
    ...ref("policy/v1", "PodDisruptionBudget", ns, "api"),
    spec: { minAvailable: 7, selector: { matchLabels: { app: "api" } } },
  });
  const old = await install(api(1));

  const next = migration(ns, 2, { state: "unready", labels: { app: "migrate-2" } });
  await replaceJob(next);
  await expectServing(await apply(api(2)), old);
  await untilCondition(api(2), { status: "False", message: expect.stringContaining("job/migrate") });
  await waitFor(async () => (await get(budget)).status.disruptionsAllowed === 1);

  await setState(migration(ns, 2, {}, "migrate-2"), "succeeded");
  await untilRolledOut(api(2), 2);
  await untilCondition(api(2), { status: "True" });
});

test.concurrent("an evicted pod is replaced after the next release's Job has taken the name, and failed", async () => {
  const ns = await namespace();
  const api = deployment(ns, "api", { needs: "job/migrate -l release=1" });
  await apply(migration(ns, 1, { labels: { release: "1" } }));
  await install(api);
  const next = migration(ns, 2, { labels: { release: "2" }, state: "failed" });
  await replaceJob(next);
  await waitFor(async () => (await get(next)).status.failed);
  await expectReplaced(api, 1);
});
