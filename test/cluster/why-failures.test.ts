// No kubelet runs here, so these tests write the statuses and Events that one would. test/nodes checks those on real ones.
import { untilStatus } from "./support/holds.ts";
import * as cluster from "./support/index.ts";

const { apply, configMap, create, deployment, eventually, isHeld, job, kubeneeds, namespace, patchStatus } = cluster;
const { ref, remove, service, statefulSet, tenant, unique, untilPods } = cluster;

const isScheduled = ({ spec }) => Boolean(spec.nodeName);
const condition = (type, status) => ({ type, status });

async function report(workload, { container, ...status }) {
  const [pod] = await untilPods(workload, isScheduled);
  const containerStatuses = [{ name: "app", image: "app:1", imageID: "", ready: false, restartCount: 0, ...container }];
  return patchStatus(pod, { ...status, containerStatuses });
}

function warn({ metadata: { namespace, name, uid } }, reason, message, fieldPath = undefined) {
  const involvedObject = { apiVersion: "v1", kind: "Pod", namespace, name, uid, fieldPath };
  const lastTimestamp = new Date().toISOString();
  const event = ref("v1", "Event", namespace, unique(name));
  return create({ ...event, involvedObject, type: "Warning", reason, message, lastTimestamp });
}

/** Holds a Deployment for the need, and checks that an administrator, a tenant and the status all name this cause. */
async function expectCause(ns, needs, cause, [adminsCommand, tenantsCommand = adminsCommand]) {
  const [web, user] = await Promise.all([apply(deployment(ns, "web", { needs })), tenant(ns)]);
  await untilPods(web, isHeld);
  for (const [run, command] of [
    [kubeneeds, adminsCommand],
    [user.kubeneeds, tenantsCommand],
  ]) {
    const { stdout } = await run(`why deploy/web -n ${ns}`);
    expect(stdout.slice(stdout.indexOf("Root cause:"))).toBe(`Root cause: ${cause}\n  try: ${command}\n`);
    expect((await (run === kubeneeds ? cluster : user).kubectl(command.replace("kubectl ", ""))).stderr).not.toMatch(
      /forbidden/i,
    );
  }
  await untilStatus(web, { rootCause: cause });
}

test.concurrent("a readiness probe's answer", async () => {
  const ns = await namespace();
  const db = await apply(service(ns, "db"), deployment(ns, "db", { state: "pending" }));
  const pod = await report(db, { phase: "Running", container: { started: true, state: { running: {} } } });
  await warn(pod, "Unhealthy", "Startup probe failed: too early", "spec.containers{app}");
  await warn(
    pod,
    "Unhealthy",
    "Readiness probe failed: HTTP probe failed with statuscode: 503",
    "spec.containers{app}",
  );
  const { name } = pod.metadata;
  const cause = `pod/${name}: waiting (the readiness probe of container app fails: HTTP probe failed with statuscode: 503)`;
  await expectCause(ns, "service/db", cause, [`kubectl logs ${name} -c app -n ${ns}`]);
});

const creating = { phase: "Pending", container: { state: { waiting: { reason: "ContainerCreating" } } } };

test.concurrent("a key that a mount lacks", async () => {
  const ns = await namespace();
  const volumes = [{ name: "conf", configMap: { name: "settings", items: [{ key: "db.conf", path: "db.conf" }] } }];
  const db = await apply(configMap(ns, "settings"), deployment(ns, "db", { state: "pending", podSpec: { volumes } }));
  const error = 'MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: db.conf';
  await warn(await report(db, creating), "FailedMount", error);
  const cause = "configmap/settings: waiting (it has no key db.conf)";
  await expectCause(ns, "deployment/db", cause, [`kubectl describe configmap/settings -n ${ns}`]);
});

test.concurrent("a mount's bad path", async () => {
  const ns = await namespace();
  const pod = await report(await apply(service(ns, "db"), statefulSet(ns, "db", { state: "pending" })), creating);
  const error = 'MountVolume.SetUp failed for volume "data" : hostPath type check failed: /data is not a directory';
  await warn(pod, "FailedMount", error);
  await warn(pod, "FailedMount", "Unable to attach or mount volumes: unmounted volumes=[data]: timed out");
  await expectCause(ns, "service/db", `pod/db-0: waiting (${error})`, [`kubectl describe pod/db-0 -n ${ns}`]);
});

const limited = { containers: [{ name: "app", image: "app:1", resources: { limits: { memory: "32Mi" } } }] };
const killed = { terminated: { exitCode: 137, reason: "OOMKilled" } };
const KILL = "exit code 137 (OOMKilled, at its memory limit of 32Mi)";

test.concurrent.each(["job/migrate", "jobs -l app=migrate"])(
  "the memory kill of a Job's pod, behind %s",
  async (needs) => {
    const ns = await namespace();
    const migrate = await apply(job(ns, "migrate", { state: "pending", podSpec: limited }));
    const { name } = (await report(migrate, { phase: "Failed", container: { state: killed } })).metadata;
    await eventually(async () => expect((await cluster.get(migrate)).status.conditions.at(-1).type).toBe("Failed"));
    const failure = "Failed=True (BackoffLimitExceeded): Job has reached the specified backoff limit";
    const cause = `job/migrate: failed (${failure}; pod/${name}: container app ended with ${KILL})`;
    await expectCause(ns, needs, cause, [`kubectl logs ${name} -c app -n ${ns}`]);
  },
);

test.concurrent("the memory kill in a crash loop", async () => {
  const ns = await namespace();
  const db = await apply(service(ns, "db"), statefulSet(ns, "db", { state: "pending", podSpec: limited }));
  const container = { restartCount: 3, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: killed };
  await report(db, { phase: "Running", container });
  const cause = `pod/db-0: waiting (CrashLoopBackOff: container app keeps ending, last with ${KILL})`;
  await expectCause(ns, "service/db", cause, [`kubectl logs db-0 -c app --previous -n ${ns}`]);
});

test.concurrent.each([false, true])("a dead node, whose pod is being deleted: %s", async (evicted) => {
  const [ns, nodeName] = [await namespace(), unique("dead")];
  const status = { conditions: [{ type: "Ready", status: "Unknown", reason: "NodeStatusUnknown" }] };
  await create({ ...ref("v1", "Node", undefined, nodeName), spec: { unschedulable: true }, status });
  const db = await apply(service(ns, "db"), statefulSet(ns, "db", { state: "pending", podSpec: { nodeName } }));
  const conditions = [condition("ContainersReady", "True"), condition("Ready", "False")];
  const pod = await report(db, { phase: "Running", conditions, container: { ready: true, state: { running: {} } } });
  await warn(pod, "NodeNotReady", "Node is not ready");
  if (evicted) {
    // The stand-in would finish the deletion, as a dead node's kubelet cannot.
    await cluster.patch(pod, { metadata: { finalizers: ["example.com/dead-node"] } });
    await remove(pod);
  }
  await expectCause(ns, "service/db", `node/${nodeName}: waiting (not ready)`, [
    `kubectl describe node/${nodeName}`,
    `kubectl get pods -o wide --field-selector spec.nodeName=${nodeName} -n ${ns}`,
  ]);
  await cluster.patch(pod, { metadata: { finalizers: null } });
});
