import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as pace } from "node:timers/promises";
import tls from "node:tls";
import { certificatesIn } from "../../src/tls/credential.ts";
import { issueCa, issueServing } from "../../src/tls/issue.ts";
import {
  apply,
  eventually,
  waitFor,
  get,
  metrics,
  patch,
  pod,
  ref,
  RELEASE,
  remove,
  sandbox,
  tryCreate,
} from "../cluster/support/index.ts";

const HOST = `${RELEASE}.${RELEASE}.svc`;
const DAY = 86_400_000;
const QUICK_STOP = "shutdownSeconds=0";
const SECRET = ref("v1", "Secret", RELEASE, `${RELEASE}-tls`);
const DEPLOYMENT = ref("apps/v1", "Deployment", RELEASE, RELEASE);
const WEBHOOKS = ["Mutating", "Validating"].map((type) =>
  ref("admissionregistration.k8s.io/v1", `${type}WebhookConfiguration`, undefined, RELEASE),
);

const encoded = (files: object) => Object.fromEntries(Object.entries(files).map(([name, pem]) => [name, btoa(pem)]));
const stored = async (secret = SECRET, file = "tls.crt") => new X509Certificate(atob((await get(secret)).data[file]));
const published = async () => atob((await get(WEBHOOKS[1]!)).webhooks[0].clientConfig.caBundle ?? "");
const restarts = async () => (await sandbox.gates()).map(({ pod, restarts }) => [pod, restarts]);

/** A new connection to each replica, verified as the API server would. Its own, kept alive, would hide a bad swap. */
async function served(ca: string): Promise<X509Certificate[]> {
  const handshakes = (await sandbox.gates()).map(async ({ address }) => {
    const [host, port] = address.split(":");
    const socket = tls.connect({ host, port: Number(port), servername: HOST, ca });
    try {
      await once(socket, "secureConnect");
      return socket.getPeerX509Certificate()!;
    } finally {
      socket.destroy();
    }
  });
  return Promise.all(handshakes);
}

/** Only the gate can give this refusal, so it proves the whole way there and back. */
async function admit(): Promise<void> {
  const { code, message } = await tryCreate(pod("default", "probe", { needs: "namespace/absent", mode: "reject" }), {
    dryRun: true,
  });
  expect([code, message]).toEqual([403, expect.stringContaining("namespace/absent")]);
}

/** Waits until both replicas serve what the Secret holds, and it is not `old`. */
function untilServing(secret = SECRET, old?: X509Certificate): Promise<X509Certificate> {
  return waitFor(async () => {
    const certificate = await stored(secret);
    expect(certificate.serialNumber).not.toBe(old?.serialNumber);
    const serials = (await served(await published())).map(({ serialNumber }) => serialNumber);
    expect(serials).toEqual([certificate.serialNumber, certificate.serialNumber]);
    return certificate;
  });
}

/** Runs `work` under steady admissions and new handshakes, none of which may fail. No replica may restart. */
async function underTraffic(work: (seen: Map<string, X509Certificate>) => Promise<unknown>): Promise<void> {
  const before = await restarts();
  const seen = new Map<string, X509Certificate>();
  const failures: string[] = [];
  let done = false;
  async function handshake() {
    const began = Date.now();
    try {
      for (const certificate of await served(await published())) seen.set(certificate.serialNumber, certificate);
    } catch (error) {
      // The gate gives a new bundle one second to spread. A test that stalled for longer has proved nothing.
      if (Date.now() - began < 1000) throw error;
    }
  }
  const loops = [admit, handshake].map(async (request) => {
    for (let count = 0; !done && count < 2000; count++) {
      await request().catch((error) => failures.push(error.message));
      await pace(40);
    }
  });
  try {
    await work(seen);
  } finally {
    done = true;
    await Promise.all(loops);
  }
  expect(failures).toEqual([]);
  expect(seen.size).toBeGreaterThan(0);
  expect(await restarts()).toEqual(before);
}

afterAll(async () => {
  // The short-lived certificate would otherwise be renewed during the next file.
  await remove(SECRET);
  await sandbox.install();
});

