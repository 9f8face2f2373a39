import * as nodes from "./support/index.ts";

const { apply, configMap, deployment, isReady, logsOf, namespace, NODES, powerCut } = nodes;
const { restartsOf, service, serving, untilPods, waitFor } = nodes;

const verdictOf = ({ metadata }) => metadata.annotations["kubeneeds.io/verdict"];
const isWaiting = ({ status }) => Boolean(status.initContainerStatuses?.[0].state.running);
const hasRun = (pod) => isReady(pod) && verdictOf(pod) === "used";

test("a waiting container says what it waits for, has no token, and uses under 1% of a core", async () => {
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
