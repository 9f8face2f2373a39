// Runs a pod of the chart as a local process, with its rendered arguments, environment, Secrets and token. Unlike a
// kubelet, this enforces no resource limit or security context, notices readiness within 0.1 s, and backs off 5 s at most.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Container, V1Pod } from "@kubernetes/client-node";
import PQueue from "p-queue";
import { type Client, hasCode } from "../../../src/kube/client.ts";
import { type Access, kubeconfigFor } from "../api.ts";
import { CHECKOUT, mainIn, type State } from "../names.ts";
import { type Daemon, startDaemon } from "../processes.ts";
import type { Workspace } from "../workspace.ts";
import { portOf, render } from "./container.ts";
import { finishDeletion, podPath } from "./pods.ts";
import { followProbe } from "./probe.ts";
import { statusFor } from "./status.ts";
import { SecretVolumes } from "./volumes.ts";

export interface Host {
  client: Client;
  workspace: Workspace;
  /** Where pods reach the API server. */
  upstream: Omit<Access, "token">;
  /** What stands for the image's entrypoint. */
  entrypoint: [node: string, script: string];
  log(line: string): void;
}

export interface Gate {
  pod: string;
  pid: number;
  ready: boolean;
  restarts: number;
  /** `host:port` of the webhooks. */
  address: string;
  /** `host:port` of health and metrics. */
  opsAddress: string;
  log: string;
}

/** One of the chart's pods, run as a local process on a loopback address of its own. */
export class LocalPod {
  readonly container: V1Container;
  readonly log: string;
  ready = false;
  restarts = 0;
  private daemon?: Daemon;
  private ending?: Promise<void>;
  private killed = false;
  private readonly writes = new PQueue({ concurrency: 1 });

  constructor(
    public pod: V1Pod,
    readonly address: string,
    private readonly host: Host,
  ) {
    this.container = pod.spec?.containers[0] as V1Container;
    this.log = host.workspace.path("logs", `${pod.metadata?.name}.log`);
  }

  /** Undefined for a hook, which serves nothing, and before the first start. */
  describe(): Gate | undefined {
    const ops = portOf(this.container, this.container.readinessProbe?.httpGet?.port);
    const webhook = this.container.ports?.find(({ containerPort }) => containerPort !== ops)?.containerPort;
    if (!this.daemon || !webhook) return undefined;
    const { ready, restarts, log } = this;
    const addresses = { address: `${this.address}:${webhook}`, opsAddress: `${this.address}:${ops}` };
    return { pod: this.pod.metadata?.name ?? "", pid: this.daemon.pid, ready, restarts, log, ...addresses };
  }

  async run(): Promise<void> {
    const { name, namespace } = this.pod.metadata ?? {};
    const home = this.host.workspace.path("pods", name ?? "");
    const volumes = new SecretVolumes(this.host.client, this.pod, this.container, home);
    const kubeconfig = join(home, "kubeconfig");
    const { args, env } = render(this.pod, this.container, this.address);
    for (const [key, value] of Object.entries(env)) env[key] = volumes.relocate(value);
    mkdirSync(home, { recursive: true });
    await this.persist(
      async () => {
        await volumes.sync();
        writeFileSync(kubeconfig, kubeconfigFor({ ...this.host.upstream, token: await this.token() }, namespace));
      },
      () => !this.ending,
    );

    const [node, main] = this.host.entrypoint;
    const checkout = this.pod.metadata?.annotations?.[CHECKOUT];
    const script = checkout ? mainIn(checkout) : main;
    const options = { cwd: home, env: { HOME: home, HOSTNAME: name, KUBECONFIG: kubeconfig, ...env } };
    for (let crashes = 0; !this.ending; this.restarts++) {
      const began = Date.now();
      const daemon = startDaemon(node, [script, ...args.map((arg) => volumes.relocate(arg))], this.log, options);
      // A kubelet, too, keeps the last files when a Secret goes missing.
      const refresh = setInterval(() => volumes.sync().catch(() => {}), 1000);
      this.supervise(daemon);
      const exitCode = await daemon.exited;
      clearInterval(refresh);
      const policy = this.pod.spec?.restartPolicy;
      if (this.ending || policy === "Never" || (policy === "OnFailure" && exitCode === 0)) {
        return this.report(exitCode === 0 ? "succeeded" : "failed", exitCode);
      }
      this.report("unready");
      crashes = Date.now() - began > 5000 ? 0 : crashes + 1;
      await sleep(Math.min(250 * 2 ** crashes, 5000), undefined, { ref: false });
    }
  }

