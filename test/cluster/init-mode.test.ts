import { waitingStatus } from "../sandbox/kubelet/waiting-container.ts";
import { blocksOf } from "../unit/docs/markdown.ts";
import { holdingPolicy, untilCondition, untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";
import { policy } from "./support/policies.ts";
import { restrict, RESTRICTED } from "./support/restricted.ts";
import { expectServing, install, release, STOPPING_FIRST, untilRolledOut } from "./support/rollouts.ts";

const { apply, configMap, create, deployment, get, isReady, job, kubeneeds, namespace, pod, remove } = cluster;
const { untilPods, waitFor } = cluster;

const INIT = { needs: "configmap/settings", mode: "init" };
const verdictOf = ({ metadata }) => metadata.annotations?.["kubeneeds.io/verdict"];
const isLabelled = ({ metadata }) => metadata.labels["kubeneeds.io/held"] === "true";
const waitsOnNode = (each) => Boolean(each.status.initContainerStatuses?.[0].state.running) && isLabelled(each);
const hasRun = (each) => isReady(each) && verdictOf(each) === "used";
const until = (one, holds) => waitFor(async () => holds(await get(one)));

async function restartNodeOf(one) {
  await cluster.patchStatus(one, waitingStatus(await get(one)), "strategic");
}

test.concurrent("a pod waits on its node, starts when its need is met, and waits again after a restart", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", INIT));
  const [first] = await untilPods(web, waitsOnNode);
  await untilCondition(first, { status: "False", reason: "Held" });
  expect(first.spec.schedulingGates).toBeUndefined();
  expect(first.spec.initContainers[0].volumeMounts.map(({ name }) => name)).toEqual(["kubeneeds-verdict"]);
  expect((await kubeneeds(["why", "deployment/web", "-n", ns])).stdout).toContain("configmap/settings");

  const settings = await apply(configMap(ns, "settings"));
  await untilPods(web, hasRun);
  await restartNodeOf(first);
  await untilPods(web, hasRun);

  await remove(settings);
  await waitFor(async () => {
    if (hasRun(await get(first))) await restartNodeOf(first);
    return verdictOf(await get(first)) === "wait-again";
  });
  await untilCondition(first, { status: "False", reason: "Held" });
  await apply(configMap(ns, "settings"));
  await untilPods(web, hasRun);
});

test.concurrent("a waiting pod does not start its revision, and a started one passes a restart at once", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", { ...INIT, annotations: { "kubeneeds.io/scope": "revision" } }));
  const [first] = await untilPods(web, waitsOnNode);
  await remove(first);
  const [second] = await untilPods(web, (each) => waitsOnNode(each) && each.metadata.uid !== first.metadata.uid);

  const settings = await apply(configMap(ns, "settings"));
  await untilPods(web, hasRun);
  await remove(settings);
  await restartNodeOf(second);
  await untilPods(web, hasRun);
});

test.concurrent("a bare pod with a nodeName waits, and does not need its Job again after a restart", async () => {
  const ns = await namespace();
  const [node] = await cluster.list(cluster.ref("v1", "Node"));
  const podSpec = { nodeName: node.metadata.name };
  const one = await create(pod(ns, "one", { needs: "job/migrate", mode: "init", podSpec }));
  await until(one, waitsOnNode);
  const migration = await create(job(ns, "migrate"));
  await until(one, hasRun);
  await remove(migration);
  await restartNodeOf(one);
  await until(one, hasRun);
});

test.concurrent.each(["a Deployment", ...STOPPING_FIRST])(
  "the waiting rollout of %s keeps its old pods",
  async (strategy) => {
    const ns = await namespace();
    const version = (n) => release(strategy, ns, n, { mode: "init" });
    const old = await install(version(1));
    await untilStatus(await apply(version(2)), { waitingFor: "configmap/v2" });
    await expectServing(version(2), old);
    await apply(configMap(ns, "v2"));
    await untilRolledOut(version(2), 2);
  },
);

test.concurrent.each(["a Deployment with no surge", "a Parallel StatefulSet", "a DaemonSet"])(
  "the waiting rollout of %s keeps an old pod that waits again after a restart",
  async (strategy) => {
    const ns = await namespace();
    const version = (n, needs) => release(strategy, ns, n, { ...INIT, needs });
    const settings = await apply(configMap(ns, "settings"));
    const old = await install(version(1, INIT.needs));
    await untilPods(version(1, INIT.needs), hasRun, 2);
    const next = await apply(version(2, `${INIT.needs}, configmap/v2`));
    await remove(settings);
    await untilStatus(next, { waitingFor: "configmap/settings, configmap/v2" });
    await waitFor(async () => {
      if (hasRun(await get(old[1]))) await restartNodeOf(old[1]);
      return verdictOf(await get(old[1])) === "wait-again";
    });
    await expectServing(next, [old[0]]);

    await apply(configMap(ns, "settings"));
    await until(old[1], hasRun);
    await expectServing(next, old);
    await apply(configMap(ns, "v2"));
    await untilRolledOut(next, 2);
  },
);

