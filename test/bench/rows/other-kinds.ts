import assert from "node:assert/strict";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { eventually } from "../../sandbox/eventually.ts";
import { RELEASE } from "../../sandbox/names.ts";
import { type Bench, median, ms, type Result, times } from "../fixture.ts";

const ROUNDS = 12;
const SAMPLES = 60;

/** The entries for labelled objects match every kind. This takes them out and puts them back, by turns. */
export async function otherKinds(bench: Bench): Promise<Result[]> {
  const configurations = [
    await bench.get(ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, `0-${RELEASE}`)),
    await bench.get(ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, RELEASE)),
  ];
  const probe: Json = ref("v1", "ConfigMap", "tenant", "probe");
  probe.metadata.labels = { "kubeneeds.io/enabled": "true" };
  probe.metadata.annotations = { "kubeneeds.io/needs": "configmap/absent", "kubeneeds.io/mode": "reject" };
  async function register(all: boolean): Promise<void> {
    for (const each of configurations)
      await bench.patch(each, {
        webhooks: each.webhooks.filter(({ name }: Json) => all || !name.includes("labelled")),
      });
    await eventually(async () => assert.equal((await bench.tryCreate(probe, { dryRun: true })).code, all ? 403 : 201));
  }

  const samples = { with: [] as number[], without: [] as number[] };
  const made: Json[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (const arm of round % 2 ? (["without", "with"] as const) : (["with", "without"] as const)) {
      await register(arm === "with");
      for (let index = 0; index < SAMPLES; index++) {
        const began = performance.now();
        made.push(await bench.create(ref("v1", "ConfigMap", "tenant", `timed-${made.length}`)));
        samples[arm].push(performance.now() - began);
      }
    }
  }
  await register(true);
  await bench.remove(...made);
  const [ours, base] = [median(samples.with), median(samples.without)];
  return [
    {
      measure: "An unlabelled create of another kind, with the entries for labelled objects and without",
      seen: `${ms(ours)} against ${ms(base)} (${times(ours / base)})`,
      target: "within 1.05x",
      met: ours <= 1.05 * base,
    },
  ];
}
