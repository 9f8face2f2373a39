import { replicaSet } from "../../cluster/support/builders.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { NS, replica } from "./support.ts";

let gate: Awaited<ReturnType<typeof replica>>;
beforeEach(async () => (gate = await replica()));
afterEach(() => gate.stop());

const owner = { apiVersion: "apps/v1", kind: "Deployment", name: "web", uid: "uid-web", controller: true };
const cached = (name: string) => gate.deps.workloads.get(NS, { kind: "ReplicaSet", name });

function store(name: string, { wanted = 0, replicas = 0, observedGeneration = 1, ownerReferences = [owner] } = {}) {
  const set = replicaSet(NS, name, { replicas: wanted });
  const metadata = { ...set.metadata, ownerReferences };
  gate.store("replicasets", { ...set, metadata, status: { replicas, observedGeneration } });
}

/** A watch keeps its order, so a later ReplicaSet shows that the earlier ones have arrived. */
async function caughtUp() {
  store("later", { wanted: 1 });
  await waitFor(() => cached("later"));
}

test.each([
  ["has no pods and wants none", {}, false],
  ["wants a pod", { wanted: 1 }, true],
  ["still has a pod", { replicas: 1 }, true],
  ["has not been counted since it was scaled", { observedGeneration: 0 }, true],
  ["is an orphan", { ownerReferences: [] }, true],
])("a ReplicaSet that %s, %j, is cached: %s", async (_, state, kept) => {
  store("web-1", { wanted: 1 });
  store("web-1", state);
  await caughtUp();
  expect(cached("web-1") !== undefined).toBe(kept);
});

test.each(["started", "startedUnder", "held"])("an old ReplicaSet stays if a history names it in %s", async (map) => {
  gate.store("needsstatuses", {
    metadata: { namespace: NS, name: "deployment-web" },
    spec: { workload: "deployment/web", workloadUID: owner.uid },
    status: { [map]: { "uid-web-1": map === "startedUnder" ? [] : "2026-01-01T00:00:00Z" } },
  });
  await waitFor(() => gate.deps.statuses.informer.size === 1);
  store("web-1");
  store("web-2");
  await caughtUp();
  expect([cached("web-1")?.name, cached("web-2")?.name]).toEqual(["web-1", undefined]);
});
