import { readFileSync } from "node:fs";
import fc from "fast-check";
import { parse } from "yaml";
import {
  apply,
  CHART,
  deployment,
  eventually,
  waitFor,
  get,
  isHeld,
  namespace,
  pod,
  ref,
  RELEASE,
  sandbox,
  tryCreate,
  unique,
  untilPods,
} from "./support/index.ts";
import { garbledReviews, MIB, poster, reviewOf } from "./support/reviews.ts";

let ns: string;
let gate;
let post: ReturnType<typeof poster>;

const review = (options = {}, more = {}) =>
  reviewOf({ ...pod(ns, "a", { needs: "configmap/absent", mode: "reject", ...options }), ...more });
const peakResident = () =>
  Number(/VmHWM:\s+(\d+) kB/.exec(readFileSync(`/proc/${gate.pid}/status`, "utf8"))![1]) * 1024;

async function expectVerdict() {
  const { code, text } = await post(review());
  expect([code, text]).toEqual([200, expect.stringContaining("configmap/absent")]);
}

beforeAll(async () => {
  ns = await namespace();
  [gate] = await sandbox.gates();
  const { webhooks } = await get(
    ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, RELEASE),
  );
  post = poster(gate.address, { ca: atob(webhooks[0].clientConfig.caBundle), servername: `${RELEASE}.${RELEASE}.svc` });
});

afterEach(async () => {
  expect((await sandbox.gates()).map(({ pid }) => pid)).toContain(gate.pid);
  await expectVerdict();
});

afterAll(() => post.close());

test("many heavy, oversized, deep, slow and truncated reviews at once stay under the chart's memory limit", async () => {
  // `delay` keeps each of these in memory while the next ones arrive.
  const kept = (padding: unknown) => Buffer.from(JSON.stringify(review({ mode: "delay" }, { padding })));
  const floods = [
    { times: 40, body: kept(`${"x".repeat(15 * MIB)}€`), codes: [200, 503, 408] },
    { times: 40, body: kept(Array(240_000).fill({})), codes: [200, 503, 408] },
    { times: 400, body: kept(Array(20_000).fill({})), codes: [200, 503, 408] },
    { times: 10, body: Buffer.alloc(17 * MIB, " "), codes: [413] },
    { times: 10, body: Buffer.alloc(17 * MIB, " "), length: null, codes: [413, 503, 408] },
    { times: 10, body: Buffer.alloc(4 * MIB, "["), codes: [400, 503, 408] },
    { times: 100, body: Buffer.alloc(60_000, " "), length: 60_001, then: "stall", codes: [408] },
    { times: 20, body: Buffer.alloc(1000, " "), length: 2000, then: "hang up", codes: [0] },
  ] as const;
  let over = false;
  const flooding = Promise.all(
    floods.map(({ times, body, ...sending }) =>
      Promise.all(Array.from({ length: times }, () => post(body, { path: "/validate?timeout=4s", ...sending }))),
    ),
  ).finally(() => (over = true));
  while (!over) await expectVerdict();

  const answers = await flooding;
  floods.forEach(({ codes }, at) => expect(answers[at]!.filter(({ code }) => !codes.includes(code))).toEqual([]));
  expect(answers.flat()).toContainEqual({ code: 503, text: "too many large reviews at once; try again\n" });
  const limit = parse(readFileSync(`${CHART}/values.yaml`, "utf8")).resources.limits.memory;
  console.log(`peak resident memory: ${Math.round(peakResident() / MIB)} MiB of ${limit}`);
  expect(peakResident()).toBeLessThan(Number(/^(\d+)Mi$/.exec(limit)![1]) * MIB);
  // Nothing of the budget is lost.
  const { code } = await post(review({}, { padding: "x".repeat(15 * MIB) }));
  expect(code).toBe(200);
});

test("the largest update that the API server stores gets a verdict", async () => {
  // Each < takes six bytes in JSON, and an update carries the object twice.
  const containers = (image: string) => [{ name: "app", image, args: ["<".repeat(MIB)] }];
  const big = (image: string, needs: string) =>
    deployment(ns, "big", {
      needs,
      mode: "reject",
      replicas: 0,
      spec: { paused: true },
      podSpec: { containers: containers(image) },
    });
  await apply(big("app:1", `namespace/${ns}`));
  await expect(apply(big("app:2", "configmap/absent"))).rejects.toThrow(/403.*configmap\/absent/s);
});

