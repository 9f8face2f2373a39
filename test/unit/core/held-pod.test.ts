import { heldJobOf } from "../../../src/core/held/held-pod.ts";

const recordOn = (record) =>
  heldJobOf({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: {
      name: "nightly-1",
      uid: "job",
      labels: { "kubeneeds.io/held": "true" },
      annotations: { "kubeneeds.io/record": JSON.stringify(record) },
    },
    spec: { suspend: true, template: {} },
  }).group.record;

const from = (kind) => ({
  kinds: ["Pod", "Job", kind],
  declared: { owner: { kind, name: "nightly", uid: "owner" }, kind: "Job", layers: [] },
});

describe("a suspended Job's record", () => {
  test("gives its CronJob's declaration, and nothing that would spare its pods", () => {
    const sparing = { started: true, startedUnder: [], superseded: true, exempt: ["base"], labels: {}, owners: [] };
    expect(recordOn({ ...from("CronJob"), ...sparing })).toEqual(from("CronJob"));
  });

  test("does not replace the Job's own declaration", () => {
    expect(recordOn(from("Job"))).toBeUndefined();
  });
});
