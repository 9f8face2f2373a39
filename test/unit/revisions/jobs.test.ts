import fc from "fast-check";
import { recallJobs } from "../../../src/engine/evaluation/jobs.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import { jobsToRemember } from "../../../src/revisions/jobs.ts";
import { memoryAfter } from "./support.ts";

const needOf = (text) => parseNeeds(text).needs[0];
const job = (uid, complete, more = {}) => ({
  namespace: "home",
  name: "migrate",
  uid,
  complete,
  labels: { v: "1" },
  verdict: { state: complete ? "ready" : "waiting" },
  ...more,
});

const after = (text, ...events) => memoryAfter(needOf(text), events);

const states = (memory, text, found = [], namespace = "home") =>
  recallJobs(memory, needOf(text), namespace, found).map(({ verdict }) => verdict.state);

test.each([
  ["completed", "job/migrate", [job("1", true)], "job/migrate", ["ready"]],
  ["never completed", "job/migrate", [job("1", false)], "job/migrate", []],
  ["replaced", "job/migrate", [job("1", true), job("2", false)], "job/migrate", []],
  [
    "replaced, and completed again",
    "job/migrate",
    [job("1", true), job("2", false), job("2", true)],
    "job/migrate",
    ["ready"],
  ],
  ["of the last release", "job/migrate -l v=1", [job("1", true)], "job/migrate -l v=2", []],
  ["run before its release asked for it", "job/migrate -l v=0", [job("1", true)], "job/migrate -l v=1", ["ready"]],
  ["selected by label", "job -l v=1", [job("1", true)], "job -l v=1", ["ready"]],
  ["that nobody needed", "job/other", [job("1", true)], "job/migrate", []],
  ["asked to be gone", "job/migrate", [job("1", true)], "job/migrate --for delete", []],
])("a deleted Job %s", (_, declared, events, asked, expected) => {
  expect(states(after(declared, ...events), asked)).toEqual(expected);
});

test("a Job that exists speaks for itself, unless it is the remembered one on its way out", () => {
  const memory = after("job/migrate", job("1", true));
  expect(states(memory, "job/migrate", [job("2", false)])).toEqual(["waiting"]);
  expect(states(memory, "job/migrate", [job("1", true, { verdict: { state: "waiting" } })])).toEqual(["ready"]);
});

test("of a Job in another namespace, neither name nor labels are kept", () => {
  const memory = after("job -n abroad -l v", job("1", true, { namespace: "abroad", labels: { v: "hunter2" } }));
  expect(states(memory, "job -n abroad -l v", [], "abroad")).toEqual(["ready"]);
  expect(JSON.stringify(memory.keys("jobs").map((key) => [key, memory.get("jobs", key)]))).not.toMatch(
    /hunter2|migrate/,
  );
});

test("the memory has a bound", () => {
  const runs = Array.from({ length: 200 }, (_, n) => job(`${n}`, true, { name: `run-${n}` }));
  expect(after("job -l v=1", ...runs).keys("jobs")).toHaveLength(64);
});

test("a second look at the same Jobs changes nothing, in any order and at every cap", () => {
  const needs = ["jobs -l v=1 --same-image", "job/run-0"].map((text) => ({ need: needOf(text), namespace: "home" }));
  const numbered = (n) =>
    job(`${n}`, n % 7 > 0, { name: `run-${n % 90}`, created: n >> 2, images: { containers: [`app:${n}`] } });
  const some = fc.uniqueArray(fc.nat(180), { maxLength: 90, size: "max", selector: (n) => n % 90 });
  const property = fc.property(some, some, (gone, live) => {
    const earlier = jobsToRemember(new Map(), "home", needs, gone.map(numbered));
    const now = jobsToRemember(earlier, "home", needs, live.map(numbered));
    expect(jobsToRemember(now, "home", needs, live.map(numbered).reverse())).toEqual(now);
    expect(now.size).toBeLessThanOrEqual(64 + 16);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
