import { randomUUID } from "node:crypto";
import { ref } from "../../cluster/support/objects.ts";
import { RELEASE } from "../../sandbox/names.ts";
import { app, type Bench, median, ms, NEEDS, quantile, type Result, startBaseline, times } from "../fixture.ts";
import { load } from "../load.ts";
import { ALL_CORES, cpuSeconds, OTHER_CORES, pin } from "../processes.ts";

const ROUNDS = 9;

/** What the API server would send for a Deployment with these needs, and where to send it. */
async function target(bench: Bench, needs: string) {
  const { body: object } = await bench.tryCreate(app("baseline", "web", { needs, mode: "reject" }), { dryRun: true });
  object.metadata.namespace = "tenant";
  delete object.metadata.managedFields;
  const [kind, resource] = [{ kind: "Deployment" }, { resource: "deployments" }].map((type) => ({
    group: "apps",
    version: "v1",
    ...type,
  }));
  const request = {
    uid: randomUUID(),
    ...{ kind, resource, requestKind: kind, requestResource: resource, name: "web", namespace: "tenant" },
    operation: "CREATE",
    userInfo: {
      username: "system:serviceaccount:delivery:deployer",
      uid: randomUUID(),
      groups: ["system:serviceaccounts", "system:authenticated"],
    },
    ...{ object, oldObject: null, dryRun: false },
    options: {
      kind: "CreateOptions",
      apiVersion: "meta.k8s.io/v1",
      fieldManager: "kubectl-client-side-apply",
      fieldValidation: "Strict",
    },
  };
  const { data } = await bench.get(ref("v1", "Secret", RELEASE, `${RELEASE}-tls`));
  const [ca, cert, key] = ["ca.crt", "tls.crt", "tls.key"].map((file) => atob(data[file]));
  const [gate] = await bench.sandbox.gates();
  const body = JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request });
  return { gate, uid: request.uid, pair: { cert, key }, common: { ca, servername: `${RELEASE}.${RELEASE}.svc`, body } };
}

export async function throughput(bench: Bench): Promise<Result[]> {
  await bench.growTo(5000);
  await bench.quiet();
  const { gate, uid, pair, common } = await target(bench, NEEDS);
  const { child, hello } = await startBaseline("floor.js", pair);
  const servers = [gate, { address: hello, pid: child.pid as number }];
  const rounds = servers.map(() => [] as { perSecond: number; p99: number; micros: number }[]);
  const liveReads = async () => (await bench.metrics()).sum("kubeneeds_live_reads_total");
  let readsWhenWarm = 0;
  try {
    pin(process.pid, OTHER_CORES);
    for (const { pid } of servers) pin(pid, "0");
    for (let round = 0; round <= ROUNDS; round++) {
      for (const [index, { address, pid }] of servers.entries()) {
        const cpu = cpuSeconds(pid);
        const expected = `{"uid":"${uid}","allowed":true}`;
        const { latencies, perSecond } = await load({
          ...common,
          address,
          expected,
          connections: 16,
          seconds: round === 0 ? 3 : 1,
        });
        const micros = ((cpuSeconds(pid) - cpu) * 1e6) / latencies.length;
        if (round > 0) rounds[index].push({ perSecond, p99: quantile(latencies, 0.99), micros });
      }
      if (round === 0) readsWhenWarm = await liveReads();
    }
  } finally {
    child.kill();
    for (const pid of [process.pid, gate.pid]) pin(pid, ALL_CORES);
  }
  if ((await liveReads()) !== readsWhenWarm) throw new Error("warm decisions made live reads");
  const of = (field: "perSecond" | "p99" | "micros") => rounds.map((each) => median(each.map((round) => round[field])));
  const [[rate, floorRate], [p99, floorP99], [cpu, floorCpu]] = [of("perSecond"), of("p99"), of("micros")];
  return [
    {
      measure: `Warm reviews a second on one core (${common.body.length} bytes, three needs, 5,000 Deployments cached)`,
      seen: `${rate.toFixed(0)}; floor ${floorRate.toFixed(0)} (${times(rate / floorRate)}); CPU ${cpu.toFixed(0)} against ${floorCpu.toFixed(0)} µs`,
      target: "at least 0.75x",
      met: rate >= 0.75 * floorRate,
    },
    {
      measure: "Their p99",
      seen: `${ms(p99)}; floor ${ms(floorP99)} (${times(p99 / floorP99)})`,
      target: "within 2x",
      met: p99 <= 2 * floorP99,
    },
  ];
}

export async function refusals(bench: Bench): Promise<Result[]> {
  const { gate, common } = await target(bench, "deployment/absent");
  const reads = async () => (await bench.metrics()).sum("kubeneeds_api_requests_total", { verb: "GET" });
  const liveReads = async () => (await bench.metrics()).sum("kubeneeds_live_reads_total");
  const [before, liveBefore, seconds] = [await reads(), await liveReads(), 5];
  const expected = "deployment/absent: missing";
  const { latencies, perSecond } = await load({
    ...common,
    address: gate.address,
    expected,
    connections: 300,
    seconds,
    rate: 1000,
  });
  const [all, live] = [((await reads()) - before) / seconds, ((await liveReads()) - liveBefore) / seconds];
  return [
    {
      measure: "1,000 refusals a second on one missing need",
      seen: `${live.toFixed(1)} live reads a second (${all.toFixed(1)} GETs in all) for ${perSecond.toFixed(0)} refusals; median ${ms(median(latencies))}`,
      target: "a handful",
      met: live < 10 && perSecond > 900,
    },
  ];
}
