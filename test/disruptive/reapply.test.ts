// An unchanged re-apply changes nothing, however the pod template spells "no annotations".
import { afterAll, beforeAll, describe, expect, test } from "@jest/globals";
import { MARKER } from "../cluster/support/admission.ts";
import { DEPLOY_TOOLS, fluxDiff } from "../cluster/support/deploy-tools.ts";
import {
  apply,
  as,
  configMap,
  create,
  eventually,
  get,
  isHeld,
  isReady,
  kubectl,
  list,
  namespace,
  pod,
  ref,
  sandbox,
  untilPods,
  workload,
  WORKLOAD_KINDS,
} from "../cluster/support/index.ts";

const needs = "configmap/a";
const KINDS = WORKLOAD_KINDS.filter((kind) => kind !== "Pod");
const FORMS = { null: null, empty: {}, absent: undefined };
const NO_PODS = { DaemonSet: { podSpec: { nodeSelector: { absent: "true" } } }, Job: { spec: { suspend: true } } };
const TOOLS = Object.keys(DEPLOY_TOOLS);

const templateOf = ({ spec }) => (spec.jobTemplate?.spec ?? spec).template;

function build(kind, ns, form, options) {
  const object = workload(kind, ns, `${kind.toLowerCase()}-${form}`, { needs, ...options });
  templateOf(object).metadata.annotations = FORMS[form];
  return object;
}

/** Only a CronJob's pod template can do without labels. */
const BARE = { "no-maps": { annotations: null, labels: null }, "no-metadata": null };

function bareCronJob(ns, form, options) {
  const object = workload("CronJob", ns, form, { needs, ...options });
  templateOf(object).metadata = BARE[form];
  return object;
}

const stateOf = (objects) =>
  Promise.all(objects.map((each) => get(each).then(({ metadata, spec }) => [metadata.name, spec])));

const releases = {};

beforeAll(() =>
  Promise.all(
    TOOLS.map(async (tool) => {
      const ns = await namespace();
      const idle = (kind) => Object.keys(FORMS).map((form) => build(kind, ns, form, { replicas: 0, ...NO_PODS[kind] }));
      const objects = [
        ...KINDS.flatMap(idle),
        ...Object.keys(BARE).map((form) => bareCronJob(ns, form)),
        pod(ns, "held", { needs }),
      ];
      await DEPLOY_TOOLS[tool](objects);
      releases[tool] = { objects, state: await stateOf(objects) };
    }),
  ),
);

async function expectNoChange(tool) {
  const { objects, state } = releases[tool];
  await DEPLOY_TOOLS[tool](objects);
  expect(await stateOf(objects)).toEqual(state);
}

describe("with the gate up", () => {
  test.concurrent.each(TOOLS)("%s changes nothing", async (tool) => {
    const unmarked = releases[tool].state.filter(([, spec]) => !JSON.stringify(spec).includes(MARKER));
    expect(unmarked.map(([name]) => name)).toEqual(["held"]);
    await expectNoChange(tool);
  });

  test.concurrent("flux diff shows no drift, and does show a change", async () => {
    const { objects } = releases.Flux;
    expect(await fluxDiff(objects)).not.toMatch(/drifted|created/);
    await expect(fluxDiff([{ ...objects[0], spec: { ...objects[0].spec, replicas: 1 } }])).rejects.toThrow("drifted");
  });

  test.concurrent("a marker that is a label holds the pods of every kind", async () => {
    const ns = await namespace();
    const objects = KINDS.map((kind) => build(kind, ns, "null", { state: "running" }));
    await DEPLOY_TOOLS["kubectl apply"](objects);
    expect(await kubectl(`create job now --from cronjob/cronjob-null -n ${ns}`)).toMatchObject({ code: 0 });
    for (const object of objects) {
      const [held] = await untilPods(object, isHeld, object.kind === "DaemonSet" ? 2 : 1);
      expect([held.metadata.labels[MARKER], held.metadata.annotations[MARKER]]).toEqual(["true", undefined]);
    }
    await apply(configMap(ns, "a"));
    await untilPods(objects[0], isReady);
  });

  test.concurrent(
    "a marker on the job template holds a CronJob's pods, outlasts a replace, and goes with the needs",
    async () => {
      const ns = await namespace();
      const object = bareCronJob(ns, "no-maps");
      const jobLabels = async () => (await get(object)).spec.jobTemplate.metadata?.labels?.[MARKER];
      await DEPLOY_TOOLS["kubectl apply"]([object]);
      expect(await jobLabels()).toBe("true");
      const { metadata, spec } = await get(object);
      const ownerReferences = [
        { apiVersion: "batch/v1", kind: "CronJob", name: metadata.name, uid: metadata.uid, controller: true },
      ];
      const job = { apiVersion: "batch/v1", kind: "Job", ...spec.jobTemplate };
      job.metadata = { ...job.metadata, namespace: ns, name: "scheduled", ownerReferences };
      await as("system:serviceaccount:kube-system:cronjob-controller").create(job);
      expect(await kubectl(`create job now --from cronjob/no-maps -n ${ns}`)).toMatchObject({ code: 0 });
      await eventually(async () => expect((await list(ref("v1", "Pod", ns))).map(isHeld)).toEqual([true, true]));

      expect(await kubectl("replace -f -", { input: JSON.stringify(object) })).toMatchObject({ code: 0 });
      expect(await jobLabels()).toBe("true");
      await DEPLOY_TOOLS["kubectl apply"]([object]);
      await DEPLOY_TOOLS["kubectl apply"]([bareCronJob(ns, "no-maps", { needs: undefined, image: "app:2" })]);
      expect(await jobLabels()).toBeUndefined();
    },
  );

  test.concurrent.each(KINDS)("a %s gets back the annotation that an empty key deletes", async (kind) => {
    const [ns, options] = [await namespace(), { replicas: 0, ...NO_PODS[kind] }];
    const object = build(kind, ns, "null", options);
    const first = await create(object);
    expect(templateOf(first).metadata.annotations).toEqual({ [MARKER]: "true" });
    await DEPLOY_TOOLS["kubectl apply"]([object]);
    expect((await get(object)).spec).toEqual(first.spec);
  });
});

describe("with the gate down", () => {
  beforeAll(() => sandbox.install(["replicas=0"]));
  afterAll(() => sandbox.install());

  test("no tool changes anything", () => Promise.all(TOOLS.map(expectNoChange)));
});
