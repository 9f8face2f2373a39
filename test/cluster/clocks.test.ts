// Deadlines do not run during a hold.
import { DEPLOY_TOOLS } from "./support/deploy-tools.ts";
import { untilCondition, untilEvent, untilStatus } from "./support/holds.ts";
import {
  apply,
  configMap,
  cronJob,
  deployment,
  eventually,
  find,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  kubeneeds,
  list,
  metrics,
  namespace,
  patch,
  podsOf,
  ref,
  sandbox,
  tenant,
  tryApply,
  untilPods,
  waitFor,
} from "./support/index.ts";
import { caughtUp, expectStillHeld } from "./support/life-cycle.ts";
import { enforce, heldBy, namespaceUnder, policy } from "./support/policies.ts";

const needs = "configmap/go";
const DEADLINE = 4;
const limited = { spec: { activeDeadlineSeconds: DEADLINE } };
const patient = { spec: { activeDeadlineSeconds: 600 } };
const timeout = (after, action = "hold") => ({ "kubeneeds.io/timeout": after, "kubeneeds.io/on-timeout": action });
const conditionOf = async (object, type) => (await get(object)).status.conditions?.find((each) => each.type === type);
const untilComplete = (made) => waitFor(() => conditionOf(made, "Complete"));
const outlast = ({ metadata }, seconds) =>
  waitFor(() => Date.now() > Date.parse(metadata.creationTimestamp) + seconds * 1000);

describe("a Job with activeDeadlineSeconds", () => {
  test.concurrent.each([
    ["its annotation", (ns) => job(ns, "run", { needs, ...limited })],
    ["its template", (ns) => job(ns, "run", { podAnnotations: { "kubeneeds.io/needs": needs }, ...limited })],
    ["a policy", (ns) => job(ns, "run", limited)],
  ])(
    "that %s would hold is suspended, shows as held, and completes after its deadline's length",
    async (source, build) => {
      const ns = await (source === "a policy"
        ? namespaceUnder(await enforce(policy({ needs: [needs] })))
        : namespace());
      const { body: run, warnings } = await tryApply(build(ns));
      expect([run.spec.suspend, warnings.join()]).toEqual([true, expect.not.stringContaining("keeps running")]);
      await untilStatus(run, { state: "missing", waitingFor: needs, heldPods: 1 });
      await Promise.all([untilEvent(run, "Held"), untilCondition(run, { status: "False", reason: "Held" })]);
      await eventually(async () => expect((await metrics()).max("kubeneeds_suspended_jobs")).toBeGreaterThan(0));
      expect(await kubeneeds(`why job/run -n ${ns}`)).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/held for .*is suspended.*configmap\/go: missing/s),
      });
      await outlast(run, DEADLINE + 1);
      await apply(configMap(ns, "go"));
      await Promise.all([untilComplete(run), untilEvent(run, "Released"), untilStatus(run, { heldPods: 0 })]);
    },
  );

  async function runNightly(ns, options) {
    const nightly = cronJob(ns, "nightly", options);
    Object.assign(nightly.spec.jobTemplate.spec, patient.spec);
    const { spec, metadata } = await apply(nightly);
    // As the controller does, which would only act at the next full minute.
    const controller = sandbox.api.as("system:serviceaccount:kube-system:cronjob-controller");
    const ownerReferences = [
      { apiVersion: "batch/v1", kind: "CronJob", name: "nightly", uid: metadata.uid, controller: true },
    ];
    const run = await controller.post(`/apis/batch/v1/namespaces/${ns}/jobs`, {
      metadata: { name: "nightly-1", ownerReferences },
      spec: spec.jobTemplate.spec,
    });
    expect(run.spec.suspend).toBe(true);
    await untilStatus(await get(nightly), { heldPods: 1 });
    return { ...run, apiVersion: "batch/v1", kind: "Job" };
  }

  test.concurrent("is suspended when its CronJob makes it", async () => {
    const ns = await namespace();
    const run = await runNightly(ns, { needs });
    await apply(configMap(ns, "go"));
    await untilComplete(run);
  });

  test.concurrent("keeps its CronJob's latest needs once it is orphaned", async () => {
    const ns = await namespace();
    const run = await runNightly(ns, { needs: "configmap/typo" });
    await patch(ref("batch/v1", "CronJob", ns, "nightly"), {
      metadata: { annotations: { "kubeneeds.io/needs": needs } },
    });
    await waitFor(async () => (await get(run)).metadata.annotations["kubeneeds.io/record"].includes(needs));
    expect(await kubectl(`delete cronjob/nightly --cascade=orphan -n ${ns}`)).toMatchObject({ code: 0 });
    await untilStatus(run, { waitingFor: needs, heldPods: 1 });
    expect((await get(run)).spec.suspend).toBe(true);
    await apply(configMap(ns, "go"));
    await untilComplete(run);
  });

  test.concurrent.each([
    ["whose needs are met", { needs: "serviceaccount/default", ...patient }],
    ["under warn", { needs, mode: "warn", ...patient }],
    ["with no deadline", { needs }],
    ["that a queue will resume", { needs, labels: { "kueue.x-k8s.io/queue-name": "batch" }, ...patient }],
  ])("%s is not suspended", async (_name, options) => {
    expect((await apply(job(await namespace(), "run", options))).spec.suspend).toBe(false);
  });

  test.concurrent("that its author suspended stays so, and its pods are still checked", async () => {
    const ns = await namespace();
    const [met, unmet] = await Promise.all(
      [needs, "configmap/never"].map((each, index) =>
        apply(job(ns, `run-${index}`, { needs: each, spec: { ...patient.spec, suspend: true } })),
      ),
    );
    await apply(configMap(ns, "go"));
    await caughtUp(ns);
    expect((await get(met)).spec.suspend).toBe(true);
    await untilPods(await patch(unmet, { spec: { suspend: false } }), isHeld);
  });

  test.concurrent("obeys timeout, and its pod is then not held all over again", async () => {
    const ns = await namespace();
    const warns = await apply(job(ns, "warns", { needs, annotations: timeout("1s"), ...patient }));
    const goes = await apply(
      job(ns, "goes", { needs, annotations: timeout(`${DEADLINE + 1}s`, "release"), ...limited }),
    );
    await Promise.all([untilEvent(warns, "HoldTimedOut"), untilEvent(goes, "ReleasedOnTimeout"), untilComplete(goes)]);
    expect((await get(warns)).spec.suspend).toBe(true);
  });

  test.concurrent("that a tenant resumes gets no pod past a policy, and release tells the tenant so", async () => {
    const gate = await enforce(policy({ needs: [needs] }));
    const ns = await namespaceUnder(gate);
    const [user, run] = await Promise.all([tenant(ns), apply(job(ns, "run", patient))]);
    expect(await user.kubeneeds(`release job/run -n ${ns}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("takes the verb release"),
    });
    expect((await get(run)).spec.suspend).toBe(true);
    await user.patch(run, { spec: { suspend: false } });
    const [held] = await heldBy(gate, run);
    await waitFor(async () => !(await get(run)).metadata.labels["kubeneeds.io/held"]);
    await expectStillHeld(held);
  });

  test.concurrent("runs after kubeneeds release", async () => {
    const ns = await namespace();
    const run = await apply(job(ns, "run", { needs, spec: { ...patient.spec, parallelism: 2, completions: 2 } }));
    expect(await kubeneeds(`release job/run -n ${ns}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("job/run released"),
    });
    await Promise.all([untilComplete(run), untilEvent(run, "ReleasedByHand")]);
  });

  test.concurrent.each(["Helm 3", "Helm 4"])("that is a hook of %s outlasts its deadline", async (tool) => {
    const ns = await namespace();
    const hook = job(ns, "hook", { needs, annotations: { "helm.sh/hook": "post-install" }, ...limited });
    const install = DEPLOY_TOOLS[tool]([hook, configMap(ns, "other")], "--timeout=60s");
    await outlast(await waitFor(() => find(hook)), DEADLINE + 1);
    await apply(configMap(ns, "go"));
    expect(await install).toContain("STATUS: deployed");
  });
});

