import { Admission } from "../../../src/admission/admission.ts";
import { WaitingRoom } from "../../../src/admission/waiting-room.ts";
import { NS, replica } from "../controllers/support.ts";

let gate: Awaited<ReturnType<typeof replica>>;

beforeEach(async () => {
  gate = await replica();
});
afterEach(() => gate.stop());

const metadata = { name: "web", annotations: { "kubeneeds.io/needs": "configmap/go", "kubeneeds.io/mode": "reject" } };

test.each([
  ["on the object", { metadata }, "refused"],
  ["at a templatePath", { metadata: { name: "web" }, spec: { workers: { metadata } } }, "retry"],
])("a replica from before a kind was added does not admit one with an unmet need %s", async (_, fields, outcome) => {
  const admission = new Admission(gate.deps, { extraKinds: [], excludedNamespaces: [], maxDelayed: 1 });
  const request = {
    kind: { group: "example.com", kind: "Rollout" },
    namespace: NS,
    operation: "CREATE",
    userInfo: { username: "someone" },
    object: { apiVersion: "example.com/v1", kind: "Rollout", ...fields },
  };
  expect(await admission.review(request, { phase: "validate", deadline: Date.now() + 5000 })).toMatchObject({
    outcome,
  });
});

test("a request that never finds room spends over four minutes on its ten retries", () => {
  let seconds = 0;
  const room = new WaitingRoom(gate.deps.engine, { now: () => seconds * 1000 }, 0);
  for (let retry = 0; retry < 10; retry++) seconds += room.turnAway("web");
  expect(seconds).toBeGreaterThan(240);
  expect(room.turnAway("another")).toBe(10);
});