  /** Leaves the Service, runs `preStop`, sends SIGTERM, waits out the grace period, and removes the pod. */
  terminate(): void {
    this.ready = false;
    this.ending ??= (async () => {
      const deadline = Date.now() + (this.pod.metadata?.deletionGracePeriodSeconds ?? 0) * 1000;
      const preStopMs = (this.container.lifecycle?.preStop?.sleep?.seconds ?? 0) * 1000;
      if (this.daemon?.running) await sleep(Math.min(preStopMs, deadline - Date.now()), undefined, { ref: false });
      await this.daemon?.stop(Math.max(deadline - Date.now(), 2000));
      this.write(() => finishDeletion(this.host.client, this.pod));
    })();
  }

  async kill(): Promise<void> {
    this.killed = true;
    this.ending ??= Promise.resolve();
    await this.daemon?.stop();
  }

  private supervise(daemon: Daemon): void {
    this.daemon = daemon;
    const { readinessProbe, livenessProbe } = this.container;
    const annotations = {
      "sandbox.kubeneeds.io/pid": String(daemon.pid),
      "sandbox.kubeneeds.io/address": this.describe()?.address,
      "sandbox.kubeneeds.io/ops-address": this.describe()?.opsAddress,
      "sandbox.kubeneeds.io/log": this.log,
    };
    this.write(() => this.host.client.patch(podPath(this.pod), { metadata: { annotations } }, "merge"));
    this.report(readinessProbe ? "unready" : "running");
    const going = () => daemon.running && !this.ending;
    const follow = (probe: typeof readinessProbe, report: (passing: boolean) => unknown) =>
      probe && void followProbe(probe, this.container, this.address, going, report);
    follow(readinessProbe, (passing) => this.report(passing ? "running" : "unready"));
    follow(
      livenessProbe,
      (passing) => passing || daemon.stop((this.pod.spec?.terminationGracePeriodSeconds ?? 30) * 1000),
    );
  }

  private report(state: Exclude<State, "pending">, exitCode?: number): void {
    this.ready = state === "running";
    const detail = { restartCount: this.restarts, exitCode };
    this.write(async () => {
      const patch = { status: statusFor(this.pod, state, detail) };
      const { status } = await this.host.client.patch<V1Pod>(podPath(this.pod, "status"), patch, "strategic");
      this.pod = { ...this.pod, status };
    });
  }

  /** Bound to the pod, as a projected token is. A pod that mounts none gets none. */
  private async token(): Promise<string> {
    const { metadata: { name, namespace, uid } = {}, spec } = this.pod;
    if (!spec?.volumes?.some(({ projected }) => projected?.sources?.some((source) => source.serviceAccountToken)))
      return "";
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}/token`;
    const request = { expirationSeconds: 30 * 86_400, boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid } };
    return (await this.host.client.post<{ status: { token: string } }>(path, { spec: request })).status.token;
  }

  /** In order, and through an outage of the API server. */
  private write(request: () => Promise<unknown>): void {
    const unlessGone = () => request().catch((error) => hasCode(error, 404, 409) || Promise.reject(error));
    void this.writes.add(() => this.persist(unlessGone, () => !this.killed));
  }

  private async persist(action: () => Promise<unknown>, wanted: () => boolean): Promise<void> {
    while (wanted()) {
      try {
        await action();
        return;
      } catch (error) {
        if (wanted()) this.host.log(`${this.pod.metadata?.name}: ${error}`);
        await sleep(500, undefined, { ref: false });
      }
    }
  }
}