describe("the gate's own Secret", () => {
  test("belongs to the Deployment, and its expiry is a metric", async () => {
    const [serving, ca] = [await untilServing(), await stored(SECRET, "ca.crt")];
    expect((await get(SECRET)).metadata.ownerReferences).toMatchObject([{ uid: (await get(DEPLOYMENT)).metadata.uid }]);
    const { each } = await metrics();
    for (const [certificate, { validTo }] of Object.entries({ serving, ca })) {
      const seconds = Date.parse(validTo) / 1000;
      expect(each("kubeneeds_certificate_expiry_timestamp_seconds", { certificate })).toEqual([seconds, seconds]);
    }
  });

  async function expired() {
    const past = Date.now() - 2 * DAY;
    return encoded(await issueServing(await issueCa(DAY, past), [HOST], DAY, past));
  }

  test.each([
    ["deleted", () => remove(SECRET)],
    ["corrupt", () => patch(SECRET, { data: encoded({ "tls.crt": "not a certificate", "ca.key": "" }) })],
    ["corrupt and immutable", () => patch(SECRET, { immutable: true, data: encoded({ "tls.key": "" }) })],
    ["expired", async () => patch(SECRET, { data: await expired() })],
  ])("is repaired when %s, with no failed request", async (_name, damage) => {
    const old = await untilServing();
    await underTraffic(async () => {
      await damage();
      expect((await untilServing(SECRET, old)).issuer).not.toBe(old.issuer);
    });
  });

  test("has its CA put back when caBundle is wiped", async () => {
    for (const configuration of WEBHOOKS) {
      const { webhooks } = await get(configuration);
      const wipe = webhooks.map((_, index) => ({ op: "remove", path: `/webhooks/${index}/clientConfig/caBundle` }));
      expect(JSON.stringify((await patch(configuration, wipe, "json")).webhooks)).not.toContain("caBundle");
    }
    await untilServing();
    await eventually(admit);
  });
});

describe("with lifetimes of seconds", () => {
  test("two replicas that start together agree on one CA", async () => {
    await sandbox.install(["replicas=0"]);
    await remove(SECRET);
    // A renewal has the last third of a lifetime, and on a busy machine its two RSA keys can take five seconds.
    await sandbox.install([
      "certificates.lifetime=21s",
      "certificates.caLifetime=28s",
      "certificates.caOverlap=7s",
      QUICK_STOP,
    ]);
    await untilServing();
    const lines = (await sandbox.gates()).flatMap(({ log }) => readFileSync(log, "utf8").split("\n"));
    expect(lines.filter((line) => line.includes("issued a CA") && line.includes("does not exist"))).toHaveLength(1);
  });

  test("the certificate and the CA rotate several times, with no failed request", async () => {
    await underTraffic(async (seen) => {
      const issuers = () => new Set([...seen.values()].map(({ issuer }) => issuer));
      await waitFor(() => issuers().size >= 3 && seen.size >= 4, { timeoutMs: 90_000 });
      const trusted = certificatesIn(await published()).map(({ subject }) => subject);
      expect(trusted).not.toContain([...issuers()][0]);
    });
  });
});

describe("with the user's Secret", () => {
  const MINE = ref("v1", "Secret", RELEASE, "my-certificate");

  async function supply(host = HOST) {
    const files = await issueServing(await issueCa(DAY), [host], DAY);
    await apply({ ...MINE, data: encoded({ ...files, "ca.key": "" }) });
  }

  beforeAll(async () => {
    await supply();
    await sandbox.install(["certificates.mode=secret", "certificates.secretName=my-certificate", QUICK_STOP]);
  });

  test("a certificate from another CA is reloaded, with no failed request", async () => {
    const old = await untilServing(MINE);
    await underTraffic(async () => {
      await supply();
      await untilServing(MINE, old);
    });
  });

  test.each([
    ["lacks the DNS name", () => supply("elsewhere.example")],
    ["tls.key is not", () => patch(MINE, { data: encoded({ "tls.key": "not a key" }) })],
    ["it does not exist", () => remove(MINE)],
  ])("a bad reload (%s) keeps the last good certificate", async (problem, damage) => {
    const [good] = await served(await published());
    await underTraffic(async () => {
      await damage();
      const report = new RegExp(`my-certificate: [^\\n]*${problem}[^\\n]*keeping the last good certificate`);
      for (const { log } of await sandbox.gates()) {
        await eventually(() => expect(readFileSync(log, "utf8")).toMatch(report));
        expect(readFileSync(log, "utf8")).not.toContain("PRIVATE KEY");
      }
    });
    expect((await served(await published())).map(String)).toEqual([String(good), String(good)]);
  });
});
