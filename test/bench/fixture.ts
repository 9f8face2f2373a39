import { fork } from "node:child_process";
import { once } from "node:events";
import PQueue from "p-queue";
import { deployment, type WorkloadOptions } from "../cluster/support/builders.ts";
import type { clusterOf } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";
import { waitFor } from "../sandbox/eventually.ts";
import type { Options } from "../sandbox/sandbox.ts";

export interface Result {
  measure: string;
  seen: string;
  target?: string;
  met?: boolean;
}

export type Bench = Awaited<ReturnType<typeof prepare>>;

/** Excluded from the gate, so that baselines pay for none of its conditions. */
export const UNGATED = ["baseline", "baseline-policy", "baseline-webhook", "baseline-condition"];
export const SANDBOX: Partial<Options> = {
  set: [`excludeNamespaces={${UNGATED.join(",")}}`, "probes.allow={127.0.0.1/32}"],
  without: ["kube-controller-manager", "kube-scheduler", "kubelet"],
};
export const DEPENDENCIES = ["database", "queue", "cache"];
export const NEEDS = DEPENDENCIES.map((name) => `deployment/${name} -n platform`).join("\n");
export const AVAILABLE = {
  observedGeneration: 1,
  replicas: 1,
  updatedReplicas: 1,
  readyReplicas: 1,
  availableReplicas: 1,
};

/** An ordinary web application's container. With it, a review is about 2 KB. */
export const APP = {
  containers: [
    {
      name: "app",
      image: "app:1",
      ports: [{ name: "http", containerPort: 8080 }],
      env: [{ name: "DATABASE_HOST", value: "database.platform.svc" }],
      resources: { requests: { cpu: "1m", memory: "1Mi" } },
    },
  ],
};

export function app(namespace: string, name: string, options: WorkloadOptions = {}) {
  return deployment(namespace, name, { podSpec: APP, ...options });
}

export function quantile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

export const median = (values: number[]) => quantile(values, 0.5);
export const ms = (value: number) => `${value.toFixed(value < 10 ? 2 : 0)} ms`;
export const times = (ratio: number) => `${ratio.toFixed(2)}x`;

/** Runs `work` for 0 to `count` - 1, sixteen at a time. */
export async function each(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  await new PQueue({ concurrency: 16 }).addAll(Array.from({ length: count }, (_, index) => () => work(index)));
}

/** Starts a baseline in a process of its own, as the gate is, and waits for its first message. */
export async function startBaseline(file: string, settings: object) {
  const child = fork(new URL(`baselines/${file}`, import.meta.url), { execArgv: [] });
  child.send(settings);
  const [hello] = await once(child, "message");
  return { child, hello };
}

/** Waits until the gate has written all its Events and states. Its Lease is renewed by PUT, which is not counted. */
export async function quiet({ metrics }: ReturnType<typeof clusterOf>): Promise<void> {
  let last = { writes: -1, at: 0 };
  const still = async () => {
    const { sum } = await metrics();
    const writes = ["POST", "PATCH", "DELETE"].reduce(
      (all, verb) => all + sum("kubeneeds_api_requests_total", { verb }),
      0,
    );
    if (writes !== last.writes) last = { writes, at: Date.now() };
    return Date.now() - last.at > 1200;
  };
  await waitFor(still, { timeoutMs: 300_000 });
}

export async function prepare(cluster: ReturnType<typeof clusterOf>) {
  const { create, patchStatus, metrics } = cluster;

  /** No controller runs, so the default ServiceAccount is made here. */
  async function namespace(name: string, labels = {}): Promise<string> {
    await create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
    await cluster.tryCreate(ref("v1", "ServiceAccount", name, "default"));
    return name;
  }

  for (const name of [...UNGATED, "platform", "tenant"]) await namespace(name);
  for (const name of DEPENDENCIES) await patchStatus(await create(app("platform", name)), AVAILABLE);

  let deployments = DEPENDENCIES.length;
  /** Brings the Deployments in the gate's cache up to `total`, a hundred to a namespace. */
  async function growTo(total: number): Promise<void> {
    const from = deployments;
    const home = (index: number) => `filler-${total}-${Math.floor(index / 100)}`;
    await each(Math.ceil((total - from) / 100), (index) => namespace(home(index * 100)));
    await each(total - from, async (index) => patchStatus(await create(app(home(index), `app-${index}`)), AVAILABLE));
    deployments = Math.max(from, total);
    await waitFor(async () => Math.min(...(await metrics()).each("kubeneeds_cache_objects")) >= total);
  }

  return { ...cluster, namespace, growTo, quiet: () => quiet(cluster) };
}
