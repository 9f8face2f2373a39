import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Api } from "../sandbox/api.ts";
import { FaultProxy } from "../sandbox/fault-proxy.ts";
import { run } from "../sandbox/processes.ts";
import { Workspace } from "../sandbox/workspace.ts";
import {
  apply,
  clusterOf,
  configMap,
  create,
  daemonSet,
  deployment,
  eventually,
  waitFor,
  find,
  get,
  isReady,
  job,
  launchSandbox,
  list,
  namespace,
  patch,
  patchStatus,
  pod,
  ref,
  RELEASE,
  remove,
  ROOT,
  sandbox,
  service,
  setState,
  statefulSet,
  tenant,
  tryCreate,
  untilPods,
  workload,
  WORKLOAD_KINDS,
} from "../cluster/support/index.ts";

const alive = (pid) => existsSync(`/proc/${pid}`);

describe("the kubelet stand-in", () => {
  test.concurrent("runs a Deployment's pods, which become a Service's endpoints", async () => {
    const ns = await namespace();
    await untilPods(await apply(service(ns, "web"), deployment(ns, "web", { replicas: 3 })), isReady, 3);
    await eventually(async () => {
      const slices = await list(ref("discovery.k8s.io/v1", "EndpointSlice", ns));
      expect(slices.flatMap((slice) => slice.endpoints).filter((each) => each.conditions.ready)).toHaveLength(3);
    });
  });

  test.concurrent("runs a DaemonSet on both nodes", async () => {
    const pods = await untilPods(await create(daemonSet(await namespace(), "agent")), isReady, 2);
    expect(pods.map(({ spec }) => spec.nodeName).sort()).toEqual(["node-1", "node-2"]);
  });

  test.concurrent.each([
    [undefined, "Complete"],
    ["failed", "Failed"],
  ])("a Job whose pod's state is %s ends %s", async (state, type) => {
    const made = await create(job(await namespace(), "migrate", { state }));
    await eventually(async () =>
      expect((await get(made)).status.conditions).toContainEqual(expect.objectContaining({ type, status: "True" })),
    );
  });

  test.concurrent("keeps a Job running until its pod's state changes", async () => {
    const made = await create(job(await namespace(), "migrate", { state: "running" }));
    await eventually(async () => expect((await get(made)).status).toMatchObject({ active: 1, ready: 1 }));
    await setState(made, "succeeded");
    await eventually(async () => expect((await get(made)).status.succeeded).toBe(1));
  });

  test.concurrent("keeps a pod unready until its state changes", async () => {
    const made = await create(pod(await namespace(), "db", { state: "unready" }));
    const [started] = await untilPods(made, ({ status }) => status.phase === "Running");
    expect(isReady(started)).toBe(false);
    await setState(made, "running");
    await untilPods(made, isReady);
  });

  test.concurrent("leaves alone a status that a test wrote", async () => {
    const ns = await namespace();
    const [patched] = await untilPods(await create(pod(ns, "db")), isReady);
    await patchStatus(patched, { conditions: [{ type: "Ready", status: "False" }] }, "strategic");
    await patch(patched, { metadata: { labels: { touched: "yes" } } });
    // Events come in order, so the stand-in has seen both changes by the time it starts this one.
    await untilPods(await create(pod(ns, "later")), isReady);
    expect(isReady(await get(patched))).toBe(false);
  });

  test.concurrent("finishes a deletion, and spares the successor of the same name", async () => {
    const made = await create(statefulSet(await namespace(), "db"));
    const [first] = await untilPods(made, isReady);
    await remove(first);
    await untilPods(made, (next) => next.metadata.uid !== first.metadata.uid && isReady(next));
  });
});

