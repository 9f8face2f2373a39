import { describe, expect, test } from "@jest/globals";
import { nodeObject } from "../sandbox/kubelet/node.ts";
import { uniqueGroup, untilNeed, untilUnmet, viewRole } from "./support/admission.ts";
import {
  apply,
  configMap,
  crd,
  create,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  isReady,
  job,
  namespace,
  patch,
  patchStatus,
  pod,
  ref,
  remove,
  sandbox,
  service,
  setState,
  tryCreate,
  unique,
  untilPods,
  workload,
} from "./support/index.ts";

/** Gives the test a namespace, and a way to wait for what the gate says of a need there. */
function scenario(name, body) {
  test.concurrent(name, async () => {
    const ns = await namespace();
    await body(ns, (need, wanted) => untilNeed(ns, need, wanted));
  });
}

describe("default tests", () => {
  scenario("a Pod is Running and Ready, and not terminating", async (ns, is) => {
    const db = await apply(pod(ns, "db", { state: "unready" }));
    await is("pod/db", "waiting (not ready");
    await setState(db, "running");
    await is("pod/db", "ready");
    await patch(db, { metadata: { finalizers: ["example.com/keep"] } });
    await remove(db);
    await is("pod/db", "waiting (terminating)");
    await patch(db, { metadata: { finalizers: null } });
    await is("pod/db", "missing (not found)");
  });

  scenario("a Service has a ready endpoint, and an ExternalName cannot be known", async (ns, is) => {
    const db = await apply(service(ns, "db"), pod(ns, "db", { state: "unready" }));
    await is("service/db", "waiting (no ready endpoint)");
    await setState(db, "running");
    await is("service/db", "ready");
    await apply({ ...ref("v1", "Service", ns, "far"), spec: { type: "ExternalName", externalName: "localhost" } });
    await is("service/far", /unknown .*--for create/);
    await is("service/far --for create", "ready");
  });

  scenario("a Job is Complete, or has failed", async (ns, is) => {
    const slow = await apply(job(ns, "bad", { state: "failed" }), job(ns, "slow", { state: "running" }));
    await is("job/slow", "waiting (not finished: 1 active");
    await setState(slow, "succeeded");
    await is("job/slow", "ready");
    await is("job/bad", /failed .*BackoffLimitExceeded/);
  });

  for (const kind of ["Deployment", "StatefulSet", "ReplicaSet", "DaemonSet"]) {
    scenario(`a ${kind} has a replica available`, async (ns, is) => {
      const db = await apply(workload(kind, ns, "db", { state: "unready" }));
      await untilPods(db, () => true, kind === "DaemonSet" ? 2 : 1);
      await is(`${kind}/db`, "waiting (no replica available");
      await setState(db, "running");
      await is(`${kind}/db`, "ready");
      await is(`${kind}/db --for rollout`, "ready");
    });
  }

  scenario("a webhook configuration has a caBundle and a ready endpoint", async (ns, is) => {
    const declare = (kind, caBundle?) => ({
      ...ref("admissionregistration.k8s.io/v1", `${kind}WebhookConfiguration`, undefined, ns),
      // With no rules, it is never called.
      webhooks: [
        {
          name: "check.example.com",
          clientConfig: { service: { namespace: ns, name: "hook" }, caBundle },
          sideEffects: "None",
          admissionReviewVersions: ["v1"],
        },
      ],
    });
    const both = (act) => Promise.all(["Validating", "Mutating"].map(act));
    const are = (wanted) => both((kind) => is(`${kind}WebhookConfiguration/${ns}`, wanted));
    await both((kind) => apply(declare(kind)));
    await are("waiting (a webhook has no caBundle)");
    await both((kind) => apply(declare(kind, btoa("bundle"))));
    await are("waiting (no ready endpoint)");
    await apply(service(ns, "hook"), pod(ns, "hook"));
    await are("waiting (no ready endpoint has its port)");
    await apply(service(ns, "hook", { ports: [{ port: 443 }] }));
    await are("ready");
  });

  scenario("a Node is Ready, and a Namespace Active", async (ns, is) => {
    const taints = [{ key: "example.com/reserved", effect: "NoSchedule" }];
    const node = await create({ ...nodeObject(ns, "127.0.0.1"), spec: { taints } });
    await is(`node/${ns}`, "ready");
    await patchStatus(node, { conditions: [{ type: "Ready", status: "Unknown" }] });
    await is(`node/${ns}`, "waiting (not ready)");
    const other = await namespace();
    await is(`namespace/${other}`, "ready");
    await remove(ref("v1", "Namespace", undefined, other));
    await is(`namespace/${other}`, /waiting \(terminating\)|missing/);
  });

  scenario("a claim is Bound, or waits only for its first consumer", async (ns, is) => {
    const [accessModes, size] = [["ReadWriteOnce"], { storage: "1Gi" }];
    for (const [name, volumeBindingMode] of Object.entries({ now: "Immediate", late: "WaitForFirstConsumer" })) {
      const storageClassName = `${ns}-${name}`;
      await apply(
        {
          ...ref("storage.k8s.io/v1", "StorageClass", undefined, storageClassName),
          provisioner: "kubernetes.io/no-provisioner",
          volumeBindingMode,
        },
        {
          ...ref("v1", "PersistentVolumeClaim", ns, name),
          spec: { storageClassName, accessModes, resources: { requests: size } },
        },
      );
    }
    await is("pvc/late", "ready");
    await is("pvc/now", "waiting (not Bound)");
    const spec = { storageClassName: `${ns}-now`, accessModes, capacity: size, hostPath: { path: "/data" } };
    const claimRef = { namespace: ns, name: "bound" };
    await apply({ ...ref("v1", "PersistentVolume", undefined, ns), spec: { ...spec, claimRef } });
    // A new claim binds at once. One that is waiting would take the controller's next 15 s round.
    const claim = { storageClassName: `${ns}-now`, volumeName: ns, accessModes, resources: { requests: size } };
    await apply({ ...ref("v1", "PersistentVolumeClaim", ns, "bound"), spec: claim });
    await is("pvc/bound", "ready");
  });

  scenario("other built-in kinds exist, unless they have a real signal", async (ns, is) => {
    await is("serviceaccount/default", "ready");
    const defaultBackend = { service: { name: "web", port: { number: 80 } } };
    const ingress = await apply({ ...ref("networking.k8s.io/v1", "Ingress", ns, "web"), spec: { defaultBackend } });
    await is("ingress/web", "waiting (no address yet)");
    await patchStatus(ingress, { loadBalancer: { ingress: [{ ip: "127.0.0.1" }] } });
    await is("ingress/web", "ready");
    await apply(
      { ...ref("v1", "ResourceQuota", ns, "known"), spec: { hard: { services: "5" } } },
      { ...ref("v1", "ResourceQuota", ns, "never"), spec: { hard: { "count/nothings.example.com": "5" } } },
    );
    await is("quota/known", "ready");
    await is("quota/never", "waiting (quota not yet computed");
  });

  scenario("a custom kind exists if it has no status, and otherwise shows positive evidence", async (ns, is) => {
    const group = uniqueGroup();
    await apply(viewRole(group), crd(group, "Note", { status: false }), crd(group, "Queue"));
    const queue = await apply(ref(`${group}/v1`, "Note", ns, "a"), ref(`${group}/v1`, "Queue", ns, "a"));
    await is(`note.${group}/a`, "ready");
    await is(`queue.${group}/a`, ": waiting (");
    await patchStatus(queue, { conditions: [{ type: "Ready", status: "False", message: "no broker" }] });
    await is(`queue.${group}/a`, /waiting .*no broker/);
    await patchStatus(queue, { observedGeneration: "1", conditions: [{ type: "Ready", status: true }] });
    await is(`queue.${group}/a`, "ready");
    await is(`queue.${group}/a --for condition=ready`, "ready");
    await patch(queue, { spec: { size: 2 } });
    await is(`queue.${group}/a --for condition=Ready`, /waiting .*generation/i);
  });

  scenario("an API version answers", async (_ns, is) => {
    await is("apiversion/v1, apiversion/apps/v1, apiservice/v1.apps", "ready");
    await is("apiversion/apps/v9", "missing (the API is not served)");
    await is("apiversion/apps/v9 --optional", "ready");
  });
});

