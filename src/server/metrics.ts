import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Manager } from "../controllers/manager.ts";
import type { HeldPod } from "../core/held/held-pod.ts";
import { holdableOf } from "../holds/holdables.ts";
import type { Deps } from "../informers/deps.ts";
import type { Certificates } from "../tls/certificates.ts";
import { capRows, type Census, type Row, takeCensus } from "./census.ts";
import type { InformerHealth } from "./informer-health.ts";

const STOPPED = ["held", "refused"] as const;

type Values = [label: string, value: number][];

export interface Metrics {
  registry: Registry;
  decided(mode: string, outcome: string, seconds: number): void;
}

/** No label names a workload. At most `namespaceLimit` pairs of a namespace and a policy are named, and none at 0. */
export function createMetrics(
  deps: Deps,
  manager: Manager,
  health: InformerHealth,
  certificates: Certificates,
  namespaceLimit = 0,
): Metrics {
  const { client, engine, lease, heldPods } = deps;
  const registry = new Registry();
  const about = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: `kubeneeds_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const gauge = (name: string, help: string, read: () => number): void => {
    const metric: Gauge = new Gauge({ ...about(name, help), collect: () => metric.set(read()) });
  };
  const gauges = (name: string, help: string, label: string, read: () => Values | Promise<Values>): void => {
    const metric: Gauge = new Gauge({
      ...about(name, help, label),
      collect: async () => (await read()).forEach(([key, value]) => metric.set({ [label]: key }, value)),
    });
  };
  const ageOf = (times: number[]): number =>
    Math.max(0, deps.clock.now() - times.reduce((a, b) => Math.min(a, b), Infinity)) / 1000;
  collectDefaultMetrics({ register: registry });

  const held = (counts: (pod: HeldPod) => boolean) => (): number => heldPods.gated().filter(counts).length;
  gauge(
    "held_pods",
    "Pods that are held, and Jobs that the gate has suspended.",
    held((pod) => holdableOf(pod).countsAsPod),
  );
  gauge(
    "suspended_jobs",
    "Jobs that the gate has suspended.",
    held(({ way }) => way === "job"),
  );
  gauge(
    "kept_rollouts",
    "Rollouts whose old pods are kept while a need is unmet.",
    held(({ way }) => way === "rollout"),
  );
  gauge("oldest_hold_seconds", "Age of the oldest hold.", () => ageOf(heldPods.gated().map(({ created }) => created)));
  gauge("met_but_held_pods", "Pods that may go and are still held.", () => manager.release.pending);
  // The gauges of one scrape are collected together, and share one pass over the workloads.
  let counting: Promise<Census> | undefined;
  const census = (): Promise<Census> => (counting ??= takeCensus(deps).finally(() => (counting = undefined)));
  gauges("needs", "Needs of followed workloads, by state.", "state", async () => [...(await census()).needs]);
  gauges("workloads", "Workloads whose pods are held or refused.", "state", async () => {
    const counts = await census();
    return STOPPED.map((state) => [state, counts[state]]);
  });
  const byNamespace = (name: string, help: string, extra: string[], read: (row: Row) => [object, number][]): void => {
    const metric: Gauge = new Gauge({
      ...about(`namespace_${name}`, help, "workload_namespace", "policy", ...extra),
      collect: async () => {
        const rows = capRows((await census()).rows, namespaceLimit);
        metric.reset();
        for (const row of rows)
          for (const [labels, value] of read(row))
            metric.set({ workload_namespace: row.namespace, policy: row.policy, ...labels }, value);
      },
    });
  };
  if (namespaceLimit > 0) {
    byNamespace("workloads", "Held and refused workloads, by namespace and policy.", ["state"], (row) =>
      STOPPED.filter((state) => row[state] > 0).map((state) => [{ state }, row[state]]),
    );
    byNamespace("oldest_hold_seconds", "Age of the oldest held pod, by namespace and policy.", [], ({ held, since }) =>
      held > 0 ? [[{}, ageOf([since])]] : [],
    );
  }
  gauge("cache_objects", "Records in all caches.", () => engine.caches.all.reduce((sum, { size }) => sum + size, 0));
  gauge("cache_age_seconds", "Time since the API server last confirmed the most out-of-date cache.", () =>
    ageOf(
      [
        ...engine.caches.all
          .filter(({ problem }) => !problem || problem.obstacle === "unreachable")
          .map(({ informer }) => informer),
        ...[...health.watches.values()].flat(),
      ].map(({ contactAt }) => contactAt),
    ),
  );
  gauges("informer_age_seconds", "Time since the API server last confirmed each informer.", "informer", () =>
    [...health.watches].map(([name, watches]) => [name, ageOf(watches.map(({ contactAt }) => contactAt))]),
  );
  const informerErrors = new Counter(about("informer_errors_total", "Failed lists and watches.", "informer"));
  health.onError = (informer) => informerErrors.inc({ informer });
  gauge("watches", "Informers and probes that count against the cap on watches.", () => engine.caches.open);
  gauge("leader", "1 if this replica holds the Lease.", () => Number(lease.isLeader));
  gauges("certificate_expiry_timestamp_seconds", "When each certificate expires.", "certificate", () =>
    Object.entries(certificates.expiry() ?? {}).flatMap(([name, date]): Values =>
      date ? [[name, date.getTime() / 1000]] : [],
    ),
  );

  const requests = new Counter(about("api_requests_total", "Requests sent to the API server.", "verb"));
  client.onRequest = (verb) => requests.inc({ verb });
  const liveReads = new Counter(about("live_reads_total", "Reads of objects that bypassed the caches."));
  engine.live.onRead = () => liveReads.inc();
  const releases = new Histogram({
    ...about("release_latency_seconds", "From a pod's needs being seen met to its gate being lifted."),
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120],
  });
  manager.onRelease = (seconds) => releases.observe(seconds);
  // Counted here and handed over at each scrape: the library checks and hashes the labels on every call.
  const uncollected: Record<string, Record<string, number>> = {};
  const decisions: Counter = new Counter({
    ...about("decisions_total", "Admission decisions.", "mode", "outcome"),
    collect() {
      for (const [mode, counts] of Object.entries(uncollected)) {
        for (const [outcome, count] of Object.entries(counts)) decisions.inc({ mode, outcome }, count);
        uncollected[mode] = {};
      }
    },
  });
  const durations = new Histogram({
    ...about("decision_duration_seconds", "Time to answer a review, including any delay.", "mode"),
    buckets: [0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 5, 30],
  });
  return {
    registry,
    decided(mode, outcome, seconds) {
      const counts = (uncollected[mode] ??= {});
      counts[outcome] = (counts[outcome] ?? 0) + 1;
      durations.observe({ mode }, seconds);
    },
  };
}
