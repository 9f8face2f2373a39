import { setTimeout as sleep } from "node:timers/promises";
import { pod } from "../../cluster/support/builders.ts";
import { clusterOf } from "../../cluster/support/cluster.ts";
import { builtCheckout } from "../../sandbox/checkout.ts";
import { launchSandbox } from "../../sandbox/handle.ts";
import { RELEASES } from "../../upgrade/releases.ts";
import { app, type Bench, median, ms, NEEDS, prepare, type Result, SANDBOX, times } from "../fixture.ts";
import { stopwatch } from "../releases.ts";
import { podsOf, REPLICASET_CONTROLLER } from "./create-latency.ts";

const WARM_UP = 300;
const CREATES = 120;
const RELEASED = 40;
const [VERSION, COMMIT] = Object.entries(RELEASES).at(-1)!;

/** Makes ready to measure on one cluster, and gives the function that takes one sample, in ms. */
type Measure = (bench: Bench) => Promise<(index: number) => Promise<number>>;

function creating(arm: (bench: Bench) => Promise<(name: string) => object>, user?: string): Measure {
  return async (bench) => {
    const [build, client] = [await arm(bench), user ? bench.as(user) : bench];
    for (let index = 0; index < WARM_UP; index++) await client.tryCreate(build("warm"), { dryRun: true });
    return async (index) => {
      const began = performance.now();
      await client.create(build(`timed-${index}`));
      const took = performance.now() - began;
      // Both clusters share the cores, so what one gate writes after a create must not be timed as the other's.
      await sleep(40);
      return took;
    };
  };
}

function deployments(name: string, options: object): Measure {
  return creating(async (bench) => {
    const namespace = await bench.namespace(name);
    return (each) => app(namespace, each, options);
  });
}

const controllersPods = creating(
  async (bench) => podsOf(bench, await bench.namespace("pods"), { needs: NEEDS }),
  REPLICASET_CONTROLLER,
);

const statuses = creating(async (bench) => {
  const namespace = await bench.namespace("statuses");
  return (name) => ({
    apiVersion: "kubeneeds.io/v1alpha1",
    kind: "NeedsStatus",
    metadata: { namespace, name: `deployment-${name}` },
    spec: { workload: `deployment/${name}`, workloadUID: name },
  });
});

const releasing: Measure = async (bench) => {
  const namespace = await bench.namespace("release");
  return async (index) => {
    const name = `dependency-${index}`;
    const watch = await stopwatch(bench, namespace);
    const dependency = await bench.create(app(namespace, name));
    await bench.create(pod(namespace, name, { needs: `deployment/${name}` }));
    await watch.untilGated(1);
    await sleep(150);
    return watch.release(dependency, 1).finally(() => watch.stop());
  };
};

const MEASURES: [string, number, Measure][] = [
  ["Creating a Deployment with no needs", CREATES, deployments("plain", {})],
  ["Creating one in the mode reject", CREATES, deployments("reject", { needs: NEEDS, mode: "reject" })],
  ["Creating one in the mode hold, with its needs met", CREATES, deployments("met", { needs: NEEDS })],
  ["Creating one in the mode hold, with a need unmet", CREATES, deployments("unmet", { needs: "configmap/absent" })],
  ["Creating a NeedsStatus, as the gate must before it admits that one", CREATES, statuses],
  ["Creating a controller's pod", CREATES, controllersPods],
  ["Dependency ready to pod released", RELEASED, releasing],
];

/** This checkout against the last release, each on a cluster of its own. The two take turns. */
export async function againstLastRelease(): Promise<Result[]> {
  const sandboxes: Awaited<ReturnType<typeof launchSandbox>>[] = [];
  try {
    const benches: Bench[] = [];
    for (const checkout of [undefined, await builtCheckout(COMMIT)]) {
      const sandbox = await launchSandbox({ set: SANDBOX.set, install: false });
      sandboxes.push(sandbox);
      await sandbox.install([], checkout);
      for (const component of SANDBOX.without ?? []) await sandbox.stop(component);
      benches.push(await prepare(clusterOf(sandbox)));
    }
    const results: Result[] = [];
    for (const [measure, count, start] of MEASURES) {
      const samplers = await Promise.all(benches.map(start));
      const samples: number[][] = [[], []];
      for (let index = 0; index < count; index++)
        for (const which of index % 2 ? [0, 1] : [1, 0]) samples[which].push(await samplers[which](index));
      const [now, before] = samples.map(median);
      results.push({
        measure: `${measure}, median`,
        seen: `${ms(now)}; ${ms(before)} with ${VERSION} (${times(now / before)})`,
        ...(start === releasing
          ? { target: "at most 20% slower", met: now <= before * 1.2 }
          : start !== statuses && { target: "at most 1 ms slower", met: now <= before + 1 }),
      });
    }
    return results;
  } finally {
    await Promise.all(sandboxes.map((sandbox) => sandbox.shutDown()));
  }
}