describe("types", () => {
  scenario("every spelling that kubectl takes", async (ns, is) => {
    await apply(deployment(ns, "web"));
    const spellings = "Deployment DEPLOYMENTS deploy deployment.apps deploy.apps Deployments.v1.apps".split(" ");
    await is(spellings.map((type) => `${type}/web`).join("\n"), "ready");
    await is("sa/default, serviceaccounts.v1./default, priorityclass.scheduling/system-node-critical", "ready");
    await is("deployments.v2.apps/web", "missing (the type is not served");
  });

  scenario("a built-in type wins a clash, and any other must be qualified", async (ns, is) => {
    const [one, two, kind] = [uniqueGroup(), uniqueGroup(), unique("Gear").replace("-", "")];
    await apply(viewRole(one), crd(one, "ServiceAccount"), crd(one, kind, { status: false }));
    await apply(ref(`${one}/v1`, kind, ns, "a"));
    await is(`${kind}/a, serviceaccount/default`, "ready");
    await is(`serviceaccount.${one}/default`, "missing (not found)");
    await apply(crd(two, kind));
    await is(`${kind}/a`, new RegExp(`unknown \\(the type is ambiguous; write (?=.*${one})(?=.*${two})`));
    await is(`${kind}.${one}/a`, "ready");
  });

  scenario("a type that is not served meets no test, and a near miss gets a hint", async (_ns, is) => {
    await is("deplyment/web", "missing (the type is not served; did you mean deployment?)");
    await is("deployments.aps/web", "did you mean deployments.apps?");
    await is("gizmos.example.com/a --for delete", "missing (the type is not served");
  });

  scenario("a type that is removed and installed again is followed", async (ns, is) => {
    const group = uniqueGroup();
    const [type, note] = [crd(group, "Note", { status: false }), ref(`${group}/v1`, "Note", ns, "a")];
    await apply(viewRole(group), type, note);
    await is(`notes.${group}/a`, "ready");
    await remove(type);
    await is(`notes.${group}/a`, "missing (the type is not served");
    await apply(type);
    await waitFor(() => apply(note));
    await is(`notes.${group}/a`, "ready");
  });
});

