import { Admission } from "../../../src/admission/admission.ts";
import { NS, replica } from "../controllers/support.ts";

let gate: Awaited<ReturnType<typeof replica>>;

beforeEach(async () => {
  gate = await replica();
});
afterEach(() => gate.stop());

/** Applies a Deployment, and gives a function that has its ReplicaSet make a pod. */
async function deploy(options) {
  gate.hold(0, options);
  await gate.clock.advance(0);
  const admission = new Admission(gate.deps, { extraKinds: [], excludedNamespaces: [], maxDelayed: 1 });
  const { metadata, spec } = gate.read("replicasets", "web-1");
  const owner = { apiVersion: "apps/v1", kind: "ReplicaSet", name: "web-1", uid: metadata.uid, controller: true };
  const request = {
    kind: { group: "", kind: "Pod" },
    namespace: NS,
    operation: "CREATE",
    userInfo: { username: "system:serviceaccount:kube-system:replicaset-controller" },
    object: { kind: "Pod", ...spec.template, metadata: { ...spec.template.metadata, ownerReferences: [owner] } },
  };
  return async () => {
    const from = gate.requests.length;
    const { outcome } = await admission.review(request, { phase: "mutate", deadline: Date.now() + 5000 });
    const reads = gate.requests.slice(from).filter(({ verb }) => verb === "get");
    return { outcome, reads: reads.map(({ plural }) => plural) };
  };
}

const ALL_READS = ["replicasets", "deployments", "configmaps"];

test("a pod that the caches hold takes no live read, and the first that they would let through does", async () => {
  const makePod = await deploy({ needs: "configmap/go" });
  expect(await makePod()).toEqual({ outcome: "held", reads: [] });
  gate.meet("go");
  await gate.clock.advance(0);
  expect(await makePod()).toEqual({ outcome: "admitted", reads: ALL_READS });
  expect(await makePod()).toEqual({ outcome: "admitted", reads: [] });
});

test("a first pod is held though a stale cache shows its need met", async () => {
  gate.meet("go");
  const makePod = await deploy({ needs: "configmap/go" });
  gate.hooks.stalled.add("configmaps");
  gate.remove("configmaps", "go");
  expect(await makePod()).toEqual({ outcome: "held", reads: ALL_READS });
});

test("a first pod is not refused because a stale cache shows its need unmet", async () => {
  const makePod = await deploy({ needs: "configmap/go", mode: "reject-pods" });
  gate.hooks.stalled.add("configmaps");
  gate.meet("go");
  expect(await makePod()).toEqual({ outcome: "admitted", reads: ALL_READS });
});

test("a cold cache has a first pod read live, though another need holds it", async () => {
  const makePod = await deploy({ needs: "configmap/go\nconfigmap/far -n elsewhere" });
  expect(await makePod()).toEqual({ outcome: "held", reads: expect.arrayContaining(ALL_READS) });
});
