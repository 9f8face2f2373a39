import { observedWorkload } from "../../../src/core/workloads/rollout.ts";

test.each([
  ["has no pod yet", {}, {}, true],
  ["runs its pod", {}, { active: 1 }, false],
  ["is scaled to zero", { parallelism: 0 }, {}, false],
  ["runs one of two pods", { parallelism: 2 }, { active: 1 }, true],
  ["runs its last completion", { parallelism: 2, completions: 3 }, { active: 1, succeeded: 2 }, false],
  ["has emptied its work queue", { parallelism: 3 }, { active: 1, succeeded: 1 }, false],
  ["is suspended", { suspend: true }, {}, false],
  ["has failed", {}, { conditions: [{ type: "Failed", status: "True" }] }, false],
])("whether a Job that %s lacks pods", (_, spec, status, expected) => {
  expect(observedWorkload({ apiVersion: "batch/v1", kind: "Job", spec, status }).lacksPods).toBe(expected);
});