describe("flags", () => {
  scenario("-l, --min and --optional", async (ns, is) => {
    const member = (name, state) => pod(ns, name, { state, labels: { tier: "db", zone: name } });
    await is("pods -l tier=db", "missing (nothing matches)");
    await is("pods -l tier=db --optional, pod/a --optional", "ready");
    await apply(member("a", "running"), member("b", "unready"), member("c", "succeeded"));
    await is("pods -l tier=db --optional", /waiting .*b.*1 of 2 ready/);
    await is("pods -l tier=db --min 1, pods -l tier=db,zone!=b, pods --selector='zone in (a, c)'", "ready");
    await setState(member("b", "running"), "running");
    await is("pods -l tier=db", "ready");
    await is("pods -l tier=db --min=3", "waiting (too few exist: 2 of 3 ready)");
  });

  scenario("a name with -l ties a Job to a release", async (ns, is) => {
    await apply(job(ns, "migrate", { labels: { version: "1" } }));
    await is("job/migrate -l version=1", "ready");
    await is("job/migrate -l version=2", "waiting (it does not carry the labels version=2: it has version=1)");
  });

  scenario("-n", async (ns, is) => {
    const other = await namespace();
    await apply(configMap(other, "there"), configMap(ns, "here"));
    await is(`cm/there -n ${other}, cm/there --namespace=${other}, cm/here`, "ready");
    await is(`cm/here -n ${other}`, "missing");
    await is("cm/there -n no-such-namespace", "missing");
  });

  scenario("--for create, delete and jsonpath, as AND", async (ns, is) => {
    const lock = await apply(configMap(ns, "lock", { stage: "one" }));
    const both = "cm/lock --for jsonpath={.data.stage}=two --for 'jsonpath={.data.owner}'";
    await is("cm/lock --for create", "ready");
    await is("cm/lock --for delete", "waiting (still exists)");
    await is(both, /waiting .*"one", not "two"/);
    await patch(lock, { data: { stage: "two" } });
    await is(both, "waiting (field not set");
    await patch(lock, { data: { owner: "me" } });
    await is(both, "ready");
    await remove(lock);
    await is("cm/lock --for delete", "ready");
  });

  scenario("--for rollout and condition", async (ns, is) => {
    const web = await apply(deployment(ns, "web"));
    await is("deploy/web --for rollout --for condition=Available", "ready");
    await apply(deployment(ns, "web", { state: "unready" }));
    await is("deploy/web --for rollout", "waiting (rollout not finished");
    await is("deploy/web", "ready");
    await is("deploy/web --for condition=Available=False", "waiting (condition not met");
    expect((await get(web)).status.availableReplicas).toBe(1);
  });

  scenario("a NeedSet is met when its members are", async (ns, is) => {
    await is(`needset/${ns}`, "missing (not found)");
    const needs = ["serviceaccount/default", "configmap/a"];
    await apply({ ...ref("kubeneeds.io/v1alpha1", "NeedSet", undefined, ns), spec: { needs } });
    await is(`needset/${ns}`, "configmap/a: missing");
    await apply(configMap(ns, "a"));
    await is(`needset/${ns}`, "ready");
  });

  scenario("lists as people type them", async (_ns, is) => {
    for (const text of [
      "# base\r\n- sa/default # ours\r\n\r\n- cm/a\r\n",
      '["sa/default", "cm/a"]',
      "sa/default,cm/a,",
    ])
      await is(text, /(:\n {2}-|^pod\/probe needs) cm\/a: missing \(not found\)$/);
  });
});