describe("the harness", () => {
  test.concurrent.each(WORKLOAD_KINDS)("builds a valid %s", async (kind) => {
    expect(await tryCreate(workload(kind, await namespace(), "web"), { dryRun: true })).toMatchObject({ code: 201 });
  });

  test.concurrent("a tenant has rights in its namespace only", async () => {
    const ns = await namespace();
    const user = await tenant(ns);
    expect((await user.tryCreate(configMap(ns, "mine"))).code).toBe(201);
    expect((await user.tryCreate(configMap("default", "theirs"))).code).toBe(403);
    expect(await user.kubectl(`get configmap mine -n ${ns} -o name`)).toMatchObject({ stdout: "configmap/mine\n" });
    expect(await user.kubectl("get nodes")).toMatchObject({ code: 1, stderr: expect.stringContaining(user.user) });
  });

  test.concurrent("shows the API server's warnings as written", async () => {
    const made = configMap(await namespace(), "odd");
    expect((await tryCreate({ ...made, größe: 1 })).warnings).toEqual(['unknown field "größe"']);
  });
});

describe("the chart's pods", () => {
  const podOf = (gate) => ref("v1", "Pod", RELEASE, gate.pod);
  afterEach(() => sandbox.gateReady());

  test("are processes with the rendered arguments, at the annotated address", async () => {
    const gates = await sandbox.gates();
    expect(new Set(gates.map(({ address }) => address)).size).toBe(2);
    for (const gate of gates) {
      expect((await get(podOf(gate))).metadata.annotations).toMatchObject({
        "sandbox.kubeneeds.io/pid": String(gate.pid),
        "sandbox.kubeneeds.io/address": gate.address,
      });
      expect(readFileSync(`/proc/${gate.pid}/cmdline`, "utf8").split("\0")).toEqual(
        expect.arrayContaining(["serve", `--identity=${gate.pod}`, `--host=${gate.address.split(":")[0]}`]),
      );
    }
  });

  test("restart after a crash", async () => {
    const [gate] = await sandbox.gates();
    process.kill(gate.pid, "SIGKILL");
    await eventually(async () => {
      const { metadata, status } = await get(podOf(gate));
      expect(status.containerStatuses[0]).toMatchObject({ ready: true, restartCount: gate.restarts + 1 });
      expect(alive(metadata.annotations["sandbox.kubeneeds.io/pid"])).toBe(true);
    });
  });

  test("leave the Service when deleted, and are removed once their process has ended", async () => {
    const [gate] = await sandbox.gates();
    const { spec } = await get(ref("v1", "Service", RELEASE, RELEASE));
    await remove(podOf(gate));
    await waitFor(async () => {
      const { status } = await fetch(`http://${spec.clusterIP}:8080/readyz`, { headers: { connection: "close" } });
      return status === 200 && !(await find(podOf(gate)));
    });
    expect(alive(gate.pid)).toBe(false);
  });
});

describe("npm run sandbox", () => {
  const home = mkdtempSync(join(tmpdir(), "kubeneeds home "));
  afterAll(() => rmSync(home, { recursive: true }));

  test("runs beside another, writes DIR/env, leaves the user's files alone, and stops all it started", async () => {
    const [dir, theirs] = [join(home, "it's here"), join(home, "kubeconfig")];
    writeFileSync(theirs, "not yours");
    const env = {
      ...process.env,
      KUBECONFIG: theirs,
      HELM_KUBECONTEXT: "production",
      XDG_CONFIG_HOME: join(home, "config"),
    };
    const args = ["run", "sandbox", "--", "--dir", dir, "--set", "replicas=1"];
    const child = spawn("npm", args, { cwd: ROOT, env, stdio: "ignore" });
    const exited = once(child, "exit");
    let pids;
    try {
      await waitFor(() => existsSync(join(dir, "env")) || child.exitCode !== null, { timeoutMs: 90_000 });
      const script = `. "$0" && helm list -qn kubeneeds && kubeneeds --help >/dev/null &&
        kubectl get deployment/kubeneeds -n kubeneeds -o 'jsonpath={.status.readyReplicas}'`;
      expect(await run("sh", ["-c", script, join(dir, "env")], { env })).toMatchObject({ stdout: "kubeneeds\n1" });
      expect(await run("npm", args, { cwd: ROOT })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("is running in"),
      });
      pids = processesNaming(dir);
      // npm, the sandbox, four of the control plane and a gate.
      expect(pids.length).toBeGreaterThanOrEqual(6);
    } finally {
      child.kill("SIGTERM");
      await exited;
    }
    expect(pids.filter(alive)).toEqual([]);
    expect(existsSync(join(dir, "env"))).toBe(false);
    expect(readFileSync(theirs, "utf8")).toBe("not yours");
    expect(existsSync(join(home, "config", "helm"))).toBe(false);
  });

  test("refuses a folder that has someone else's files in the way", async () => {
    mkdirSync(join(home, "cluster"));
    const { code, stderr } = await run("npm", ["run", "sandbox", "--", "--dir", home], { cwd: ROOT });
    expect([code, stderr]).toEqual([1, expect.stringContaining("cluster is not a sandbox's")]);
  });

  /** Those that have `dir` in their arguments, or work in it. */
  function processesNaming(dir) {
    return readdirSync("/proc").filter((pid) => {
      try {
        return (
          readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(dir) || readlinkSync(`/proc/${pid}/cwd`).startsWith(dir)
        );
      } catch {
        return false;
      }
    });
  }
});

