import { createServer } from "node:http";
import { closedPort, listener } from "../sandbox/listener.ts";
import { holdingPolicy, needSet, untilCondition, untilStatus } from "./support/holds.ts";
import {
  apply,
  create,
  deployment,
  eventually,
  get,
  isHeld,
  isReady,
  job,
  kubectl,
  kubeneeds,
  namespace,
  pod,
  service,
  tenant,
  tryCreate,
  untilPods,
} from "./support/index.ts";
import { policy } from "./support/policies.ts";

// The sandbox's gate may probe 127.0.0.1 alone, and every port here is one that this file opened.
const barredPort = () => listener(undefined, "127.0.0.2");
const externalName = (ns: string, name: string, host: string, ...ports: number[]) =>
  service(ns, name, {
    type: "ExternalName",
    externalName: host,
    selector: null,
    ports: ports.map((port) => ({ name: `p${port}`, port })),
  });

test.concurrent("a pod is held until its port opens and its URL answers 2xx", async () => {
  const [ns, db] = await Promise.all([namespace(), closedPort()]);
  let status = 503;
  const api = await listener(createServer((_, response) => response.writeHead(status).end("private")));
  const [tcp, url] = [`tcp/${db.address}`, `http://localhost:${api.port}/ready`];
  const web = await apply(deployment(ns, "web", { needs: `${tcp}, ${url}` }));
  const needs = [
    { need: tcp, state: "waiting", reason: "connection refused" },
    { need: url, state: "waiting", reason: "answers 503" },
  ];
  await untilStatus(web, { heldPods: 1, needs });
  await db.open();
  await untilStatus(web, { heldPods: 1, waitingFor: url });
  status = 200;
  await untilPods(web, isReady);
});

test.concurrent("every mode acts on an address", async () => {
  const [ns, open, shut] = await Promise.all([namespace(), listener(), closedPort()]);
  const needs = `tcp/${shut.address}`;
  const line = `${needs}: waiting (connection refused)`;
  // This client does not repeat a 429, which is the answer until a replica's first probe is back.
  await eventually(async () => {
    expect((await tryCreate(pod(ns, "a", { needs, mode: "reject" }))).message).toContain(line);
    expect((await tryCreate(pod(ns, "b", { needs: `tcp/${open.address}`, mode: "reject" }))).code).toBe(201);
  });
  expect((await tryCreate(pod(ns, "c", { needs, mode: "reject-pods" }))).message).toContain(needs);
  expect(await tryCreate(pod(ns, "d", { needs, mode: "warn" }))).toMatchObject({
    code: 201,
    warnings: [expect.stringContaining(needs)],
  });
  const delayed = tryCreate(deployment(ns, "e", { needs, mode: "delay" }));
  await untilCondition(await create(pod(ns, "f", { needs })), { message: expect.stringContaining(line) });
  await shut.open();
  expect(await delayed).toMatchObject({ code: 201 });
});

test.concurrent("a first apply under reject passes if the port is open, and says why if it is not", async () => {
  const [ns, open, shut] = await Promise.all([namespace(), listener(), closedPort()]);
  const first = ({ address, port }) =>
    kubectl("apply -f -", { input: JSON.stringify(pod(ns, `p${port}`, { needs: `tcp/${address}`, mode: "reject" })) });
  expect(await Promise.all([first(open), first(shut)])).toMatchObject([
    { code: 0 },
    { code: 1, stderr: expect.stringMatching(/Forbidden[^]*connection refused/) },
  ]);
});

test.concurrent("no mode waits for a probe that hangs", async () => {
  const [ns, silent] = await Promise.all([namespace(), listener()]);
  const needing = (mode) => ({ needs: `http://${silent.address}/${mode}`, mode });
  const unanswered = expect.stringContaining("unknown (its first probe has not answered yet)");
  expect(await tryCreate(pod(ns, "a", needing("reject")))).toMatchObject({ code: 429, message: unanswered });
  expect(await tryCreate(pod(ns, "b", needing("warn")))).toMatchObject({ code: 201, warnings: [unanswered] });
  expect(await tryCreate(deployment(ns, "c", needing("hold")))).toMatchObject({
    code: 201,
    warnings: [expect.stringContaining("new pods of deployment/c may be held for")],
  });
});

test.concurrent("a Job with a deadline is suspended for a first probe, and runs once its port is open", async () => {
  const [ns, open, shut] = await Promise.all([namespace(), listener(), closedPort()]);
  const needing = ({ address, port }) =>
    create(job(ns, `p${port}`, { needs: `tcp/${address}`, spec: { activeDeadlineSeconds: 600 } }));
  const untilDone = (run) => eventually(async () => expect((await get(run)).status.succeeded).toBe(1));
  const [early, late] = await Promise.all([needing(open), needing(shut)]);
  expect([early.spec.suspend, late.spec.suspend]).toEqual([true, true]);
  await untilDone(early);
  await untilCondition(late, { message: expect.stringContaining("connection refused") });
  expect((await get(late)).status.startTime).toBeUndefined();
  await shut.open();
  await untilDone(late);
});

