// test/cluster/why-failures.test.ts writes a kubelet's statuses and Events by hand. This checks them against real ones.
import { statusRef } from "../cluster/support/holds.ts";
import * as nodes from "./support/index.ts";

const { apply, configMap, deployment, eventually, get, isReady, job, kubectl, kubeneeds, namespace, NODES } = nodes;
const { powerCut, running, service, serving, tenant, untilPods } = nodes;

/** Holds a Deployment for the need, until `why`, a tenant's `why` and the status name the cause. Runs the command offered. */
async function expectCause(ns: string, needs: string, cause: RegExp, node?: string) {
  const user = await tenant(ns);
  const web = await nodes.waitFor(() => apply(deployment(ns, "web", serving({ needs, node }))));
  await eventually(async () => {
    for (const run of [user.kubeneeds, kubeneeds])
      expect(/^Root cause: (.*)/m.exec((await run(`why deploy/web -n ${ns}`)).stdout)?.[1]).toMatch(cause);
    expect((await get(statusRef(web))).status.rootCause).toMatch(cause);
  });
  const [, command] = /try: kubectl (.*)/.exec((await kubeneeds(`why deploy/web -n ${ns}`)).stdout) ?? [];
  expect((await kubectl(command)).code).toBe(0);
}

const mounting = (volume: object) =>
  serving({
    podSpec: { volumes: [{ name: "data", ...volume }] },
    container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
  });
const keyRef = { configMapKeyRef: { name: "settings", key: "url" } };

test.concurrent.each([
  [
    "a readiness probe's answer",
    serving({ container: { readinessProbe: { httpGet: { port: 8080, path: "/absent" }, periodSeconds: 1 } } }),
    /^pod\/db-.*the readiness probe of container app fails: HTTP probe failed with statuscode: 404/,
  ],
  [
    "a key that a mount lacks",
    mounting({ configMap: { name: "settings", items: [{ key: "db.conf", path: "db.conf" }] } }),
    /^configmap\/settings: waiting \(it has no key db.conf\)/,
  ],
  [
    "a key that a variable lacks",
    serving({ container: { env: [{ name: "URL", valueFrom: keyRef }] } }),
    /^configmap\/settings: waiting \(it has no key url\)/,
  ],
  [
    "a mount's bad path",
    mounting({ hostPath: { path: "/absent", type: "Directory" } }),
    /^pod\/db-.*hostPath type check failed: \/absent is not a directory/,
  ],
])("why names %s", async (_name, options, cause) => {
  const ns = await namespace();
  await apply(configMap(ns, "settings"), service(ns, "db"), deployment(ns, "db", options));
  await expectCause(ns, "service/db", cause);
});

test.concurrent("why names the memory kill of a Job's pod, and the limit", async () => {
  const ns = await namespace();
  const container = { resources: { limits: { memory: "32Mi" } } };
  await apply(job(ns, "migrate", running("sleep 2; exec dd if=/dev/zero of=/dev/null bs=128M count=1", { container })));
  await expectCause(ns, "job/migrate", /^job\/migrate: failed.*OOMKilled, at its memory limit of 32Mi/);
});

test("why names a dead node", async () => {
  const [ns, [dead, alive]] = [await namespace(), NODES];
  const db = await apply(service(ns, "db"), deployment(ns, "db", serving({ node: dead })));
  await untilPods(db, isReady);
  await powerCut([dead], async () => {
    await untilPods(db, (pod) => !isReady(pod));
    await eventually(async () => expect((await kubeneeds(`check service/db -n ${ns}`)).code).toBe(1));
    await expectCause(ns, "service/db", new RegExp(`^node/${dead}: waiting \\(not ready\\)`), alive);
  });
});
