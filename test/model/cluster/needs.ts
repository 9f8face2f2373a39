// How each of the model's needs is written, met and unmet on a cluster.
import { configMap, job, pod, service } from "../../cluster/support/builders.ts";
import { type clusterOf, isReady } from "../../cluster/support/cluster.ts";
import { ref } from "../../cluster/support/objects.ts";
import type { Json } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { closedPort } from "../../sandbox/listener.ts";
import { NODES } from "../../sandbox/names.ts";
import { type Need, NEEDS, type Source } from "../steps.ts";
import type { NeedUpdate } from "../world.ts";

export type Cluster = ReturnType<typeof clusterOf>;

/** The policies select only what lacks this label. */
export const UNSELECTED = "model.example.com/unselected";
/** The Service `db` selects the pods that have this label. */
export const PROVIDER = "model.example.com/db";

/** The chart value that the need `port` takes. */
export const ALLOW_LOOPBACK = "probes.allow={127.0.0.1/32}";

interface NeedKind {
  /** Its first word, up to any port, must be its own: that is how a report's need is recognised. */
  text(namespace: string): string;
  /** Resolves once the change can be seen. */
  set(cluster: Cluster, namespace: string, change: NeedUpdate): Promise<unknown>;
  prepare?(cluster: Cluster, namespace: string): Promise<unknown>;
  /** For how long the gate may go by an earlier answer. */
  staleMs?(change: NeedUpdate): number;
}

function configMapNeed(name: string): NeedKind {
  return {
    text: () => `configmap/${name}`,
    set: (cluster, namespace, { met }) => (met ? cluster.create : cluster.remove)(configMap(namespace, name)),
  };
}

/** Each namespace has a loopback port of its own. */
const ports = new Map<string, Awaited<ReturnType<typeof closedPort>>>();

async function reservePort(namespace: string): Promise<void> {
  const fresh = await closedPort();
  if ([...ports.values()].some(({ port }) => port === fresh.port)) return reservePort(namespace);
  ports.set(namespace, fresh);
}

export async function closePorts(): Promise<void> {
  await Promise.all([...ports.values()].map((port) => port.close()));
  ports.clear();
}

/** These Jobs need no pod: they have nothing to do, no time to do it in, or no go-ahead. */
export const JOB_SPECS = {
  Complete: { completions: 0 },
  Failed: { parallelism: 0, completions: 1, activeDeadlineSeconds: 0 },
  Suspended: { suspend: true },
};

type JobEnd = keyof typeof JOB_SPECS;

/** A deleted Job stays met, so only another Job of the same name can make its need unmet. */
function jobNeed(name: string, flags: string, ends: { met: JobEnd; unmet: JobEnd }): NeedKind {
  return {
    text: () => `job/${name} ${flags}`.trim(),
    async set(cluster, namespace, { met, version }) {
      const end = met ? ends.met : ends.unmet;

      const next = job(namespace, name, {
        labels: { [UNSELECTED]: "true" },
        spec: JOB_SPECS[end],
        image: `app:${version}`,
      });
      await cluster.remove(next);
      await cluster.create(next);
      await waitFor(async () => (await cluster.get(next)).status.conditions?.some(({ type }: Json) => type === end));
    },
  };
}

export const NEED_KINDS: Record<Need, NeedKind> = {
  settings: configMapNeed("settings"),
  flags: configMapNeed("flags"),
  migrate: jobNeed("migrate", "", { met: "Complete", unmet: "Failed" }),
  cleanup: jobNeed("cleanup", "--for finished", { met: "Failed", unmet: "Suspended" }),
  schema: jobNeed("schema", "--same-image", { met: "Complete", unmet: "Failed" }),
  hook: jobNeed("hook", "--optional", { met: "Complete", unmet: "Failed" }),
  agent: {
    text: () => "pods -l app=agent --same-node",
    async set(cluster, namespace, { met }) {
      const labels = { app: "agent", [UNSELECTED]: "true" };
      const agents = NODES.map((nodeName) => pod(namespace, `agent-on-${nodeName}`, { labels, podSpec: { nodeName } }));
      await (met ? cluster.apply : cluster.remove)(...agents);
      await cluster.untilPods(ref("v1", "Pod", namespace, "agent"), isReady, met ? NODES.length : 0);
    },
  },
  port: {
    text: (namespace) => `tcp/127.0.0.1:${ports.get(namespace)?.port ?? 1}`,
    prepare: (_, namespace) => reservePort(namespace),
    set: (_, namespace, { met }) => ports.get(namespace)![met ? "open" : "close"](),
    // Nothing waits for an open port, so it is probed only every 10 s.
    staleMs: ({ met }) => (met ? 2000 : 11_000),
  },
  db: {
    text: () => "service/db",
    prepare: (cluster, namespace) => cluster.create(service(namespace, "db", { selector: { [PROVIDER]: "true" } })),
    set: (cluster, namespace, { met }) =>
      cluster.apply({
        ...ref("discovery.k8s.io/v1", "EndpointSlice"),
        metadata: { namespace, name: "db", labels: { "kubernetes.io/service-name": "db" } },
        addressType: "IPv4",
        ports: [{ port: 8080 }],
        // EndpointSlices refuse loopback. Nothing dials this address.
        endpoints: [{ addresses: ["198.18.0.1"], conditions: { ready: met, serving: met } }],
      }),
  },
};

/** A sequence's NeedSet has the name of its namespace. */
export function needsText(namespace: string, { needs, set }: Source): string[] {
  return [...needs.map((need) => NEED_KINDS[need].text(namespace)), ...(set ? [`needset/${namespace}`] : [])];
}

const nameIn = (text: string) => text.split(/[ :]/)[0];
const BY_NAME = new Map(NEEDS.map((need) => [nameIn(NEED_KINDS[need].text("")), need]));

export function needNamed(text: string): Need {
  const need = BY_NAME.get(nameIn(text));
  if (!need) throw new Error(`no sequence declares "${text}"`);
  return need;
}
