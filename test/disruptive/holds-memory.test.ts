import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventsOn, statusRef, untilCondition, untilEvent, untilStatus } from "../cluster/support/holds.ts";
import {
  apply,
  configMap,
  deployment,
  eventually,
  waitFor,
  find,
  get,
  helm,
  isHeld,
  isReady,
  job,
  kubeneeds,
  namespace,
  patch,
  pod,
  podsOf,
  remove,
  sandbox,
  setState,
  untilPods,
} from "../cluster/support/index.ts";

const untilGone = (object) => waitFor(async () => (await find(object)) === undefined);
const fleeting = (ns, name, options = {}) => job(ns, name, { ...options, spec: { ttlSecondsAfterFinished: 0 } });
const REMEMBERED = { state: "ready", needs: [{ reason: "completed, and was deleted since" }] };

test.concurrent("a Job deleted the instant it completes stays met for new revisions, until another takes its name", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { needs: "job/migrate" }));
  await untilPods(web, isHeld);
  await untilGone(await apply(fleeting(ns, "migrate")));
  await untilStatus(web, REMEMBERED);
  await patch(web, { spec: { replicas: 2 } });
  await untilPods(web, isReady, 2);
  expect(await kubeneeds(`why deployment/web -n ${ns}`)).toMatchObject({
    code: 0,
    stdout: "deployment/web: not held (its needs are met)\n",
  });

  const again = await apply(job(ns, "migrate", { state: "running" }));
  await apply(deployment(ns, "web", { needs: "job/migrate", replicas: 2, image: "app:2" }));
  await untilStatus(web, { state: "waiting", heldPods: 1 });
  await remove(again);
  await untilStatus(web, { state: "missing", heldPods: 1 });
});

test.concurrent("a reinstalled workload does not inherit a remembered Job", async () => {
  const ns = await namespace();
  const manifest = deployment(ns, "web", { needs: "job/migrate" });
  const first = await apply(manifest);
  await untilGone(await apply(fleeting(ns, "migrate")));
  await untilStatus(first, REMEMBERED);
  await remove(first);
  await untilStatus(await apply(manifest), { state: "missing", heldPods: 1 });
});

test.concurrent("a Job in another namespace is remembered without its labels", async () => {
  const [ns, other] = await Promise.all([namespace(), namespace()]);
  const web = await apply(deployment(ns, "web", { needs: `job/migrate -n ${other}` }));
  await untilStatus(web, { state: "missing", heldPods: 1 });
  await untilGone(await apply(fleeting(other, "migrate", { labels: { team: "private" } })));
  expect(JSON.stringify(await untilStatus(web, { ...REMEMBERED, heldPods: 0 }))).not.toContain("private");
});

