import { restrict, RESTRICTED } from "../cluster/support/restricted.ts";
import { scale } from "../cluster/support/rollouts.ts";
import * as nodes from "./support/index.ts";

const { apply, configMap, deployment, isReady, logsOf, namespace, NODES, powerCut } = nodes;
const { ref, RELEASE, restartsOf, sandbox, service, serving, untilPods, waitFor } = nodes;

const verdictOf = ({ metadata }) => metadata.annotations["kubeneeds.io/verdict"];
const isWaiting = ({ status }) => Boolean(status.initContainerStatuses?.[0].state.running);
const hasRun = (pod) => isReady(pod) && verdictOf(pod) === "used";

test.concurrent("a waiting container says what it waits for, has no token, and uses under 1% of a core", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", serving({ needs: "configmap/settings", mode: "init" })));
  const [pod] = await untilPods(web, isWaiting);
  await waitFor(async () => (await logsOf(pod, "kubeneeds")).includes("waiting for configmap/settings"));

  const inside = async (script: string) =>
    (await nodes.kubectl(["exec", "-n", ns, pod.metadata.name, "-c", "kubeneeds", "--", "sh", "-c", script])).stdout;
  expect((await inside("ls /var/run/secrets/kubernetes.io/serviceaccount")).trim()).toBe("needs\nverdict");
  // Fields 14 to 17 are the shell's and its children's CPU time, in hundredths of a second.
  const samples = await inside("cat /proc/1/stat; sleep 10; cat /proc/1/stat");
  const ticks = (line: string) =>
    line
      .split(" ")
      .slice(13, 17)
      .reduce((sum, each) => sum + Number(each), 0);
  const [before, after] = samples.trim().split("\n").map(ticks);
  expect(after - before).toBeLessThan(10);

  await apply(configMap(ns, "settings"));
  await untilPods(web, hasRun);
});

test.concurrent("restricted Pod Security, a quota and a LimitRange admit the pod, in its own QoS class", async () => {
  const ns = await namespace();
  await restrict(ns);
  const container = { securityContext: RESTRICTED };
  const web = await apply(deployment(ns, "web", serving({ needs: "configmap/settings", mode: "init", container })));
  const [pod] = await untilPods(web, isWaiting);
  expect(pod.status.qosClass).toBe("Guaranteed");
  await apply(configMap(ns, "settings"));
  await untilPods(web, hasRun);
});

test.concurrent("the application's image is pulled while the pod waits", async () => {
  const image = `busybox:${nodes.unique("new")}`;
  const web = deployment(await namespace(), "web", serving({ needs: "configmap/never", mode: "init", image }));
  const [pod] = await untilPods(await apply(web), isWaiting);
  const events = () => nodes.list(ref("v1", "Event", pod.metadata.namespace));
  await waitFor(async () =>
    (await events()).some(({ message }) => message.startsWith(`Successfully pulled image "${image}"`)),
  );
});

test("after both nodes lose power, a pod waits again until its database is ready", async () => {
  const ns = await namespace();
  const database = (replicas: number) => deployment(ns, "db", serving({ replicas }));
  const web = deployment(ns, "web", serving({ needs: "service/db", mode: "init" }));
  await apply(service(ns, "db"), database(1), web);
  await untilPods(web, hasRun);

  await powerCut(NODES, () => apply(database(0)));
  await untilPods(web, (pod) => isWaiting(pod) && verdictOf(pod) === "wait-again");
  await apply(database(1));
  await untilPods(web, (pod) => restartsOf(pod) > 0 && hasRun(pod));
});

test("with the gate gone, a pod whose node restarts waits for the grace period, and then starts", async () => {
  const ns = await namespace();
  const [node] = NODES;
  const web = await apply(deployment(ns, "web", serving({ needs: "serviceaccount/default", mode: "init", node })));
  await untilPods(web, hasRun);
  const gate = ref("apps/v1", "Deployment", RELEASE, RELEASE);
  try {
    await scale(gate, 0);
    await waitFor(async () => (await nodes.gatePods()).length === 0);
    await sandbox.powerOff(node);
    await sandbox.powerOn(node);
    const [pod] = await untilPods(web, (each) => restartsOf(each) > 0 && isReady(each));
    const { startedAt, finishedAt } = pod.status.initContainerStatuses[0].state.terminated;
    expect(Date.parse(finishedAt) - Date.parse(startedAt)).toBeGreaterThanOrEqual(60_000);
    expect(await logsOf(pod, "kubeneeds")).toContain("the gate is taken to be down");
  } finally {
    await scale(gate, 2);
    await sandbox.gateReady();
  }
});
