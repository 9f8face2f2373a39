import { describe, expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { AUDITED } from "../sandbox/audit.ts";
import { MARKER, untilUnmet } from "../cluster/support/admission.ts";
import {
  apply,
  configMap,
  create,
  cronJob,
  daemonSet,
  deployment,
  eventually,
  waitFor,
  find,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  list,
  namespace,
  patch,
  pod,
  ref,
  sandbox,
  statefulSet,
  tryApply,
  tryCreate,
  tryPatch,
  untilPods,
  workload,
  WORKLOAD_KINDS,
} from "../cluster/support/index.ts";

const needs = "configmap/a, configmap/b";
const LINES = "  - configmap/a: missing (not found)\n  - configmap/b: missing (not found)";
const meet = (ns) => apply(configMap(ns, "a"), configMap(ns, "b"));
const started = (each) => !isHeld(each) && ["Running", "Succeeded"].includes(each.status.phase);

/** One workload of each kind in one namespace, named after its kind. */
async function everyKind(options) {
  const ns = await namespace();
  const all = WORKLOAD_KINDS.map((kind) => workload(kind, ns, kind.toLowerCase(), options));
  const each = (act, objects = all) =>
    Promise.all(objects.map((one) => act(one, `${one.metadata.name}/`.repeat(2).slice(0, -1))));
  return {
    ns,
    all,
    each,
    runCronJob: async () => expect((await kubectl(`create job run --from cronjob/cronjob -n ${ns}`)).code).toBe(0),
    allPods: (check) => each((one) => untilPods(one, check, one.kind === "DaemonSet" ? 2 : 1)),
  };
}

describe("on all seven kinds", () => {
  test.concurrent("hold admits with a warning, gates the pods, and releases them", async () => {
    const { ns, each, runCronJob, allPods } = await everyKind({ needs });
    await each(async (one, title) => {
      const { code, warnings } = await tryCreate(one);
      const lead = one.kind === "Pod" ? `${title} is held` : `new pods of ${title} will be held`;
      expect(code).toBe(201);
      const rest = one.kind === "CronJob" ? [expect.stringContaining("concurrencyPolicy")] : [];
      expect(warnings).toEqual([`${lead} for configmap/a: missing, configmap/b: missing`, ...rest]);
    });
    await runCronJob();
    await allPods((one) => isHeld(one) && one.metadata.labels["kubeneeds.io/held"] === "true");
    await meet(ns);
    await allPods((one) => started(one) && !("kubeneeds.io/held" in one.metadata.labels));
  });

  test.concurrent("reject refuses with every unmet need, and does not judge the pods of what it admitted", async () => {
    const { ns, each, runCronJob, allPods } = await everyKind({ needs, mode: "reject" });
    await each(async (one, title) => {
      const { code, message } = await tryCreate(one);
      expect([code, message]).toEqual([403, expect.stringContaining(`${title} has unmet needs:\n${LINES}`)]);
    });
    await meet(ns);
    await each(async (one) => expect(await tryCreate(one)).toMatchObject({ code: 201, warnings: [] }));
    await runCronJob();
    await allPods(started);

    await kubectl(`delete configmap a b -n ${ns}`);
    const web = deployment(ns, "deployment", { needs, mode: "reject", image: "app:2" });
    await eventually(async () => expect((await tryApply(web, { dryRun: true })).code).toBe(403));
    await patch(web, { spec: { replicas: 2 } });
    await untilPods(web, isReady, 2);
  });

  test.concurrent("reject-pods admits the workload and refuses its pods until the needs are met", async () => {
    const { ns, all, each, runCronJob, allPods } = await everyKind({ needs, mode: "reject-pods" });
    const [bare, ...controllers] = all;
    expect(await tryCreate(bare)).toMatchObject({ code: 403, message: expect.stringContaining(LINES) });
    await each(async (one, title) => {
      expect((await tryCreate(one)).warnings[0]).toContain(`new pods of ${title} will be refused for configmap/a`);
    }, controllers);
    await runCronJob();
    await eventually(async () => {
      const refused = (await list(ref("v1", "Event", ns))).filter(({ message }) => message.includes(LINES));
      expect(new Set(refused.map(({ involvedObject }) => involvedObject.name)).size).toBe(6);
    });
    expect(await list(ref("v1", "Pod", ns))).toEqual([]);
    await meet(ns);
    await create(bare);
    await allPods(started);
  });

  test.concurrent("warn admits with warnings, and the pods start", async () => {
    const { each, runCronJob, allPods } = await everyKind({ needs, mode: "warn" });
    await each(async (one, title) => {
      const warnings = ["a", "b"].map((name) => `${title} needs configmap/${name}: missing (not found)`);
      expect(await tryCreate(one)).toMatchObject({ code: 201, warnings });
    });
    await runCronJob();
    await allPods(started);
  });

  test.concurrent("update-mode judges updates, while creates follow mode", async () => {
    const { ns, each } = await everyKind({ needs, annotations: { "kubeneeds.io/update-mode": "reject" } });
    const redeclare = (one) => tryPatch(one, { metadata: { annotations: { "kubeneeds.io/timeout": "1h" } } });
    await each(async (one) => {
      await apply(one);
      expect(await redeclare(one)).toMatchObject({ code: 403, message: expect.stringContaining(LINES) });
      expect((await tryPatch(one, { metadata: { labels: { team: "a" } } })).code).toBe(200);
      if (["Pod", "Job"].includes(one.kind)) return;
      const next = JSON.parse(JSON.stringify(one).replace("app:1", "app:2"));
      expect((await tryApply(next)).code).toBe(403);
    });
    await meet(ns);
    await each(async (one) => expect((await redeclare(one)).code).toBe(200));
  });

  test.concurrent("a malformed declaration is refused in every mode but warn", async () => {
    for (const mode of ["hold", "delay", "reject", "reject-pods", "warn"]) {
      const { each } = await everyKind({ needs: "configmap/a\nservice/db --fro create", mode });
      await each(async (one) => {
        const { code, message, warnings } = await tryCreate(one, { dryRun: true });
        expect(code).toBe(mode === "warn" ? 201 : 403);
        expect(message + warnings).toContain('"service/db --fro create": unknown flag "--fro"; did you mean --for?');
      });
    }
  });
});

describe("declarations", () => {
  const on = (need, more = {}) => ({ "kubeneeds.io/needs": need, ...more });

  test.concurrent("needs on the workload, job template and pod template add up", async () => {
    const ns = await namespace();
    const nightly = cronJob(ns, "nightly", { needs: "configmap/a", podAnnotations: on("configmap/c") });
    nightly.spec.jobTemplate.metadata = { annotations: on("configmap/b") };
    expect((await tryCreate(nightly)).warnings.join()).toMatch(/configmap\/a.*configmap\/b.*configmap\/c/);
    await kubectl(`create job run --from cronjob/nightly -n ${ns}`);
    await untilPods(nightly, isHeld);
    await apply(configMap(ns, "b"), configMap(ns, "c"));
    await untilUnmet(nightly, "configmap/a");
    await untilPods(nightly, isHeld);
    await meet(ns);
    await untilPods(nightly, started);
  });

  test.concurrent("needs on the template alone hold its pods, with no marker", async () => {
    const ns = await namespace();
    const web = await apply(deployment(ns, "web", { podAnnotations: on(needs) }));
    expect(web.spec.template.metadata.annotations).toEqual(on(needs));
    await untilPods(web, isHeld);
    await meet(ns);
    await untilPods(web, isReady);
  });

  test.concurrent("the template's mode wins, and the workload's reaches the template's needs", async () => {
    const ns = await namespace();
    const inner = (mode) => ({ "kubeneeds.io/mode": mode });
    const strict = deployment(ns, "strict", { needs, mode: "warn", podAnnotations: inner(" Reject ") });
    expect((await tryCreate(strict)).code).toBe(403);
    const held = await apply(deployment(ns, "held", { needs, mode: "reject", podAnnotations: inner("hold") }));
    const warned = await apply(deployment(ns, "warned", { mode: "warn", podAnnotations: on(needs) }));
    await untilPods(held, isHeld);
    await untilPods(warned, isReady);
  });

  test.concurrent("a misspelt mode is refused, a misspelt key warned of, and an empty list is nothing", async () => {
    const ns = await namespace();
    expect((await tryCreate(deployment(ns, "a", { needs, mode: "rejcet" }))).message).toContain("did you mean reject?");
    const { warnings } = await tryCreate(deployment(ns, "b", { needs, annotations: { "kubeneeds.io/mdoe": "warn" } }));
    expect(warnings).toContain("unknown annotation kubeneeds.io/mdoe; did you mean kubeneeds.io/mode?");
    for (const [name, empty] of Object.entries({ blank: " \n", comment: "# none yet\n", list: "[]" })) {
      const { body, warnings } = await tryCreate(deployment(ns, name, { needs: empty }));
      expect([warnings, body.spec.template.metadata.annotations?.[MARKER]]).toEqual([[], undefined]);
      await untilPods(body, isReady);
    }
  });

  test.concurrent("needs that the gate cannot check where they stand are refused, with the way out", async () => {
    const ns = await namespace();
    const refusal = async (object) => (await tryCreate(object)).message;
    const local = "pods -l app=agent --same-node";
    expect(await refusal(deployment(ns, "a", { needs: local }))).toContain("works only for DaemonSets");
    expect(await refusal(daemonSet(ns, "a", { needs: local, mode: "reject" }))).toContain("use hold or reject-pods");
    const many = Array.from({ length: 65 }, (_, index) => `cm/c${index}`).join("\n");
    expect(await refusal(pod(ns, "a", { needs: many }))).toMatch(/malformed.*64/s);
    expect(await refusal(pod(ns, "a", { needs: `cm/a # ${"x".repeat(9000)}` }))).toMatch(/malformed.*(8 KiB|8192)/s);
  });
});

describe("warnings", () => {
  const met = "serviceaccount/default";
  const recreate = { strategy: { type: "Recreate" } };

  test.concurrent.each([
    ["Recreate", deployment, { spec: recreate }, []],
    ["a StatefulSet", statefulSet, {}, []],
    ["a DaemonSet", daemonSet, {}, []],
    [
      "a queued Job's deadline",
      job,
      { spec: { activeDeadlineSeconds: 60, suspend: true } },
      ["activeDeadlineSeconds (60) keeps running"],
    ],
    ["overlapping runs", cronJob, {}, ["concurrencyPolicy is Allow"]],
    ["a rolling Deployment", deployment, {}, []],
  ])("the cost of a hold: %s", async (_name, build, options, wanted) => {
    const { warnings } = await tryCreate(build("default", "costly", { needs: met, ...options }), { dryRun: true });
    expect(warnings).toEqual(wanted.map((text) => expect.stringContaining(text)));
  });

  test.concurrent.each([20, 64])("%i long needs all reach the user, within the API server's budget", async (count) => {
    const names = Array.from({ length: count }, (_, index) => `settings-of-the-payments-team-${index}-eu`);
    const long = deployment(await namespace(), "w".repeat(60), { needs: names.map((n) => `pod/${n}`).join() });
    const { warnings } = await tryCreate(long, { dryRun: true });
    expect(warnings).toEqual([expect.stringContaining(names.map((name) => `pod/${name}: missing`).join(", "))]);
  });

  test.concurrent("what warn let through reaches the audit log", async () => {
    await create(deployment(await namespace({ name: AUDITED }), "web", { needs, mode: "warn" }));
    const [{ log }] = await sandbox.gates();
    const unmet = "configmap/a: missing (not found); configmap/b: missing (not found)";
    await waitFor(() =>
      readFileSync(`${dirname(log)}/audit.log`, "utf8").includes(`"warn.workloads.kubeneeds.io/unmet":"${unmet}"`),
    );
  });

  test.concurrent("an object's own text, with newlines, stays one warning", async () => {
    const ns = await namespace();
    await apply(configMap(ns, "a", { stage: "one\ntwo\u001b[2J" }));
    const { warnings } = await tryCreate(
      pod(ns, "p", { needs: "cm/a --for jsonpath={.data.stage}=done", mode: "warn" }),
    );
    expect(warnings).toEqual([expect.stringMatching(/waiting .*one.*two/)]);
  });
});

describe("pods", () => {
  test.concurrent("one with nodeName cannot be held, so it is refused at once", async () => {
    const ns = await namespace();
    const pinned = pod(ns, "pinned", { needs, podSpec: { nodeName: "node-1" } });
    expect((await tryCreate(pinned)).message).toContain(`spec.nodeName cannot be held:\n${LINES}`);
    const { warnings } = await tryCreate(deployment(ns, "web", { needs, podSpec: { nodeName: "node-1" } }));
    expect(warnings.join()).toContain("sets nodeName, so its pods cannot be held");
    await meet(ns);
    expect((await tryCreate(pinned)).code).toBe(201);
  });

  test.concurrent("one with generateName is held, and others' scheduling gates are kept", async () => {
    const ns = await namespace();
    const other = { name: "example.com/quota" };
    const nameless = pod(ns, "p", { needs, podSpec: { schedulingGates: [other] } });
    const made = await create({ ...nameless, metadata: { ...nameless.metadata, name: undefined, generateName: "p-" } });
    expect(made.spec.schedulingGates).toEqual([other, { name: "kubeneeds.io/needs" }]);
    await meet(ns);
    await eventually(async () => expect((await get(made)).spec.schedulingGates).toEqual([other]));
  });

  test.concurrent("a dry run gets the same answer, and leaves nothing behind", async () => {
    const ns = await namespace();
    const dry = (object) => tryCreate(object, { dryRun: true });
    expect(isHeld((await dry(pod(ns, "dry", { needs }))).body)).toBe(true);
    expect((await dry(deployment(ns, "dry", { needs, mode: "reject" }))).code).toBe(403);
    expect((await dry(deployment(ns, "dry", { needs }))).body.spec.template.metadata.annotations[MARKER]).toBe("true");
    await untilUnmet(await apply(pod(ns, "wet", { needs })), "configmap/a", "configmap/b");
    const statuses = await list(ref("kubeneeds.io/v1alpha1", "NeedsStatus", ns));
    expect(statuses.map(({ metadata }) => metadata.name)).toEqual(["pod-wet"]);
    expect((await list(ref("v1", "Event", ns))).filter(({ involvedObject }) => involvedObject.name === "dry")).toEqual(
      [],
    );
  });

  test.concurrent("forged ownerReferences do not pass a pod off as a controller's", async () => {
    const ns = await namespace();
    const owner = await apply(workload("ReplicaSet", ns, "owner", { replicas: 0 }));
    const forged = pod(ns, "forged", { needs, mode: "reject" });
    const { name, uid } = owner.metadata;
    forged.metadata.ownerReferences = [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid, controller: true }];
    expect((await tryCreate(forged)).code).toBe(403);
    expect(await find(forged)).toBeUndefined();
  });

  test.concurrent("a ReplicationController is never judged, so its pods are", async () => {
    const ns = await namespace();
    const podAnnotations = { "kubeneeds.io/needs": needs, "kubeneeds.io/mode": "delay" };
    const { template } = deployment(ns, "old", { podAnnotations }).spec;
    const old = await apply({ ...ref("v1", "ReplicationController", ns, "old"), spec: { template } });
    await untilPods(old, isHeld);
    await meet(ns);
    await untilPods(old, isReady);
  });
});