describe("the hooks", () => {
  test("etcd and the API server come back with their data, and without compacted history", async () => {
    const own = await launchSandbox({ install: false });
    try {
      const cluster = clusterOf(own);
      const first = await cluster.create(configMap("default", "kept"));
      await cluster.patch(first, { data: { changed: "yes" } });
      await own.restart("etcd");
      await own.compactEtcd();
      await own.restart("kube-apiserver");
      expect((await cluster.get(first)).data).toEqual({ changed: "yes" });
      const past = `/api/v1/configmaps?resourceVersionMatch=Exact&resourceVersion=${first.metadata.resourceVersion}`;
      expect((await own.api.request("GET", past)).code).toBe(410);
      await cluster.untilPods(await cluster.create(deployment("default", "web")), isReady);
    } finally {
      await own.shutDown();
    }
  });

  test("the fault proxy refuses, goes silent, and mends", async () => {
    const workspace = new Workspace(sandbox.dir);
    const access = JSON.parse(readFileSync(workspace.path("sandbox.json"), "utf8"));
    const proxy = new FaultProxy(access);
    await proxy.start(workspace);
    const through = new Api({ ...access, server: proxy.url });
    try {
      proxy.set({ type: "status", code: 429, path: "/nodes", retryAfterSeconds: 2 });
      expect(await through.request("GET", "/api/v1/nodes")).toMatchObject({
        code: 429,
        headers: { "retry-after": "2" },
      });
      expect(await through.get("/readyz")).toBe("ok");
      expect(proxy.set({ type: "silence" })).toBe(1);

      const lost = through.get("/readyz").catch((error) => error.code);
      await waitFor(() => proxy.set({ type: "silence" }) === 1);
      proxy.set();
      expect((await through.get("/api/v1/nodes")).kind).toBe("NodeList");
      through.close();
      expect(await lost).toBe("ECONNRESET");
    } finally {
      through.close();
      proxy.stop();
    }
  });

  test("the audit log has the gate's requests, by replica", async () => {
    const [gate] = await sandbox.gates();
    const requests = await sandbox.gateRequests();
    expect(requests).toContainEqual(expect.objectContaining({ pod: gate.pod, verb: "watch" }));
    expect(requests.filter((request) => !request.pod?.startsWith(RELEASE))).toEqual([]);
  });

  test("without the stand-in, pods wait for it", async () => {
    const ns = await namespace();
    await sandbox.stop("kubelet");
    const made = await create(pod(ns, "web"));
    try {
      // A stand-in that still ran would start the first pod while this one is made and scheduled.
      await untilPods(await create(deployment(ns, "later")), ({ spec }) => !!spec.nodeName);
      const [waiting] = await untilPods(made, ({ spec }) => !!spec.nodeName);
      expect(waiting.status.phase).toBe("Pending");
    } finally {
      await sandbox.start("kubelet");
    }
    await untilPods(made, isReady);
  });
});