test.concurrent.each(["before-hook-creation", "before-hook-creation,hook-succeeded"])(
  "helm upgrade waits for this release's hook, not the last one's (%s)",
  async (deletePolicy) => {
    const ns = await namespace();
    const chart = mkdtempSync(join(tmpdir(), "kubeneeds-chart-"));
    const version = "v{{ .Release.Revision }}";
    const annotations = { "helm.sh/hook": "post-install,post-upgrade", "helm.sh/hook-delete-policy": deletePolicy };
    const hook = job(ns, "migrate", { annotations, labels: { version }, state: "running" });
    const web = deployment(ns, "web", { needs: `job/migrate -l version=${version}`, image: `app:${version}` });
    mkdirSync(join(chart, "templates"));
    writeFileSync(join(chart, "Chart.yaml"), "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    writeFileSync(join(chart, "templates/all.yaml"), [hook, web].map((each) => JSON.stringify(each)).join("\n---\n"));
    try {
      for (const release of ["v1", "v2"]) {
        const upgrade = helm(["upgrade", "--install", "shop", chart, "-n", ns, "--timeout", "40s"]);
        const ofRelease = async () =>
          (await podsOf(web)).filter(({ spec }) => spec.containers[0].image === `app:${release}`);
        const running = await waitFor(
          async () => (await podsOf(hook)).find(({ metadata }) => metadata.labels.version === release) ?? false,
        );
        await untilStatus(await get(web), {
          state: "waiting",
          heldPods: 1,
          waitingFor: `job/migrate -l version=${release}`,
        });
        expect((await ofRelease()).map(isHeld)).toEqual([true]);

        await setState(running, "succeeded");
        expect(await upgrade).toMatchObject({ code: 0 });
        await eventually(async () => expect((await ofRelease()).map(isReady)).toEqual([true]));
        await untilStatus(await get(web), deletePolicy.includes("succeeded") ? REMEMBERED : { state: "ready" });
      }
    } finally {
      rmSync(chart, { recursive: true });
    }
  },
);

test("holds, memory and timeouts outlive a kill of both replicas, and the commands work meanwhile", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "brief"));
  const revision = { "kubeneeds.io/scope": "revision" };
  const [web, started, urgent] = await Promise.all([
    apply(deployment(ns, "web", { needs: "job/migrate, configmap/go", replicas: 2 })),
    apply(deployment(ns, "started", { needs: "configmap/brief", annotations: revision })),
    apply(deployment(ns, "urgent", { needs: "configmap/never" })),
  ]);
  await untilGone(await apply(fleeting(ns, "migrate")));
  await Promise.all([untilStatus(web, { waitingFor: "configmap/go", heldPods: 2 }), untilPods(urgent, isHeld)]);
  await eventually(async () => expect((await get(statusRef(web))).status).toHaveProperty("jobs"));
  await Promise.all([untilPods(started, isReady), untilStatus(started, { started: {} })]);
  await remove(configMap(ns, "brief"));
  const [held] = await untilPods(web, isHeld, 2);
  await untilCondition(held, { status: "False" });
  const timeoutMs = 6000;
  const annotations = { "kubeneeds.io/timeout": `${timeoutMs}ms`, "kubeneeds.io/on-timeout": "release" };
  const timed = await apply(pod(ns, "timed", { needs: "configmap/never", annotations }));

  // Frozen first: the sandbox would restart a killed replica before the commands had run.
  const gates = await sandbox.gates();
  expect(gates).toHaveLength(2);
  for (const { pid } of gates) process.kill(pid, "SIGSTOP");
  try {
    const why = await kubeneeds(`why deployment/web -n ${ns}`);
    expect(why.stdout).toMatch(/^The gate is down: /);
    expect(why.stdout).toMatch(/^deployment\/web: 2 pods held for \d+s\n└─ configmap\/go: missing \(not found\)\n/m);
    await apply(configMap(ns, "go"));
    const [met, release] = await Promise.all([
      kubeneeds(`why deployment/web -n ${ns}`),
      kubeneeds(`release deployment/urgent -n ${ns}`),
    ]);
    expect(met).toMatchObject({ code: 1, stdout: expect.stringContaining("its needs are met, so the gate") });
    expect(release.code).toBe(0);
    await untilPods(urgent, isReady);
    await waitFor(() => Date.now() > Date.parse(timed.metadata.creationTimestamp) + timeoutMs);
    expect([await get(held), await get(timed)].map(isHeld)).toEqual([true, true]);
  } finally {
    for (const { pid } of gates) process.kill(pid, "SIGKILL");
    await waitFor(async () =>
      (await sandbox.gates()).every(({ ready, pid }) => ready && gates.every((old) => old.pid !== pid)),
    );
  }
  const backAt = Date.now();
  await sandbox.gateReady();

  // A clock that began again with the gate would run for nearly the whole timeout from here.
  const released = await untilCondition(timed, { reason: "ReleasedOnTimeout" });
  expect(Date.parse(released.lastTransitionTime)).toBeLessThan(backAt + timeoutMs / 2);
  await untilPods(web, isReady, 2);
  await patch(started, { spec: { replicas: 2 } });
  await untilPods(started, isReady, 2);
  await untilEvent(held, "Released");
  expect((await eventsOn(held)).map(({ reason, count }) => `${reason} x${count}`).sort()).toEqual([
    "Held x1",
    "Released x1",
  ]);
  await untilStatus(web, { state: "ready", heldPods: 0 });
});
