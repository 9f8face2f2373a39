import * as nodes from "./support/index.ts";

const { apply, configMap, deployment, get, isHeld, isReady, namespace, NODES, podsOf, powerCut } = nodes;
const { ref, RELEASE, restartsOf, serving, tryCreate, untilPods, waitFor } = nodes;

test("when the leader's node loses power, the other replica releases pods and takes all admissions", async () => {
  const ns = await namespace();
  const gates = await nodes.gatePods();
  const leader = await waitFor(async () => {
    const [lease] = await nodes.list(ref("coordination.k8s.io/v1", "Lease", RELEASE));
    return gates.find(({ metadata }) => lease.spec.holderIdentity.startsWith(metadata.name));
  });
  const node = NODES.find((name) => name !== leader.spec.nodeName);
  expect(gates.map(({ spec }) => spec.nodeName)).toContain(node);
  const [freed, kept] = ["soon", "never"].map((name) =>
    deployment(ns, name, serving({ needs: `configmap/${name}`, node })),
  );
  await apply(freed, kept);
  await Promise.all([untilPods(freed, isHeld), untilPods(kept, isHeld)]);

  await powerCut([leader.spec.nodeName], async () => {
    await apply(configMap(ns, "soon"));
    await untilPods(freed, isReady);
    // Kubernetes sends calls to the dead replica until it marks the node's pods unready, some 50 s after the cut.
    await waitFor(async () => !isReady(await get(leader)));
    const verdict = async (name: string) => {
      const workload = deployment(ns, "late", serving({ needs: `configmap/${name}`, mode: "reject" }));
      return (await tryCreate(workload, { dryRun: true })).code;
    };
    await nodes.eventually(async () => {
      for (let round = 0; round < 10; round++)
        expect([await verdict("soon"), await verdict("never")]).toEqual([201, 403]);
    });
  });
  expect((await podsOf(kept)).map(isHeld)).toEqual([true]);
});

test("after both nodes lose power, what ran runs again and what was held waits for its own need", async () => {
  const ns = await namespace();
  const [ran, freed, kept] = ["present", "meanwhile", "never"].map((name) =>
    deployment(ns, name, serving({ needs: `configmap/${name}` })),
  );
  await apply(configMap(ns, "present"), ran, freed, kept);
  await Promise.all([untilPods(ran, isReady), untilPods(freed, isHeld), untilPods(kept, isHeld)]);

  await powerCut(NODES, () => apply(configMap(ns, "meanwhile")));
  await untilPods(ran, (pod) => restartsOf(pod) > 0 && isReady(pod));
  await untilPods(freed, isReady);
  expect((await podsOf(kept)).map(isHeld)).toEqual([true]);
});
