// Jobs that others write to while the gate holds them, and a CronJob's held runs.
import { DEPLOY_TOOLS } from "./support/deploy-tools.ts";
import { eventsOn, untilCondition } from "./support/holds.ts";
import {
  api,
  apply,
  configMap,
  cronJob,
  eventually,
  find,
  get,
  isHeld,
  job,
  list,
  namespace,
  patch,
  patchStatus,
  podsOf,
  ref,
  tryPatch,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp } from "./support/life-cycle.ts";
import { migration, untilSecondsAfter } from "./support/rollouts.ts";

const needs = "configmap/go";
const patient = { activeDeadlineSeconds: 600 };
const untilComplete = (made) => waitFor(async () => (await get(made)).status.succeeded > 0);

describe("a CronJob's held run", () => {
  const MINUTE_MS = 60_000;
  const nightly = (ns, concurrencyPolicy, jobSpec, options) => {
    const made = cronJob(ns, "nightly", { ...options, spec: { concurrencyPolicy, timeZone: "Etc/UTC" } });
    Object.assign(made.spec.jobTemplate.spec, jobSpec);
    return made;
  };

  /** The controller makes up for a run that it missed, so each call starts one at once, and gives its Job. */
  function missedRuns(made) {
    let minute = Math.floor(Date.now() / MINUTE_MS) - 60;
    return async () => {
      const due = new Date(++minute * MINUTE_MS);
      await patch(made, { spec: { schedule: `${due.getUTCMinutes()} ${due.getUTCHours()} * * *` } });
      await patchStatus(made, { lastScheduleTime: new Date(due.getTime() - MINUTE_MS / 2).toISOString() });
      return waitFor(() => find(ref("batch/v1", "Job", made.metadata.namespace, `nightly-${minute}`)));
    };
  }

  describe.each([
    ["with a held pod", {}],
    ["that is suspended", patient],
  ])("%s", (_name, jobSpec) => {
    test.concurrent("counts its timeout from the first of the runs that it replaced", async () => {
      const SECONDS = 12;
      const ns = await namespace();
      const annotations = { "kubeneeds.io/timeout": `${SECONDS}s`, "kubeneeds.io/on-timeout": "release" };
      const nextRun = missedRuns(await apply(nightly(ns, "Replace", jobSpec, { needs, annotations })));
      const began = Date.now();
      // The next run may replace the released one before it completes, so only its Event remains.
      const released = async () =>
        (await list(ref("v1", "Event", ns))).some(
          ({ reason, involvedObject }) => reason === "ReleasedOnTimeout" && involvedObject.kind === "Pod",
        );
      while (!(await released())) {
        expect(Date.now() - began).toBeLessThan(3 * SECONDS * 1000);
        await nextRun();
        await untilSecondsAfter(Date.now(), SECONDS / 4);
      }
      expect(Date.now() - began).toBeGreaterThan((SECONDS - 1) * 1000);
    });

    test.concurrent("gives way to the next release's under Forbid", async () => {
      const ns = await namespace();
      const version = (n) => nightly(ns, "Forbid", jobSpec, { needs: "job/migrate --same-image", image: `app:${n}` });
      const nextRun = missedRuns(await apply(version(2)));
      const stuck = await nextRun();
      await caughtUp(ns);
      expect((await get(stuck)).status.succeeded).toBeUndefined();
      await apply(migration(ns, 3), version(3));
      const run = await nextRun();
      expect(run.spec.template.spec.containers[0].image).toBe("app:3");
      await untilComplete(run);
    });
  });

  test.concurrent("does not give way once it has started", async () => {
    const ns = await namespace();
    const version = (n) => nightly(ns, "Forbid", {}, { needs, state: "running", image: `app:${n}` });
    const run = await missedRuns(await apply(version(1)))();
    await untilPods(version(1), isHeld);
    await apply(configMap(ns, "go"));
    await waitFor(async () => (await get(run)).status.ready === 1);
    await apply(version(2));
    await caughtUp(ns);
    expect((await get(run)).status.ready).toBe(1);
  });
});

test.concurrent.each([
  ["tracks", { "argocd.argoproj.io/tracking-id": "shop:batch/Job:shop/run" }],
  ["runs as a hook", { "argocd.argoproj.io/hook": "PreSync" }],
])("a Job that Argo CD %s is not suspended, and its pod is held", async (_name, annotations) => {
  const ns = await namespace();
  const run = await apply(job(ns, "run", { needs, annotations, spec: patient }));
  expect(run.spec.suspend).toBe(false);
  await untilPods(run, isHeld);
  await apply(configMap(ns, "go"));
  await untilComplete(run);
  expect((await get(run)).status.conditions.map(({ type }) => type)).not.toContain("Suspended");
});

test.concurrent.each(["kubectl apply", "kubectl apply --server-side"])(
  "a Job that its author suspends during the hold, by %s, stays suspended until the author resumes it",
  async (tool) => {
    const ns = await namespace();
    const run = (spec) => job(ns, "run", { needs, spec: { ...patient, ...spec } });
    await DEPLOY_TOOLS[tool]([run({})]);
    await untilCondition(run({}), { status: "False" });
    await DEPLOY_TOOLS[tool]([run({ suspend: true })]);
    await apply(configMap(ns, "go"));
    await caughtUp(ns);
    expect([(await get(run({}))).spec.suspend, await podsOf(run({}))]).toEqual([true, []]);
    await DEPLOY_TOOLS[tool]([run({ suspend: false })]);
    await untilComplete(run({}));
  },
);

test.concurrent.each(["kubectl apply", "Flux", "Helm 3", "Helm 4"])(
  "an unchanged %s with suspend: false neither releases a Job nor spends its deadline",
  async (tool) => {
    const DEADLINE = 6;
    const ns = await namespace();
    const run = job(ns, "run", { needs, spec: { activeDeadlineSeconds: DEADLINE, suspend: false } });
    await DEPLOY_TOOLS[tool]([run]);
    await untilCondition(run, { status: "False" });
    await DEPLOY_TOOLS[tool]([run]);
    await untilSecondsAfter(Date.now(), DEADLINE + 1);
    const stored = await get(run);
    expect(stored.status.conditions.map(({ type }) => type)).not.toContain("Failed");
    expect((await eventsOn(stored)).map(({ reason }) => reason)).not.toContain("ReleasedByHand");
    await apply(configMap(ns, "go"));
    await untilComplete(run);
  },
);

// This test runs alone, since it counts the API server's calls. Before 1.36 the resize is refused, after those calls.
test("a queue that resizes a suspended Job causes no call to the gate", async () => {
  const labels = { "kueue.x-k8s.io/queue-name": "batch" };
  const run = await apply(job(await namespace(), "run", { needs, labels, spec: { suspend: true } }));
  const series = /^apiserver_admission_webhook_admission_duration_seconds_count\{name="[^"]*kubeneeds\.io".* (\S+)$/gm;
  const calls = async () =>
    [...(await api.get("/metrics")).matchAll(series)].reduce((sum, [, n]) => sum + Number(n), 0);
  const containers = [{ name: "app", resources: { requests: { cpu: "2" } } }];
  await eventually(async () => {
    const before = await calls();
    await tryPatch(run, { spec: { parallelism: 2, template: { spec: { containers } } } }, "strategic");
    expect(before).toBeGreaterThan(0);
    expect(await calls()).toBe(before);
  });
});
