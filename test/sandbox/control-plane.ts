import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { type Access, Api, type Json, kubeconfigFor } from "./api.ts";
import { auditFlags } from "./audit.ts";
import type { Binaries } from "./binaries/provide.ts";
import { eventually, Hopeless } from "./eventually.ts";
import type { Network } from "./network.ts";
import { type Daemon, startDaemon, tail } from "./processes.ts";
import { writeAdmissionConfig } from "./webhook-client.ts";
import type { Workspace } from "./workspace.ts";

export type Program = "etcd" | "kube-apiserver" | "kube-controller-manager" | "kube-scheduler";
type Flags = Record<string, string | number | boolean>;

interface Settings {
  workspace: Workspace;
  network: Pick<Network, "ports" | "serviceRange">;
  binaries: Binaries;
  audit?: boolean;
  /** Laid over the flags that suit the stand-in kubelet. */
  flags?: Partial<Record<Program, Flags>>;
  signal: AbortSignal;
}

/** Real etcd, API server, controller manager and scheduler. */
export class ControlPlane {
  private readonly daemons = new Map<Program, Daemon>();
  private readonly tokens = {
    admin: randomUUID(),
    "kube-controller-manager": randomUUID(),
    "kube-scheduler": randomUUID(),
  };
  readonly etcd: string;

  constructor(private readonly settings: Settings) {
    this.etcd = `http://127.0.0.1:${settings.network.ports.etcd}`;
  }

  /** The API server signs its own certificate, so this is known only once it has started. */
  get access(): Access {
    const { network, workspace } = this.settings;
    const ca = readFileSync(workspace.path("tls", "apiserver.crt"), "utf8");
    return { server: `https://127.0.0.1:${network.ports.apiserver}`, ca, token: this.tokens.admin };
  }

  async boot(): Promise<void> {
    const write = (name: string, text: string | Buffer) =>
      writeFileSync(this.settings.workspace.path(name), text, { mode: 0o600 });
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    write("service-account.key", privateKey.export({ type: "sec1", format: "pem" }));
    const { admin, ...components } = this.tokens;
    const users = Object.entries(components).map(([name, token]) => `${token},system:${name},${name}`);
    write("tokens.csv", [`${admin},admin,admin,system:masters`, ...users].join("\n"));
    await writeAdmissionConfig(this.settings.workspace);
    await this.start("etcd");
    await this.start("kube-apiserver");
    write("kubeconfig", kubeconfigFor(this.access));
    for (const [name, token] of Object.entries(components)) {
      write(`${name}.kubeconfig`, kubeconfigFor({ ...this.access, token }));
      await this.start(name as Program);
    }
  }

  /** For etcd and the API server, resolves when they answer. */
  async start(program: Program): Promise<void> {
    const { binaries, workspace, signal } = this.settings;
    signal.throwIfAborted();
    if (this.daemons.get(program)?.running) return;
    const flags = { ...this.flags(program), ...this.settings.flags?.[program] };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    // None of the user's environment: a proxy setting would divert the calls to webhooks.
    // Collecting garbage less often trades some memory for CPU, which a laptop has less of. The limit keeps the
    // API server within the machine in the benchmark's largest cluster.
    const env = {
      GOGC: "300",
      GOMEMLIMIT: "12GiB",
      ...(process.arch === "arm64" && { ETCD_UNSUPPORTED_ARCH: "arm64" }),
    };
    this.daemons.set(program, startDaemon(binaries[program], args, workspace.path("logs", `${program}.log`), { env }));
    if (program === "etcd") await this.until(() => this.callEtcd("kv/range", { key: btoa("/") }));
    if (program.match(/etcd|apiserver/) && this.daemons.has("kube-apiserver") && this.daemons.has("etcd")) {
      await this.until(() => {
        const api = new Api(this.access);
        return api.get("/readyz").finally(() => api.close());
      });
    }
  }

  /** Kills it, as a crash would. */
  async stop(program: Program): Promise<void> {
    const daemon = this.daemons.get(program);
    this.daemons.delete(program);
    await daemon?.stop();
  }

