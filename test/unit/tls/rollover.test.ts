import { jest } from "@jest/globals";
import fc from "fast-check";
import { anchorOf, certificatesIn } from "../../../src/tls/credential.ts";
import { issueServing } from "../../../src/tls/issue.ts";
import { Rollover } from "../../../src/tls/rollover.ts";
import { DAY, fresh, HOST, recordingLog } from "./support.ts";

const OVERLAP = 60_000;
const [a, b, c] = await Promise.all([fresh(), fresh(), fresh()]);
const renewedA = await issueServing(a.ca, [HOST], 30 * DAY);

let published: string | undefined;

beforeEach(() => {
  jest.useFakeTimers();
  published = undefined;
});
afterEach(() => void jest.useRealTimers());

function replica(first) {
  let offer;
  const log = recordingLog();
  const source = { name: "Secret gate/tls", start: (given) => (offer = given), stop() {} };
  const tls = new Rollover(source, { log, host: HOST, published: () => published, overlapMs: OVERLAP });
  // What a listener, such as the HTTPS server, has last been told to use.
  const heard = { cert: undefined, bundle: undefined };
  tls.onChange(() => Object.assign(heard, { cert: tls.serving()?.cert, bundle: tls.caBundle() }));
  tls.start();
  offer(first);
  return { tls, offer, log, heard, cert: () => tls.serving()?.cert };
}

const trusts = (bundle, cert) => anchorOf(certificatesIn(cert), certificatesIn(bundle), Date.now()) !== undefined;
const trusted = (bundle) => [a, b, c].map(({ files }) => trusts(bundle, files["tls.crt"]));

test("there is nothing to serve or publish before a first good certificate", () => {
  const { tls, offer, log, cert } = replica(undefined);
  expect([tls.serving(), tls.caBundle(), tls.expiry()]).toEqual([undefined, undefined, undefined]);
  expect(log.lines).toEqual(["cannot use Secret gate/tls: it does not exist; no certificate yet"]);
  offer(a.files);
  expect(cert()).toBe(a.files["tls.crt"]);
  expect(tls.expiry()!.ca!.getTime() - tls.expiry()!.serving.getTime()).toBe(60 * DAY);
});

test("a new CA is published, then served from, and the old one is dropped after the overlap", () => {
  const { tls, offer, heard } = replica(a.files);
  published = tls.caBundle();
  offer(b.files);
  jest.advanceTimersByTime(2 * OVERLAP);
  expect([heard.cert, trusted(heard.bundle)]).toEqual([a.files["tls.crt"], [true, true, false]]);

  published = tls.caBundle();
  jest.advanceTimersByTime(750);
  expect(heard.cert).toBe(a.files["tls.crt"]);
  jest.advanceTimersByTime(OVERLAP);
  expect([heard.cert, trusted(heard.bundle)]).toEqual([b.files["tls.crt"], [true, true, false]]);

  jest.advanceTimersByTime(1000);
  expect(trusted(heard.bundle)).toEqual([false, true, false]);
});

test("a renewal from the same CA leaves the bundle alone", () => {
  const { tls, offer, cert } = replica(a.files);
  published = tls.caBundle();
  offer(renewedA);
  jest.advanceTimersByTime(1000);
  expect([cert(), tls.caBundle()]).toEqual([renewedA["tls.crt"], published]);
});

test("a replica that starts during a rotation keeps the CA that the others serve from", () => {
  const { tls } = replica(b.files);
  published = a.ca.cert;
  expect(trusted(tls.caBundle())).toEqual([true, true, false]);
  jest.advanceTimersByTime(OVERLAP);
  expect(trusted(tls.caBundle())).toEqual([false, true, false]);
});

test("a CA that someone adds to the webhooks later is not kept", () => {
  published = a.ca.cert;
  const { tls } = replica(a.files);
  published += c.ca.cert;
  jest.advanceTimersByTime(1000);
  expect(trusted(tls.caBundle())).toEqual([true, false, false]);
});

test("a certificate that is no longer trusted is left at once", () => {
  const { offer, cert } = replica(a.files);
  published = b.ca.cert;
  offer(b.files);
  expect(cert()).toBe(b.files["tls.crt"]);
});

test("so is one that has expired", async () => {
  const { offer, cert } = replica(await issueServing(a.ca, [HOST], 10_000));
  offer(b.files);
  jest.advanceTimersByTime(10_000);
  expect(cert()).toBe(b.files["tls.crt"]);
});

test("a bad reload keeps the last good certificate, and is reported once", () => {
  const { offer, cert, log, heard } = replica(a.files);
  const torn = { ...b.files, "tls.key": a.files["tls.key"] };
  offer(torn);
  offer(torn);
  jest.advanceTimersByTime(OVERLAP);
  expect(cert()).toBe(a.files["tls.crt"]);
  expect(heard.cert).toBe(a.files["tls.crt"]);
  expect(log.lines).toEqual([expect.stringMatching(/tls.key is not .*; keeping the last good certificate$/)]);
});

test("a certificate that was early is taken on a later read", async () => {
  const early = await issueServing(a.ca, [HOST], DAY, Date.now() + DAY);
  const { offer, cert } = replica(early);
  expect(cert()).toBeUndefined();
  jest.setSystemTime(Date.now() + DAY);
  offer(early);
  expect(cert()).toBe(early["tls.crt"]);
});

test("whatever the order of reads and of the Lease holder's writes, both replicas stay trusted", () => {
  const step = fc.record({ who: fc.constantFrom(0, 1), does: fc.constantFrom("read", "publish", "wait") });
  const rotation = fc.property(fc.array(step, { maxLength: 16, size: "max" }), (steps) => {
    jest.clearAllTimers();
    published = a.ca.cert;
    const replicas = [replica(a.files), replica(a.files)];
    const holder = replicas[steps.length % 2]!;
    for (const { who, does } of steps) {
      if (does === "read") replicas[who]!.offer(b.files);
      if (does === "publish") published = holder.tls.caBundle();
      if (does === "wait") jest.advanceTimersByTime(1000);
      expect(replicas.map(({ cert }) => trusts(published, cert()))).toEqual([true, true]);
    }
  });
  fc.assert(rotation, { seed: 7, numRuns: 40 });
});
