import * as nodes from "./support/index.ts";

const { apply, configMap, create, eventually, get, isReady, logsOf, namespace, pod, podsOf } = nodes;
const { running, service, serving, untilPods, waitFor, workload } = nodes;

/** Prints each answer of the Service on a line. */
const CLIENT = "while :; do timeout 10 wget -qO- web:8080 2>/dev/null || echo failed; sleep 0.2; done";

// With no gate, each of these stops its only old pod before the new one exists.
test.concurrent.each([
  ["Deployment", { strategy: { type: "Recreate" } }],
  ["Deployment", { strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } } }],
  ["StatefulSet", {}],
  ["DaemonSet", {}],
] as const)("a waiting rollout of a %s with %j goes on serving requests", async (kind, spec) => {
  const ns = await namespace();
  const release = (text: string, needs?: string) =>
    workload(kind, ns, "web", serving({ text, needs, spec, node: "node-1" }));
  const web = await apply(service(ns, "web"), release("old"));
  const [old] = await untilPods(web, isReady);
  const client = await create(pod(ns, "client", running(CLIENT, { node: "node-2" })));
  const answers = async () => (await logsOf(client)).trim().split("\n");
  const first = await waitFor(async () => (await answers()).indexOf("old") + 1 || undefined);

  await apply(release("new", "configmap/migrated"));
  await eventually(async () => {
    const waiting = expect.objectContaining({ type: "kubeneeds.io/NeedsMet", status: "False" });
    expect((await get(web)).status.conditions).toContainEqual(waiting);
  });
  // Thirty more requests take six seconds, in which the controller tries several times to stop the old pod.
  const sent = (await answers()).length;
  await waitFor(async () => (await answers()).length > sent + 30);
  expect([...new Set((await answers()).slice(first))]).toEqual(["old"]);
  expect((await podsOf(web)).filter(isReady).map(({ metadata }) => metadata.uid)).toEqual([old.metadata.uid]);

  await apply(configMap(ns, "migrated"));
  await waitFor(async () => (await answers()).at(-1) === "new");
});
