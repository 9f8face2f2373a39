import { expect, test } from "@jest/globals";
import { readFileSync } from "node:fs";
import { nodeObject } from "../sandbox/kubelet/node.ts";
import { run } from "../sandbox/processes.ts";
import { aggregatedApi, untilNeed, untilUnmet } from "./support/admission.ts";
import {
  apply,
  create,
  crd,
  waitFor,
  get,
  isHeld,
  isReady,
  kubectl,
  patch,
  patchStatus,
  pod,
  podsOf,
  ref,
  remove,
  ROOT,
  sandbox,
  setState,
  untilPods,
} from "./support/index.ts";

/** Runs `body` with the blocks of commands in an example's comment, so that what a user is told to type is tested. */
function example(name, body) {
  return async () => {
    const file = `examples/${name}.yaml`;
    const blocks = readFileSync(ROOT + file, "utf8").match(/(^# {3}.*\n)+/gm);
    const steps = blocks.map((block) => async () => {
      const { code, stdout, stderr } = await run("bash", ["-ec", block.replace(/^# {3}/gm, "")], {
        cwd: ROOT,
        env: sandbox.env,
      });
      if (code !== 0) throw new Error(`${block}\n${stderr}`);
      return stdout + stderr;
    });
    const litter = [];
    try {
      await body(steps, litter);
    } finally {
      await remove(...litter);
      await kubectl(`delete -f ${file} --wait=false`);
    }
  };
}

const deploymentIn = (namespace, name) => ref("apps/v1", "Deployment", namespace, name);
const crdNamed = (name) => ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", undefined, name);

test.concurrent(
  "an aggregated API counts only while it is Available and its discovery path answers",
  example("aggregated-api", async ([start, registerLocal, serveByCrd], litter) => {
    const [ns, group] = ["example-api", "metrics.example.com"];
    const autoscaler = deploymentIn(ns, "autoscaler");
    const apiService = ref("apiregistration.k8s.io/v1", "APIService", undefined, `v1.${group}`);
    litter.push(crdNamed(`samples.${group}`), apiService);
    expect(await start()).toContain(`will be held for apiservice/v1.${group}: missing`);
    await untilPods(autoscaler, isHeld);

    const backend = await aggregatedApi(ns, group);
    try {
      await untilPods(autoscaler, isReady);
      await untilNeed(ns, `gauges.${group} --for delete`, /forbidden to read it/);

      backend.healthy = false;
      await untilNeed(ns, `apiversion/${group}/v1`, /waiting \(its discovery path answers 50\d\)/);
      await untilUnmet(autoscaler, /waiting \((its discovery path answers 50\d|not available)\)/);
      await patch(autoscaler, { spec: { replicas: 2 } });
      await waitFor(async () => (await podsOf(autoscaler)).some(isHeld));

      // A change to the APIService makes the API server look again, and list the version as Stale.
      await patch(apiService, { spec: { versionPriority: 99 } });
      await untilNeed(ns, `gauges.${group} --for delete`, `unknown (the type is not served, and the API ${group}/v1`);

      backend.healthy = true;
      await patch(apiService, { spec: { versionPriority: 98 } });
      await untilPods(autoscaler, isReady, 2);
    } finally {
      await remove(apiService);
      backend.close();
    }

    await registerLocal();
    await untilUnmet(autoscaler, "waiting (the API is not served)");
    expect((await get(apiService)).status.conditions).toMatchObject([{ type: "Available", status: "True" }]);
    await serveByCrd();
    await untilUnmet(autoscaler);
  }),
);

test.concurrent(
  "a CRD counts when it is Established and served, and a name conflict has failed",
  example("crd", async ([start, install], litter) => {
    const operator = deploymentIn("example-crd", "backup-operator");
    litter.push(crdNamed("backups.storage.example.com"));
    await start();
    await untilPods(operator, isHeld);
    await untilUnmet(operator, "missing (not found)");

    const rival = crd("storage.example.com", "Archive");
    rival.spec.names.kind = "Backup";
    await apply(rival);
    await untilNeed("example-crd", "crd/archives.storage.example.com", "ready");
    await install();
    await untilUnmet(operator, "failed (name conflict)");
    await untilPods(operator, isHeld);

    await remove(rival);
    await untilPods(operator, isReady);

    const unserved = crd("storage.example.com", "Tape");
    unserved.spec.versions[0].served = false;
    await apply(unserved);
    await untilNeed("example-crd", "crd/tapes.storage.example.com", "waiting (not served by discovery yet)");
  }),
);

test.concurrent(
  "one object of each of three types, which are installed after the workload",
  example("bootstrap-resources", async ([start, installTypes, makeObjects], litter) => {
    const portal = deploymentIn("example-bootstrap", "portal");
    litter.push(...["regions", "tenants", "plans"].map((plural) => crdNamed(`${plural}.platform.example.com`)));
    await start();
    await untilUnmet(portal, ...Array(3).fill("missing (the type is not served"));
    await installTypes();
    await untilUnmet(portal, ...Array(3).fill("missing (nothing matches)"));
    await apply(...["Region", "Plan"].map((kind) => ref("platform.example.com/v1", kind, "example-bootstrap", "a")));
    await untilUnmet(portal, "tenants.platform.example.com");
    await untilPods(portal, isHeld);
    await makeObjects();
    await untilPods(portal, isReady);
  }),
);

test.concurrent(
  "the critical and labelled pods of kube-system are Ready, on Ready nodes",
  example("system-pods", async ([start, startProxy, startDns], litter) => {
    const web = deploymentIn("example-system", "web");
    litter.push(...["kube-proxy", "coredns", "etcd", "bystander"].map((name) => ref("v1", "Pod", "kube-system", name)));
    await start();
    await untilUnmet(web, /--priority-class .*: missing/, /kube-dns: missing/);
    await create(pod("kube-system", "bystander", { state: "unready" }));
    await startProxy();
    await untilUnmet(web, /kube-dns: missing/);

    const taints = [{ key: "example.com/reserved", effect: "NoSchedule" }];
    const node = await create({ ...nodeObject("node-flaky", "127.0.0.1"), spec: { taints } });
    const setNode = (status) => patchStatus(node, { conditions: [{ type: "Ready", status }] });
    const podSpec = { nodeName: "node-flaky", priorityClassName: "system-cluster-critical" };
    const etcd = await create(pod("kube-system", "etcd", { state: "unready", podSpec }));
    await untilUnmet(web, /--priority-class .*: waiting \(not r/, /kube-dns/);
    await setNode("False");
    await setState(etcd, "running");
    await startDns();
    await untilUnmet(web, "waiting (its node is not Ready)");
    expect(isReady(await get(etcd))).toBe(true);
    await untilPods(web, isHeld);

    await setNode("True");
    await untilPods(web, isReady);
  }),
);

test.concurrent(
  "Services and Jobs across namespaces, and a DaemonSet that waits for a pod on its own node",
  example("services-and-jobs", async ([start, startMost, seed, startAgent]) => {
    const shop = deploymentIn("example-shop", "shop");
    const shipper = ref("apps/v1", "DaemonSet", "example-shop", "log-shipper");
    await start();
    await untilUnmet(shop, "service/postgres", "service/cache", "job/migrate", "job/seed");
    await untilPods(shipper, isHeld, 2);
    await startMost();
    await untilUnmet(shop, "job/seed: missing");
    await untilPods(shop, isHeld);
    await seed();
    await untilPods(shop, isReady);

    await startAgent();
    await waitFor(async () => (await podsOf(shipper)).some(isReady));
    const where = (await podsOf(shipper)).map((each) => (isHeld(each) ? "held" : each.spec.nodeName));
    expect(where.sort()).toEqual(["held", "node-1"]);
    await create(pod("example-shop", "agent-2", { labels: { app: "agent" }, podSpec: { nodeName: "node-2" } }));
    await untilPods(shipper, isReady, 2);
  }),
);