test("garbled reviews get a verdict or a 400", () =>
  fc.assert(
    fc.asyncProperty(garbledReviews(ns), async ([body, path]) => {
      const { code, text } = await post(body, { path });
      expect(`${code} ${text}`).toMatch(/^(200 \{|400 not an AdmissionReview)/);
    }),
    { seed: 7, numRuns: 60, endOnFailure: true },
  ));

test("no name in an annotation or a review reshapes an API path", async () => {
  const skip = (await sandbox.gateRequests()).length;
  const names = [
    "..",
    ".",
    "../secrets/x",
    "..%2Fsecrets",
    "%2e%2e",
    "a?watch=true",
    "a#b",
    "a/status",
    "a\\..\\secrets",
    "a=b",
  ];
  const owner = (name: string) => [{ apiVersion: "apps/v1", kind: "ReplicaSet", name, uid: name, controller: true }];
  for (const name of names) {
    for (const needs of [
      `configmap/${name}`,
      `configmap/a -n ${name}`,
      `apiversion/${name}/v1`,
      `configmap -l ${name}`,
    ]) {
      const { code } = await tryCreate(pod(ns, "a", { needs, mode: "reject" }), { dryRun: true });
      expect([needs, code]).toEqual([needs, 403]);
    }
    const owned = pod(ns, "a", { annotations: { "kubeneeds.io/inherited": "true" } });
    owned.metadata.ownerReferences = owner(name);
    const userInfo = { username: "system:kube-controller-manager" };
    expect((await post(reviewOf(owned, { userInfo }), { path: "/mutate" })).code).toBe(200);
    expect((await post(reviewOf(owned, { namespace: name }))).code).toBe(400);
  }
  const last = unique("last");
  await tryCreate(pod(ns, "a", { needs: `configmap/${last}`, mode: "reject" }), { dryRun: true });
  await waitFor(async () => (await sandbox.gateRequests(skip)).some(({ name }) => name === last));
  // The API server logs what it understood each request to mean.
  const requests = (await sandbox.gateRequests(skip)).filter((request) => request.namespace === ns);
  expect(
    [...new Set(requests.map(({ resource }) => resource))].filter((resource) => /secret|^\./.test(resource)),
  ).toEqual([]);
  const reads = requests.filter(({ verb, resource }) => verb === "get" && /^(configmaps|replicasets)/.test(resource));
  expect(reads.length).toBeGreaterThan(0);
  for (const { uri } of reads) expect(uri).toMatch(new RegExp(`/namespaces/${ns}/(configmaps|replicasets)/[^/?#]+$`));
});

test("control characters reach neither the log nor a message", async () => {
  const mark = unique("mark");
  const hostile = `${mark}\u001b[2J\u009b\u202e\r\n\u0007\u007f{"level":"error"}`;
  // eslint-disable-next-line no-control-regex -- these are what it looks for
  const control = /[\u0000-\u0009\u000b-\u001f\u007f-\u009f\u2028-\u202e]/;
  const objects = [
    pod(ns, hostile, { needs: "configmap/absent", mode: "reject" }),
    pod(ns, "a", { needs: `configmap/${hostile}`, mode: "reject" }),
    pod(ns, "a", { needs: `configmap/a --for 'condition=${hostile}'`, mode: "warn" }),
    pod(ns, "a", { needs: "configmap/a", mode: hostile, annotations: { [`kubeneeds.io/${hostile}`]: "a" } }),
  ];
  for (const object of objects) {
    const { status, warnings = [] } = JSON.parse((await post(reviewOf(object))).text).response;
    const said = [status?.message ?? "", ...warnings].join("\n");
    expect(said).toContain(mark);
    expect(said).not.toMatch(control);
  }
  await eventually(() => {
    const lines = readFileSync(gate.log, "utf8").split("\n");
    expect(lines.filter((line) => line.includes(mark)).map((line) => JSON.parse(line))).toHaveLength(objects.length);
    expect(lines.filter((line) => control.test(line))).toEqual([]);
  });
});

test("the health and metrics port names nothing of a tenant's", async () => {
  const [name, need] = [unique("workload"), unique("need")];
  await untilPods(await apply(deployment(ns, name, { needs: `configmap/${need}, ${need}s.example.com/a` })), isHeld);
  await tryCreate(pod(ns, name, { needs: `configmap/${need}`, mode: "reject" }));
  for (const { opsAddress } of await sandbox.gates()) {
    const page = async (path: string) => (await fetch(`http://${opsAddress}${path}`)).text();
    await eventually(async () => expect(await page("/metrics")).toMatch(/^kubeneeds_held_pods [1-9]/m));
    for (const path of ["/metrics", "/healthz", "/readyz", "/", "/debug", `/${name}`, "/%zz"])
      expect(await page(path)).not.toMatch(new RegExp(`${ns}|${name}|${need}|node_modules`));
  }
});
