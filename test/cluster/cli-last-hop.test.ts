import { stuckBookshop } from "../sandbox/bookshop.ts";
import * as cluster from "./support/index.ts";
import { startKubeneeds } from "./support/running.ts";

const { apply, configMap, deployment, eventually, isHeld, isReady, kubeneeds, namespace, patchStatus } = cluster;
const { ref, sandbox, service, tenant, unique, untilPods, waitFor } = cluster;

const isScheduled = ({ spec }) => Boolean(spec.nodeName);
const rootCauses = ({ stdout }) => stdout.match(/(?<=^Root cause: ).*/gm)?.sort();

/** A held Deployment `web` that needs the Service of a Deployment `db` with these options. */
async function behindService(ns, options) {
  const db = deployment(ns, "db", options);
  await apply(service(ns, "db"), db);
  await untilPods(await apply(deployment(ns, "web", { needs: "service/db" })), isHeld);
  return db;
}

/** No kubelet runs, so this reports what one would. */
async function reportContainer(workload, phase, status) {
  const [pod] = await untilPods(workload, isScheduled);
  const container = { name: "app", image: "app:1", imageID: "", ready: false, restartCount: 0, ...status };
  await patchStatus(pod, { phase, containerStatuses: [container] });
  return pod.metadata.name;
}

test.concurrent("why names the claim and its absent StorageClass, and timeline the chain that waited", async () => {
  const [ns, storageClass] = [await namespace(), unique("class")];
  const [{ templates, storage }, user] = await Promise.all([stuckBookshop(cluster, ns, storageClass), tenant(ns)]);
  const cause = `storageclass/${storageClass}: missing (not found, so persistentvolumeclaim/postgres-data cannot be bound)`;
  expect((await kubeneeds(`why -n ${ns}`)).stdout.split("\n").slice(0, 3)).toEqual([
    cause,
    "  try: kubectl get storageclass",
    "  stops 4 workloads, with 8 pods held:",
  ]);
  // A tenant may not read StorageClasses, and learns the same from the claim's Event.
  await eventually(async () => expect(rootCauses(await user.kubeneeds(`why deploy/web -n ${ns}`))).toEqual([cause]));
  const held = JSON.parse((await kubeneeds(`timeline deploy/web -n ${ns} -o json`)).stdout);
  expect(held.workloads.at(-1)).toMatchObject({ name: "web", released: null, ready: null, lastNeed: null });
  expect(held.workloads.map(({ name }) => name)).not.toContain("mailer");

  await apply(templates, ...storage);
  const { workloads, criticalPath } = await waitFor(async () => {
    const timeline = JSON.parse((await user.kubeneeds(`timeline -n ${ns} -o json`)).stdout);
    return timeline.workloads.every(({ ready }) => ready) && timeline;
  });
  const path = ["statefulset/postgres", "job/migrate", expect.stringMatching(/catalog|orders/), "deployment/web"];
  // The mailer may have been released in the same second as the last of these, but its chain is shorter.
  expect(criticalPath).toEqual(path);
  expect(Object.fromEntries(workloads.map(({ name, lastNeed }) => [name, lastNeed]))).toEqual({
    cache: null,
    postgres: null,
    mailer: "configmap/mail-templates",
    migrate: "service/postgres",
    catalog: "job/migrate",
    orders: "job/migrate",
    web: expect.stringMatching(/^service\/(catalog|orders)$/),
  });
  for (const { created, released, ready } of workloads)
    expect([created, released, ready]).toEqual([created, released, ready].sort());

  // The times outlast the pods.
  const web = deployment(ns, "web");
  for (const pod of await cluster.podsOf(web)) await cluster.remove(pod);
  await untilPods(web, isReady, 3);
  const later = JSON.parse((await kubeneeds(`timeline deploy/web -n ${ns} -o json`)).stdout).workloads;
  const of = (all) => all.find(({ name }) => name === "web");
  expect(of(later)).toMatchObject({ created: of(workloads).created, released: of(workloads).released });
  expect(Math.abs(Date.parse(of(later).ready) - Date.parse(of(workloads).ready))).toBeLessThanOrEqual(2000);
  expect((await kubeneeds(`timeline -n ${ns}`)).stdout).toMatch(/^\* job\/migrate +░+█+ +held \d+s, running \d+s/m);
});

