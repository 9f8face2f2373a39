import { describeHolds } from "../../../src/ui/page/holds.ts";

const held = (way, heldPods) => ({ state: "held", heldAs: [way], heldPods });

test.each([
  [[held("pod", 2), held("job", 1)], "3 pods held"],
  [[held("rollout", 0)], "1 rollout kept"],
  [[held("init", 2), held("pod", 1)], "1 pod held, 2 pods held in init"],
  [[held("rollout", 0), held("rollout", 0), { state: "refused" }], "2 rollouts kept, pods refused"],
  [[{ state: "waiting" }], "no pod held"],
])("%j is %s", (workloads, text) => expect(describeHolds(workloads)).toBe(text));