describe("rights", () => {
  scenario("a forbidden type is unknown, with the rule to add, until a role is aggregated to view", async (ns, is) => {
    const group = uniqueGroup();
    await apply(crd(group, "Note", { status: false }), ref(`${group}/v1`, "Note", ns, "a"));
    const web = await apply(deployment(ns, "web", { needs: `notes.${group}/a` }));
    const rule = `{apiGroups: ["${group}"], resources: ["notes"], verbs: [get, list, watch]}`;
    await is(`notes.${group}/a --for delete`, `unknown (forbidden to read it; add the RBAC rule ${rule})`);
    await is(`notes.${group} --optional`, "unknown (forbidden");
    await untilPods(web, isHeld);
    await apply(viewRole(group));
    await untilPods(web, isReady);
  });

  scenario("a type that may be listed but not watched is polled", async (ns) => {
    const group = uniqueGroup();
    const skip = (await sandbox.gateRequests()).length;
    await apply(viewRole(group, ["get", "list"]), crd(group, "Note", { status: false }));
    const web = await apply(deployment(ns, "web", { needs: `notes.${group}/a` }));
    await untilUnmet(web, "missing (not found)");
    await untilPods(web, isHeld);
    // More lists than replicas, while nothing changes.
    await eventually(async () => {
      const asked = (await sandbox.gateRequests(skip)).filter(({ uri }) => uri.includes(`${group}/v1/`));
      expect(asked.filter(({ verb }) => verb === "list").length).toBeGreaterThan(2);
    });
    await apply(ref(`${group}/v1`, "Note", ns, "a"));
    await untilPods(web, isReady);

    // Between two polls the cache is behind, so only a live read can admit these.
    for (const name of ["b", "c", "d"]) {
      await apply(ref(`${group}/v1`, "Note", ns, name));
      const next = deployment(ns, name, { needs: `notes.${group}/${name}`, mode: "reject", replicas: 0 });
      expect(await tryCreate(next)).toMatchObject({ code: 201 });
    }
  });

  scenario("Secrets are off unless the chart turns them on", async (_ns, is) => {
    await is("secret/a", "unknown (the gate may not look at Secrets; set the chart value secrets.enabled)");
  });
});