test.concurrent("why names a missing ConfigMap, Secret and claim, but nothing optional", async () => {
  const ns = await namespace();
  const podSpec = {
    containers: [{ name: "app", image: "app:1", envFrom: [{ secretRef: { name: "password" } }] }],
    volumes: [
      { name: "a", configMap: { name: "settings" } },
      { name: "b", configMap: { name: "extras", optional: true } },
      { name: "c", configMap: { name: "present" } },
    ],
  };
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "typo" } }];
  const [db, viewer, lone] = await Promise.all([
    behindService(ns, { state: "pending", podSpec }),
    tenant(ns, "view"),
    apply(deployment(ns, "lone", { podSpec: { volumes } })),
    apply(configMap(ns, "present")),
  ]);
  const waiting = { reason: "CreateContainerConfigError", message: 'secret "password" not found' };
  await Promise.all([reportContainer(db, "Pending", { state: { waiting } }), untilPods(lone, () => true)]);
  // The role view cannot read Secrets, so it has the kubelet's word.
  for (const run of [kubeneeds, viewer.kubeneeds]) {
    expect(rootCauses(await run(`why deploy/web -n ${ns}`))).toEqual([
      "configmap/settings: missing (not found)",
      "secret/password: missing (not found)",
    ]);
  }
  const own = await kubeneeds(`why deploy/lone -n ${ns}`);
  expect(rootCauses(own)).toEqual(["persistentvolumeclaim/typo: missing (not found)"]);
  expect(own.code).toBe(0);
});

test.concurrent("why names an image that cannot be pulled, and a crash loop", async () => {
  const ns = await namespace();
  const db = await behindService(ns, { state: "pending", podSpec: { imagePullSecrets: [{ name: "login" }] } });
  await reportContainer(db, "Pending", { state: { waiting: { reason: "ErrImagePull", message: "unauthorized" } } });
  const pull = await kubeneeds(`why deploy/web -n ${ns}`);
  expect(rootCauses(pull)).toEqual(["image/app:1: failed (cannot be pulled: ErrImagePull: unauthorized)"]);
  expect(pull.stdout).toContain("its pull secret, secret/login, is not found");

  const name = await reportContainer(db, "Running", {
    restartCount: 5,
    state: { waiting: { reason: "CrashLoopBackOff" } },
    lastState: { terminated: { exitCode: 3, reason: "Error" } },
  });
  const crash = await kubeneeds(`why deploy/web -n ${ns}`);
  expect(rootCauses(crash)).toEqual([
    `pod/${name}: waiting (CrashLoopBackOff: container app keeps ending, last with exit code 3 (Error))`,
  ]);
  expect(crash.stdout).toContain("it has restarted 5 times");
  expect(crash.stdout).toContain(`try: kubectl logs ${name} -c app --previous -n ${ns}\n`);
});

test.concurrent("why names an exhausted quota", async () => {
  const ns = await namespace();
  const quota = await apply({ ...ref("v1", "ResourceQuota", ns, "small"), spec: { hard: { pods: "1" } } });
  await waitFor(async () => (await cluster.get(quota)).status?.used);
  await untilPods(await apply(deployment(ns, "web", { needs: "service/db" })), isHeld);
  await apply(service(ns, "db"), deployment(ns, "db"));
  await eventually(async () => {
    const causes = rootCauses(await kubeneeds(`why deploy/web -n ${ns}`));
    expect(causes).toEqual(["resourcequota/small: waiting (exhausted: pods 1 of 1 used)"]);
  });
});

test.concurrent("why --watch prints each new answer once, until it is interrupted", async () => {
  const ns = await namespace();
  await untilPods(await apply(deployment(ns, "web", { needs: "configmap/a, configmap/b" })), isHeld);
  const watching = startKubeneeds(`why -n ${ns} --watch`, sandbox.env);
  await watching.prints("2 root causes");
  await apply(configMap(ns, "a"));
  await watching.prints("1 root cause\n");
  await apply(configMap(ns, "unrelated"), configMap(ns, "b"));
  await watching.prints("No pod is held");
  watching.child.kill("SIGINT");
  const { code, output } = await watching.ended;
  expect(output.match(/^configmap\/\w/gm)).toEqual(["configmap/a", "configmap/b", "configmap/b"]);
  expect(code).toBe(130);
});

test.concurrent.each(["ui -A --no-open", "timeline -A", "why -A --watch"])(
  "%s is an error for someone who may not list pods, and not an empty answer",
  async (args) => {
    const result = await cluster.as(unique("nobody")).kubeneeds(args);
    expect(result).toMatchObject({ code: 3, stdout: "", stderr: expect.stringContaining("forbidden") });
  },
);