test.concurrent("a timeout frees a waiting pod", async () => {
  const annotations = { "kubeneeds.io/timeout": "2s", "kubeneeds.io/on-timeout": "release" };
  const [freed] = await untilPods(await apply(deployment(await namespace(), "web", { ...INIT, annotations })), hasRun);
  await untilCondition(freed, { reason: "ReleasedOnTimeout" });
});

test.concurrent("a Job with a deadline is suspended, so the wait does not spend it", async () => {
  const ns = await namespace();
  const report = await create(job(ns, "report", { ...INIT, spec: { activeDeadlineSeconds: 600 } }));
  expect(report.spec.suspend).toBe(true);
  await apply(configMap(ns, "settings"));
  await until(report, ({ status }) => status.succeeded === 1);
});

test.concurrent("release frees a waiting pod", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", INIT));
  await untilPods(web, waitsOnNode);
  await kubeneeds(["release", "deployment/web", "-n", ns]);
  await untilPods(web, hasRun);
});

test.concurrent("the on-call guide's kubectl command frees a waiting pod", async () => {
  const ns = await namespace();
  const web = await apply(deployment(ns, "web", INIT));
  const [one] = await untilPods(web, waitsOnNode);
  const [command] = blocksOf("docs/guides/on-call.md", "sh")
    .join("\n")
    .match(/(?<=^kubectl )annotate pod .*=go/m);
  await cluster.kubectl(command.replace("POD", one.metadata.name).replace("NAMESPACE", ns));
  await untilPods(web, hasRun);
});

test.concurrent.each(["general", "general --keep-annotations"])(
  "a copy by kubectl debug --profile %s waits too, and is warned of nothing else",
  async (profile) => {
    const ns = await namespace();
    const [one] = await untilPods(await apply(deployment(ns, "web", INIT)), waitsOnNode);
    await untilCondition(one, { status: "False" });
    const flags = `--copy-to copy --image debug:1 --profile ${profile}`;
    const { stderr } = await cluster.kubectl(`debug ${one.metadata.name} -n ${ns} ${flags}`);
    expect(stderr.match(/^Warning: .*/gm)).toEqual([expect.stringContaining("is held for configmap/settings")]);
    await until(pod(ns, "copy"), waitsOnNode);
    await apply(configMap(ns, "settings"));
    await until(pod(ns, "copy"), isReady);
  },
);

test.concurrent("a policy holds the pod with the scheduling gate", async () => {
  const ns = await namespace();
  await apply(configMap(ns, "settings"));
  await holdingPolicy(ns, { needs: [`configmap/approval -n ${ns}`] });
  const web = await apply(deployment(ns, "web", INIT));
  await untilPods(web, cluster.isHeld);
  await apply(configMap(ns, "approval"));
  await untilPods(web, hasRun);
});

test.concurrent("a policy cannot use the mode", async () => {
  const { code, message } = await cluster.tryApply(policy({ needs: [INIT.needs], mode: "init" }));
  expect([code >= 400, message]).toEqual([true, expect.stringMatching(/spec\.mode.*init/)]);
});

test.concurrent("a Windows pod is held with the scheduling gate", async () => {
  const web = await apply(deployment(await namespace(), "web", { ...INIT, podSpec: { os: { name: "windows" } } }));
  const [held] = await untilPods(web, cluster.isHeld);
  expect(held.spec.initContainers).toBeUndefined();
});

test.concurrent("nobody can give an existing pod the mode's label", async () => {
  const one = await create(pod(await namespace(), "plain"));
  const answer = await cluster.tryPatch(one, { metadata: { labels: { "kubeneeds.io/init": "true" } } });
  expect(answer.code).toBe(403);
});

test.concurrent("restricted Pod Security, a quota and a LimitRange admit the pod, in its own QoS class", async () => {
  const ns = await namespace();
  await restrict(ns);
  const podSpec = { containers: [{ name: "app", image: "app:1", securityContext: RESTRICTED }] };
  const [waiting] = await untilPods(await apply(deployment(ns, "web", { ...INIT, podSpec })), waitsOnNode);
  expect(waiting.status.qosClass).toBe("Guaranteed");
});