describe("a Deployment's progress deadline", () => {
  const SECONDS = 8;
  const web = (ns, options = {}) =>
    deployment(ns, "web", {
      needs,
      annotations: timeout("10m"),
      spec: { progressDeadlineSeconds: SECONDS },
      ...options,
    });
  const untilFailed = (made) =>
    waitFor(async () => (await conditionOf(made, "Progressing")).reason === "ProgressDeadlineExceeded");

  test.concurrent.each(["Helm 3", "Helm 4"])("stands still, so %s --wait and rollout status succeed", async (tool) => {
    const ns = await namespace();
    const install = DEPLOY_TOOLS[tool]([web(ns)], "--wait", "--timeout=90s");
    const made = await waitFor(() => find(web(ns)));
    const rollout = kubectl(`rollout status deployment/web -n ${ns}`);
    await outlast(made, SECONDS + 4);
    const { metadata } = await get(made);
    await apply(configMap(ns, "go"));
    expect([await install, (await rollout).code]).toEqual([expect.stringContaining("STATUS: deployed"), 0]);

    const periods = (Date.now() - Date.parse(metadata.creationTimestamp)) / 1000 / SECONDS;
    const writes = (await sandbox.gateRequests()).filter(
      (each) => each.namespace === ns && each.verb === "patch" && each.resource === "deployments",
    );
    expect(writes.length).toBeLessThanOrEqual(3 * periods);
    expect([(await get(made)).metadata.generation, await list(ref("apps/v1", "ReplicaSet", ns))]).toEqual([
      metadata.generation,
      [expect.anything()],
    ]);
  });

  test.concurrent("runs again after the release, so a broken rollout still fails", async () => {
    const ns = await namespace();
    const made = await apply(web(ns, { state: "unready" }));
    await outlast(made, SECONDS / 2 - 1);
    const releasedAt = Date.now();
    await apply(configMap(ns, "go"));
    await untilFailed(made);
    expect(Date.parse((await conditionOf(made, "Progressing")).lastUpdateTime)).toBeGreaterThan(
      releasedAt + (SECONDS - 2) * 1000,
    );
    expect((await podsOf(made)).map((each) => isHeld(each) || isReady(each))).toEqual([false]);
  });

  test.concurrent.each([
    ["with no timeout", { annotations: {} }],
    ["once the hold has timed out", { annotations: timeout("1s") }],
    ["once a need has failed", { needs: "job/broken" }],
  ])("runs %s", async (_name, options) => {
    const ns = await namespace();
    await apply(job(ns, "broken", { state: "failed" }));
    const made = await apply(web(ns, options));
    await untilFailed(made);
    await eventually(async () => expect((await podsOf(made)).map(isHeld)).toEqual([true]));
  });
});
