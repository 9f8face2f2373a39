// An API server may skip the chart's admission policies for its first 30 s. The gate then keeps the old pods itself.
import { untilPoliciesReadStatuses } from "../cluster/support/admission-policies.ts";
import { untilCondition } from "../cluster/support/holds.ts";
import * as cluster from "../cluster/support/index.ts";
import * as rollouts from "../cluster/support/rollouts.ts";

const { apply, configMap, get, list, namespace, ref, RELEASE, remove, sandbox, waitFor } = cluster;
const { evict, expectServing, install, release, scale, servingOf, STRATEGIES, untilRolledOut } = rollouts;

const GROUP = "admissionregistration.k8s.io/v1";
const strategies = Object.keys(STRATEGIES) as rollouts.Strategy[];

async function installEach(ns: string) {
  return Promise.all(strategies.map((strategy) => install(release(strategy, ns, 1))));
}

/** A restarted controller manager has forgotten its backoff, so it tries to stop the old pods at once. */
async function expectKept(workloads, old): Promise<void> {
  await sandbox.restart("kube-controller-manager");
  const probe = await apply(cluster.deployment(workloads[0].metadata.namespace, cluster.unique("probe")));
  await cluster.untilPods(probe, cluster.isReady);
  await Promise.all(workloads.map((each, index) => expectServing(each, old[index])));
}

async function expectToGoOn(workloads): Promise<void> {
  await apply(configMap(workloads[0].metadata.namespace, "v2"));
  await Promise.all(workloads.map((each) => untilRolledOut(each, 2)));
}

test("waiting rollouts keep their old pods through a restart of the control plane", async () => {
  const ns = await namespace();
  const old = await installEach(ns);
  const waiting = await Promise.all(strategies.map((strategy) => apply(release(strategy, ns, 2))));
  try {
    await sandbox.restart("kube-apiserver");
    await expectKept(waiting, old);
    await expectToGoOn(waiting);
  } finally {
    await untilPoliciesReadStatuses(cluster);
  }
});

describe("without the admission policies", () => {
  const bindings = ["kept-pods", "kept-replicas"].map((name) =>
    ref(GROUP, "ValidatingAdmissionPolicyBinding", undefined, `${RELEASE}-${name}`),
  );
  const entries = async () =>
    JSON.stringify(await get(ref(GROUP, "ValidatingWebhookConfiguration", undefined, `${RELEASE}-policies`)));

  beforeAll(async () => {
    await remove(...bindings);
    // The API server reloads its policies together, so it has dropped those once it has the probe's.
    await untilPoliciesReadStatuses(cluster);
  });
  afterAll(async () => {
    await sandbox.install();
    await untilPoliciesReadStatuses(cluster);
  });

  test("a rollout that begins to wait keeps its old pods, and its entry goes when it goes on", async () => {
    const ns = await namespace();
    const old = await installEach(ns);
    const waiting = await Promise.all(strategies.map((strategy) => apply(release(strategy, ns, 2))));
    await expectKept(waiting, old);
    const refusals = (await list(ref("v1", "Event", ns))).filter(({ reason }) => reason === "FailedDelete");
    expect(refusals.map(({ message }) => message).join()).toMatch(/admission webhook .* keeps the old pods of .*v2/);

    const uids = waiting.map(({ metadata }) => metadata.uid);
    expect(await entries()).toContain(uids.at(-2));
    await expectToGoOn(waiting);
    await waitFor(async () => {
      const now = await entries();
      return uids.every((uid) => !now.includes(uid));
    });
  });

  test.each(["a Deployment with no surge", "a Recreate Deployment", "a StatefulSet"] as const)(
    "%s that is kept can still be scaled down, and its pod evicted",
    async (strategy) => {
      const ns = await namespace();
      await install(release(strategy, ns, 1));
      const next = await apply(release(strategy, ns, 2));
      await untilCondition(next, { status: "False" });
      await scale(next, 1);
      await waitFor(async () => (await servingOf(next)).length === 1);
      const [last] = await servingOf(next);
      await evict(last);
      await waitFor(async () => !(await servingOf(next)).some(({ metadata }) => metadata.uid === last.metadata.uid));
    },
  );
});
