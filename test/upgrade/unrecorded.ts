// Version 0.1.0 wrote no record on the pods that it held. These lose their owners before and after the upgrade.
import assert from "node:assert/strict";
import { configMap, statefulSet, type WorkloadOptions } from "../cluster/support/builders.ts";
import { isHeld, isReady } from "../cluster/support/cluster.ts";
import { catchUp } from "../model/cluster/gate.ts";
import type { Json } from "../sandbox/api.ts";
import { waitFor } from "../sandbox/eventually.ts";
import type { Cluster } from "./scene.ts";

const RECORD = "kubeneeds.io/record";

export async function holdUnrecorded(cluster: Cluster) {
  const namespace = await cluster.namespace({ name: "unrecorded" });
  const needs = "configmap/later";
  const set = (name: string, options: WorkloadOptions = { needs }) => statefulSet(namespace, name, options);
  const [owned, adopted, byHand] = [set("owned"), set("adopted"), set("by-hand")];
  const own = set("own-annotation", { podAnnotations: { "kubeneeds.io/needs": needs } });
  const all = [owned, adopted, byHand, own];
  await cluster.apply(...all);
  for (const each of all)
    assert.equal((await cluster.untilPods(each, isHeld))[0].metadata.annotations[RECORD], undefined);

  const orphan = async (each: Json) => {
    await cluster.api.delete(`${await cluster.pathOf(each)}?propagationPolicy=Orphan`);
    await waitFor(async () => !(await cluster.find(each)));
  };
  const stillHeld = async (...some: Json[]) => {
    await catchUp(cluster, "default");
    for (const each of some) assert.deepEqual((await cluster.podsOf(each)).map(isHeld), [true], each.metadata.name);
  };
  return {
    /** Call this while the gate is down, since version 0.1.0 frees a held pod that loses its owner. */
    orphan: () => Promise.all([adopted, byHand, own].map(orphan)),
    async check() {
      await cluster.untilPods(owned, (pod) => pod.metadata.annotations[RECORD] !== undefined);
      await orphan(owned);
      await stillHeld(...all);

      await cluster.create(configMap(namespace, "later"));
      for (const each of [owned, own]) await cluster.untilPods(each, isReady);
      // Nothing says what these two wait for.
      await stillHeld(adopted, byHand);
      const { stdout } = await cluster.kubeneeds(`why pod/by-hand-0 -n ${namespace}`);
      assert.match(stdout, /no owner and no record/);

      await cluster.apply(adopted);
      assert.equal((await cluster.kubeneeds(`release pod/by-hand-0 -n ${namespace}`)).code, 0);
      for (const each of [adopted, byHand]) await cluster.untilPods(each, isReady);
    },
  };
}
