import { JOBS } from "../../../src/api/resource.ts";
import { recallJobs } from "../../../src/engine/evaluation/jobs.ts";
import { evaluateObjects } from "../../../src/engine/evaluation/objects.ts";
import type { Reader } from "../../../src/engine/evaluation/reader.ts";
import { summarize } from "../../../src/engine/evaluation/summary.ts";
import type { ServedType } from "../../../src/kube/served-types.ts";
import type { ObjectNeed } from "../../../src/needs/need.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import { seen } from "../../../src/core/binding/finding.ts";
import { memoryAfter } from "../revisions/support.ts";

const needOf = (text: string) => parseNeeds(text).needs[0] as ObjectNeed;

/** `run` is `IMAGE [CONDITION]`. */
function jobOf(run: string, uid: string, namespace: string) {
  const [image, type] = run.split(" ");
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: "migrate", namespace, uid },
    spec: { template: { spec: { containers: [{ name: "main", image }] } } },
    status: { conditions: type ? [{ type, status: "True" }] : [] },
  };
}

/** A workload declares `text` while Jobs of one name come and go. The last of them still exists, unless it is `gone`. */
function after(text: string, runs: string[]) {
  const declared = needOf(text);
  const namespace = declared.namespace ?? "home";
  const jobs = runs.filter((run) => run !== "gone").map((run, index) => jobOf(run, `${index}`, namespace));
  const memory = memoryAfter(
    declared,
    jobs.map((job) => summarize(JOBS, job)),
  );
  const live = runs.at(-1) === "gone" ? [] : jobs.slice(-1);
  const ask = (image: string, need = declared) => {
    const reader = { list: () => ({ value: live.map((job) => summarize(JOBS, job, need.tests)) }) };
    const outcome = evaluateObjects(need, JOBS as ServedType, reader as Partial<Reader> as Reader, {
      namespace: "home",
      trust: "annotation",
      images: [image],
      recall: (...found) => recallJobs(memory, ...found),
    });
    return `${outcome.state}: ${seen(outcome)}`;
  };
  return { memory, ask };
}

describe.each(["job/migrate --same-image", "job/migrate -n data --same-image"])("%s", (text) => {
  test.each([
    [["app:1 Complete"], "app:1", "ready"],
    [["app:1 Complete"], "app:2", "waiting: it has another image: the Job has app:1; the pod has app:2"],
    [["app:1 Failed"], "app:2", "waiting: it has another image"],
    [["app:1 Complete", "app:2"], "app:2", "waiting: not finished"],
    [["app:1 Complete", "app:2 Failed"], "app:2", "failed"],
    [["app:1 Complete", "gone"], "app:1", "ready: completed, and was deleted since"],
    [["app:1 Complete", "gone"], "app:2", "waiting: it ran another image, and was deleted since"],
    [["app:1 Complete", "app:2"], "app:1", "ready"],
    [["app:1 Complete", "app:2 Failed"], "app:1", "ready"],
    [["app:1 Complete", "app:2 Complete", "gone"], "app:1", "ready"],
    [["app:1 Complete", "app:1"], "app:1", "waiting: not finished"],
    [["app:1 Complete", "app:1 Failed", "gone"], "app:1", "missing"],
    [["gone"], "app:1", "missing"],
  ])("after %j, a pod of %s is %s", (runs, image, expected) => {
    expect(after(text, runs).ask(image).slice(0, expected.length)).toBe(expected);
  });
});

test("an earlier release's Job meets no need that lacks the flag", () => {
  const { ask } = after("job/migrate --same-image", ["app:1 Complete", "app:2", "gone"]);
  expect(ask("app:1", needOf("job/migrate"))).toBe("missing: not found");
});

test("a workload that takes up the flag later can use what it remembered", () => {
  const { ask } = after("job/migrate", ["app:2 Complete", "gone"]);
  expect(ask("app:2", needOf("job/migrate --same-image"))).toMatch(/^ready/);
});

test("--optional does not excuse last release's Job", () => {
  expect(after("job/migrate --same-image --optional", ["app:1 Complete"]).ask("app:2")).toMatch(/^waiting/);
});

test("one run counts once", () => {
  const { ask } = after("jobs --same-image --min 2", ["app:1 Complete", "gone"]);
  expect(ask("app:1")).toBe("waiting: too few exist: 1 of 2 ready");
});

test("the newest sixteen releases are kept", () => {
  const { ask } = after(
    "job/migrate --same-image",
    Array.from({ length: 40 }, (_, n) => `app:${n} Complete`),
  );
  expect([ask("app:23"), ask("app:24")].map((line) => line.split(":")[0])).toEqual(["waiting", "ready"]);
});

test("the record of another namespace's Job names no image", () => {
  const { memory } = after("job/migrate -n data --same-image", ["private/thing:v-seven Complete"]);
  expect(JSON.stringify(memory.keys("jobs").map((key) => memory.get("jobs", key)))).not.toMatch(/private|thing|seven/);
});

test.each([
  [["app:1"], "waiting: not finished"],
  [["app:1 FailureTarget"], "waiting: not finished: it is failing"],
  [["app:1 Failed"], "ready: finished"],
  [["app:1 Complete"], "ready: finished"],
  [["app:1 Failed", "gone"], "ready: finished, and was deleted since"],
  [["app:1 Failed", "app:1", "gone"], "missing"],
])("after %j, --for finished is %s", (runs, expected) => {
  expect(after("job/migrate --for finished", runs).ask("app:1").slice(0, expected.length)).toBe(expected);
});

test("a remembered failure does not meet a need for completion", () => {
  const { ask } = after("job/migrate --for finished", ["app:1 Failed", "gone"]);
  expect(ask("app:1", needOf("job/migrate"))).toBe("missing: not found");
});
