import { readdirSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";

/** The kernel changes these by itself, or acts when they are read. */
const NOT_SETTINGS = /\/(ns_last_pid|perf_event_max_sample_rate|stat_refresh|tainted|tcp_fastopen_key|stable_secret)$/;

function settingsIn(folder: string): [string, string][] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry): [string, string][] => {
    const path = join(folder, entry.name);
    // binfmt_misc is mounted when it is first looked at.
    if (entry.isDirectory()) return entry.name === "binfmt_misc" ? [] : settingsIn(path);
    if ((statSync(path).mode & 0o600) !== 0o600 || NOT_SETTINGS.test(path)) return [];
    try {
      return [[path, readFileSync(path, "utf8")]];
    } catch (error) {
      return [[path, String((error as NodeJS.ErrnoException).code)]];
    }
  });
}

/** What a kubelet, kube-proxy or containerd would change on the host, if it were not contained. */
export function hostState(): Record<string, string> {
  const entries = (folder: string) => [folder, readdirSync(folder).sort().join(" ")];
  const theirs = ["/var/lib/kubelet", "/var/lib/containerd", "/var/lib/cni", "/var/log/pods", "/opt/containerd"];
  return Object.fromEntries([
    ...settingsIn("/proc/sys"),
    ...settingsIn("/sys/module/nf_conntrack/parameters"),
    entries("/sys/class/net"),
    ...theirs.map((path) => [path, statSync(path, { throwIfNoEntry: false }) ? "exists" : "absent"]),
    ["routes", readFileSync("/proc/net/route", "utf8")],
    ["hostname", hostname()],
  ]);
}