test.concurrent("an address outside the allow-list is refused with the line to add, and never dialled", async () => {
  const [ns, barred] = await Promise.all([namespace(), barredPort()]);
  const needs = `http://${barred.address}/x`;
  const line = `add "127.0.0.2/32:${barred.port}" to the chart value probes.allow`;
  const set = { ...policy({}), kind: "NeedSet", spec: { needs: [needs] } };
  for (const object of [
    deployment(ns, "a", { needs }),
    pod(ns, "b", { needs, mode: "delay" }),
    policy({ needs: [needs] }),
    set,
  ]) {
    expect((await tryCreate(object)).message).toMatch(new RegExp(`denied the request[^]*${line}`));
  }
  expect((await tryCreate(pod(ns, "c", { needs, mode: "warn" }))).code).toBe(201);

  await apply(externalName(ns, "far", "127.0.0.2", barred.port));
  const web = await apply(deployment(ns, "web", { needs: "service/far" }));
  await untilStatus(web, { state: "unknown", needs: [{ reason: expect.stringContaining(line) }] });
  const answers = await Promise.all([needs, "service/far"].map((need) => kubeneeds(["why", need, "-n", ns])));
  for (const { stdout } of answers) expect(stdout).toContain(line);
  const { message } = await tryCreate(pod(ns, "d", { needs: `http://me:sesame@${barred.address}` }));
  expect(message).toContain("cannot hold a user name or a password");
  expect(message).not.toContain("sesame");
  expect(barred.connections()).toBe(0);
  expect(await kubeneeds(`check service/far -n ${ns}`)).toMatchObject({ code: 0 });
});

test.concurrent(
  "an ExternalName Service is met when all its ports accept, and keeps its host from other namespaces",
  async () => {
    const [ns, other, first, second] = await Promise.all([namespace(), namespace(), listener(), closedPort()]);
    await apply(externalName(ns, "db", "localhost", first.port, second.port));
    const near = await apply(deployment(ns, "near", { needs: "service/db" }));
    const far = await apply(deployment(other, "far", { needs: `service/db -n ${ns}` }));
    await untilStatus(near, { heldPods: 1, needs: [{ reason: `connection refused: localhost:${second.port}` }] });
    await untilStatus(far, { heldPods: 1, needs: [{ reason: "connection refused" }] });
    await second.open();
    await Promise.all([untilPods(near, isReady), untilPods(far, isReady)]);
  },
);

test.concurrent("a policy's NeedSet holds pods for an address, and why and audit give the gate's answer", async () => {
  const ns = await namespace();
  let status = 302;
  // A status joins the reason and its detail. A command that had dialled by itself would give them apart.
  const reason = "answers 302: redirects are not followed";
  const api = await listener(createServer((_, response) => response.writeHead(status).end()));
  const url = `http://${api.address}`;
  const set = await needSet([url]);
  const { metadata } = await holdingPolicy(ns, { needs: [`needset/${set.metadata.name}`] });
  const web = await apply(deployment(ns, "web"));
  await untilPods(web, isHeld);
  await untilStatus(web, { needs: [{ need: url, reason }] });
  const [why, audit] = await Promise.all([
    kubeneeds(`why deployment/web -n ${ns}`),
    kubeneeds(`audit ${metadata.name} -o json`),
  ]);
  expect(why).toMatchObject({ code: 1, stdout: expect.stringMatching(/answers 302.*as the gate last reported/) });
  expect(JSON.parse(audit.stdout)).toMatchObject([{ lacks: [{ need: url, state: "waiting", reason }] }]);
  status = 204;
  await untilPods(web, isReady);
});

test.concurrent("addresses count against a namespace's cap", async () => {
  const ns = await namespace();
  const paths = new Set<string | undefined>();
  const api = await listener(createServer(({ url }, response) => paths.add(url) && response.end()));
  const needs = Array.from({ length: 42 }, (_, index) => `http://${api.address}/${index}`).join("\n");
  const { message } = await tryCreate(pod(ns, "many", { needs, mode: "reject" }));
  expect(message).toContain("/41: unknown (this namespace has reached its cap of 40 watches");
  await eventually(() => expect(paths.size).toBe(40));
});

test.concurrent(
  "why dials an address that the gate has not reported only if it can see that the gate may",
  async () => {
    const [ns, port] = await Promise.all([namespace(), listener()]);
    const why = `why tcp/${port.address} -n ${ns}`;
    expect((await (await tenant(ns)).kubeneeds(why)).stdout).toContain("the gate has not reported on this address");
    expect(port.connections()).toBe(0);
    expect(await kubeneeds(why)).toMatchObject({ code: 0, stdout: expect.stringContaining("accepts connections") });
  },
);
