import { keepOldPods } from "../../../src/admission/old-pods.ts";
import { DELETIONS, keptStatus, SPEC, UPDATES } from "../../cluster/support/stops.ts";

function outcomeOf(oldObject, object, status, { phase = "validate", recreates = true, sets = [] } = {}) {
  const workloads = { get: () => ({ rollout: { recreates } }), childrenOf: () => sets.map((rollout) => ({ rollout })) };
  const statuses = { of: ({ uid }) => uid === SPEC.workloadUID && { spec: SPEC, status } };
  const { outcome, patch } = keepOldPods({ statuses, workloads }, { namespace: "shop", object, oldObject }, { phase });
  return patch ? patch[0].value : outcome;
}

test.each(DELETIONS)("a controller's deletion of %s", (_name, old, keptRollout, outcome) => {
  expect(outcomeOf(old, null, { keptRollout })).toBe(outcome);
});

test.each(UPDATES)("%s, when validated and when mutated", (_name, before, next, facts, validated, mutated) => {
  const old = { ...before, metadata: { ...before.metadata, uid: "set" } };
  const status = keptStatus("set", facts);
  expect([outcomeOf(old, next, status), outcomeOf(old, next, status, { phase: "mutate" })]).toEqual([
    validated,
    mutated,
  ]);
});

test.each([
  ["is left to be refused", { active: true, desired: 4 }, "admitted"],
  ["is left to be refused, whatever an empty ReplicaSet was scaled for", { active: false, desired: 3 }, "admitted"],
  ["is corrected while another ReplicaSet has yet to be scaled", { active: true, desired: 3 }, 4],
])("a rolling update's step %s", (_name, other, outcome) => {
  const [[, old, next]] = UPDATES;
  const options = { phase: "mutate", recreates: false, sets: [{ active: true, desired: 4 }, other] };
  expect(outcomeOf(old, next, keptStatus("set", []), options)).toBe(outcome);
});
