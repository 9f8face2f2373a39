import { RootCauses } from "../../../src/controllers/root-causes.ts";
import { WarnEvents } from "../../../src/controllers/warn-events.ts";
import { capRows } from "../../../src/server/census.ts";
import { createMetrics } from "../../../src/server/metrics.ts";
import { SILENT } from "../../../src/util/log.ts";
import { job, pod } from "../../cluster/support/builders.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { manualClock, NS, replica } from "./support.ts";

describe("on a replica", () => {
  let gate: Awaited<ReturnType<typeof replica>>;
  const inTime = (look) => waitFor(async () => (await gate.clock.advance(250), look()));
  beforeEach(async () => void (gate = await replica()));
  afterEach(() => gate.stop());

  test("an operator's pod keeps the Job that it saw complete, even one that its own status remembered", async () => {
    const { metadata, spec, ...type } = pod(NS, "db-1", { needs: "job/migrate, configmap/go" });
    const held = { ...type, metadata, spec: { ...spec, schedulingGates: [{ name: "kubeneeds.io/needs" }] } };
    gate.start();
    gate.store("pods", held);
    const status = { conditions: [{ type: "Complete", status: "True" }] };
    gate.store("jobs", { ...job(NS, "migrate"), status });
    await inTime(() => gate.read("needsstatuses", "pod-db-1")?.status.jobs);
    gate.remove("jobs", "migrate");

    const owned = gate.read("pods", "db-1");
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Shard", name: "db", uid: "1", controller: true }];
    gate.store("pods", { ...owned, metadata: { ...owned.metadata, ownerReferences } });
    await inTime(() => !gate.read("needsstatuses", "pod-db-1"));
    const stored = gate.read("needsstatuses", "shard.example.com-db").status;
    expect([Object.keys(stored.jobs).length, stored.started]).toEqual([1, undefined]);
    gate.meet("go");
    await inTime(() => gate.lifted().includes("db-1"));
  });

  test("metrics name a namespace only when asked to, and only while it has a hold", async () => {
    const [off, on] = [0, 5].map((limit) => {
      const parts = [{ release: { pending: 0 } }, { watches: new Map() }, { expiry() {} }];
      return createMetrics(gate.deps, ...parts, limit).registry;
    });
    gate.start();
    gate.hold(3, { needs: "configmap/go" });
    await inTime(() => gate.read("needsstatuses", "deployment-web"));
    expect(await off.metrics()).toContain('kubeneeds_workloads{state="held"} 1\n');
    expect(await off.metrics()).not.toContain(NS);
    const text = await on.metrics();
    expect(text).toContain('kubeneeds_namespace_workloads{workload_namespace="shop",policy="",state="held"} 1\n');
    expect(text).toContain('kubeneeds_namespace_oldest_hold_seconds{workload_namespace="shop",policy=""} ');
    gate.meet("go");
    await inTime(async () => !(await on.metrics()).includes(NS));
  });
});

test("rows past the limit are summed up in one", () => {
  const row = (namespace, since) => ({ namespace, policy: "mesh", held: 2, refused: 1, since });
  expect(capRows([row("c", 5), row("a", 1), row("b", 7)], 1)).toEqual([
    row("a", 1),
    { namespace: "_other", policy: "_other", held: 4, refused: 2, since: 5 },
  ]);
});

test("one outage gives its workloads their root cause in turn, and none before the hold has lasted", async () => {
  const [clock, told] = [manualClock(), []];
  const jobs = new Map();
  const deps = { statuses: { named() {} }, workloads: { all: () => jobs.values() }, tenancy: {}, clock, log: SILENT };
  const causes = new RootCauses(deps, (key) => told.push(key));
  const stop = (name, finding) => {
    const [top, unmet] = [{ kind: "Job", name, uid: name }, [{ reason: "down", ...finding }]];
    const results = [{ requirement: { errors: [], source: { text: "annotation" } }, unmet, findings: unmet }];
    jobs.set(name, { uid: name, workload: top });
    causes.update(`${NS}/Job/${name}`, { top, holds: [], afterKept: [], missing: [{ results }] });
  };
  stop("seed", { need: { text: "configmap/a" }, state: "missing" });
  const providers = [{ namespace: NS, kind: "Job", name: "seed" }];
  for (let at = 0; at < 100; at++) stop(`web-${at}`, { need: { text: "job/seed" }, state: "waiting", providers });
  await clock.advance(1999);
  expect(told).toEqual([]);
  await clock.advance(1);
  await waitFor(() => told.length > 1);
  expect(told.length).toBeLessThan(50);
  expect(causes.of(told[0], {})).toEqual({ rootCause: "configmap/a: missing (down)", rootCauseVia: ["job/seed"] });
  causes.stop();
});

test("a flood of warnings is cut off for its own namespace, and a repeat is written once", async () => {
  const [clock, posted] = [manualClock(), []];
  const client = { post: async (_path, { involvedObject }) => posted.push(involvedObject.namespace) };
  const events = new WarnEvents({ client, clock, log: SILENT, workloads: { get() {} } });
  const warn = (namespace, name) => events.add({ namespace, kind: "Pod", name, uid: "" }, ["configmap/a"]);
  let scheduled = 0;
  const { after } = clock;
  clock.after = (ms, run) => (scheduled++, after(ms, run));
  for (const name of ["same", "same", "same"]) warn("quiet", name);
  for (let at = 0; at < 5000; at++) warn("noisy", `pod-${at}`);
  warn("quiet", "other");
  expect([scheduled, posted]).toEqual([102, []]);
  await clock.advance(1000);
  await waitFor(() => posted.length >= 10);
  expect(posted.slice(0, 2)).toEqual(["quiet", "noisy"]);
  expect(posted.length).toBeLessThan(50);
  events.stop();
});