  async stopAll(): Promise<void> {
    await Promise.all([...this.daemons.keys()].map((program) => this.stop(program)));
  }

  /** Waits for a condition, but not for a program that has died. */
  until<T>(condition: () => T | Promise<T>) {
    const { workspace, signal } = this.settings;
    const check = async () => {
      for (const [program, { running }] of this.daemons) {
        if (!running) throw new Hopeless(`${program} has exited. ${tail(workspace.path("logs", `${program}.log`))}`);
      }
      await condition();
    };
    // With the benchmark's 150,000 pods, the API server takes minutes to start on a slow machine.
    return eventually(check, { timeoutMs: 300_000, signal });
  }

  /** Pods need the default ServiceAccount, and tenants the admin role. The controller manager makes both. */
  async untilUsable(api: Api): Promise<void> {
    await this.until(() => api.get("/api/v1/namespaces/default/serviceaccounts/default"));
    await this.until(async () => {
      const { rules } = await api.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin");
      if (!JSON.stringify(rules).includes("pods/log")) throw new Error("the admin role is not aggregated yet");
    });
  }

  /** Discards all history before the current revision, which it returns. */
  async compact(): Promise<number> {
    const { revision } = (await this.callEtcd("kv/range", { key: btoa("/") })).header;
    await this.callEtcd("kv/compaction", { revision, physical: true });
    return Number(revision);
  }

  private async callEtcd(method: string, json: unknown): Promise<Json> {
    const response = await fetch(`${this.etcd}/v3/${method}`, { method: "POST", body: JSON.stringify(json) });
    if (!response.ok) throw new Error(`etcd: ${await response.text()}`);
    return response.json();
  }

  private flags(program: Program): Flags {
    const { workspace, network, audit } = this.settings;
    const key = workspace.path("service-account.key");
    const peer = `http://127.0.0.1:${network.ports.etcdPeer}`;
    const client = {
      kubeconfig: workspace.path(`${program}.kubeconfig`),
      "secure-port": 0,
      "leader-elect": false,
      "kube-api-qps": 2000,
      "kube-api-burst": 4000,
    };
    switch (program) {
      case "etcd":
        return {
          "data-dir": workspace.path("etcd"),
          "listen-client-urls": this.etcd,
          "advertise-client-urls": this.etcd,
          "listen-peer-urls": peer,
          "initial-advertise-peer-urls": peer,
          "initial-cluster": `default=${peer}`,
          // A lone member still waits out an election at each start.
          "heartbeat-interval": 20,
          "election-timeout": 200,
          "unsafe-no-fsync": true,
        };
      case "kube-apiserver":
        return {
          "etcd-servers": this.etcd,
          "bind-address": "127.0.0.1",
          "advertise-address": "127.0.0.1",
          "secure-port": network.ports.apiserver,
          "cert-dir": workspace.path("tls"),
          // Endpoints refuse loopback addresses.
          "endpoint-reconciler-type": "none",
          "service-cluster-ip-range": network.serviceRange,
          "authorization-mode": "RBAC",
          "token-auth-file": workspace.path("tokens.csv"),
          "service-account-issuer": "https://kubernetes.default.svc",
          "service-account-key-file": key,
          "service-account-signing-key-file": key,
          "admission-control-config-file": workspace.path("admission.json"),
          "allow-privileged": true,
          // Nothing here would lift the not-ready taint that it puts on each new Node.
          "disable-admission-plugins": "TaintNodesByCondition",
          ...(audit && auditFlags(workspace)),
        };
      case "kube-controller-manager":
        return {
          ...client,
          // Nodes send no heartbeats.
          controllers: "*,-node-lifecycle-controller",
          "use-service-account-credentials": true,
          "pvclaimbinder-sync-period": "2s",
          "service-account-private-key-file": key,
          "root-ca-file": workspace.path("tls", "apiserver.crt"),
          "flex-volume-plugin-dir": workspace.path("volume-plugins"),
        };
      case "kube-scheduler":
        return client;
    }
  }
}
