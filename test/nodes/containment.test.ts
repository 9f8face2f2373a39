import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { clusterOf } from "../cluster/support/cluster.ts";
import { debianEnvironment } from "../sandbox/binaries/debian.ts";
import { attachRealNodes } from "../sandbox/nodes/handle.ts";
import { mustRun, run } from "../sandbox/processes.ts";
import { hostState } from "./support/host.ts";
import { eventually, gatePods, isReady, pod, ROOT, running, sandbox, waitFor } from "./support/index.ts";

const pidOf = (dir: string) => readFileSync(`${dir}/cluster/sandbox.pid`, "utf8");

async function cgroupsOf(pid: string): Promise<string[]> {
  const { stdout } = await run("find", ["/sys/fs/cgroup", "-name", `kubeneeds-sandbox-${pid}`, "-prune"]);
  return stdout.split("\n").filter(Boolean);
}

/** Empty if the process has ended. */
function about(pid: string, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

function processesOf(sandboxPid: string, program?: string): string[] {
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && about(pid, "cgroup").includes(`/kubeneeds-sandbox-${sandboxPid}/`))
    .filter((pid) => !program || about(pid, "comm") === `${program}\n`);
}

test("with pods running, the host's kernel settings, network and folders are as they were", async () => {
  expect((await gatePods()).map(isReady)).toEqual([true, true]);
  const before = JSON.parse(process.env.KUBENEEDS_HOST_STATE ?? "");
  expect(Object.keys(before)).toEqual(expect.arrayContaining(["/proc/sys/kernel/panic", "/proc/sys/vm/panic_on_oom"]));
  expect(hostState()).toEqual(before);
});

test("a kubelet has its own namespaces, in which the host's settings and files are read-only", async () => {
  const kubelets = processesOf(pidOf(sandbox.dir), "kubelet");
  expect(kubelets).toHaveLength(2);
  for (const kind of ["net", "mnt", "pid", "uts", "ipc", "cgroup"]) {
    expect(new Set(["self", ...kubelets].map((pid) => readlinkSync(`/proc/${pid}/ns/${kind}`))).size).toBe(3);
  }
  const writable = async (path: string) =>
    (await run("nsenter", ["--target", kubelets[0], "--mount", "--pid", "test", "-w", path])).code === 0;
  const paths = ["/proc/sys/vm/swappiness", "/proc/sys/kernel/pid_max", "/proc/sys/fs/file-max", "/sys/module", "/etc"];
  for (const path of paths) expect([path, await writable(path)]).toEqual([path, false]);
  expect(await writable("/var/lib/kubelet")).toBe(true);
});

test("no link and no route leads out of the cluster", async () => {
  const [apiServer] = processesOf(pidOf(sandbox.dir), "kube-apiserver");
  const { nodes } = JSON.parse(readFileSync(`${sandbox.dir}/cluster/sandbox.json`, "utf8"));
  const env = debianEnvironment(nodes.tools.debian);
  const show = async (what: string) =>
    JSON.parse(await mustRun("nsenter", ["--target", apiServer, "--net", "ip", "-json", what], { env }));
  // Some kernels put idle tunnel devices in every namespace.
  const up = (await show("link")).filter(({ flags }) => flags.includes("UP"));
  expect(up.map(({ ifname }) => ifname).sort()).toEqual(["lo", "node-1", "node-2", "nodes"]);
  const routes = (await show("route")).map(({ dst, dev }) => `${dst} ${dev}`);
  expect(routes).toEqual(
    ["10.96.0.0/16", "10.200.0.0/24", "10.201.1.0/24", "10.201.2.0/24"].map((to) => `${to} nodes`),
  );
});

test("after SIGKILL to its process group, no process, cgroup, mount or file of a sandbox is left", async () => {
  const child = spawn(process.execPath, ["--import", "tsx", "test/sandbox/main.ts", "--real-nodes", "--no-install"], {
    cwd: ROOT,
    detached: true,
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const [dir] = await Promise.race([once(child, "message"), once(child, "exit")]);
  expect(typeof dir).toBe("string");
  const pid = String(child.pid);
  let processes: string[];
  try {
    const other = clusterOf(attachRealNodes(dir));
    const sleeper = await other.create(pod("default", "sleeper", running("exec sleep 600")));
    await waitFor(async () => isReady(await other.get(sleeper)));
    other.api.close();
    expect(processesOf(pid, "sleep")).not.toEqual([]);
    expect(await cgroupsOf(pid)).not.toEqual([]);
    processes = processesOf(pid);
  } finally {
    process.kill(-Number(pid), "SIGKILL");
  }
  await eventually(async () => {
    expect(processes.filter((each) => about(each, "cmdline") !== "")).toEqual([]);
    expect(await cgroupsOf(pid)).toEqual([]);
    expect(existsSync(dir)).toBe(false);
  });
  expect(readFileSync("/proc/self/mountinfo", "utf8")).not.toContain(dir);
});
