import { generateKeyPairSync, X509Certificate } from "node:crypto";
import fc from "fast-check";
import forge from "node-forge";
import { certificatesIn, endOf, readCredential } from "../../../src/tls/credential.ts";
import { issueServing } from "../../../src/tls/issue.ts";
import { nextRenewal, renew } from "../../../src/tls/renewal.ts";
import { DAY, fresh, HOST, resigned } from "./support.ts";

const now = Math.floor(Date.now() / 1000) * 1000;
const [{ ca, files }, other] = await Promise.all([fresh(now), fresh(now)]);

describe("an issued certificate", () => {
  test("has what the API server insists on", () => {
    const leaf = new X509Certificate(files["tls.crt"]);
    expect(leaf.subjectAltName).toBe(`DNS:${HOST}`);
    expect(leaf.serialNumber).toMatch(/^01[0-9A-F]{30}$/);
    expect(forge.pki.certificateFromPem(files["tls.crt"]).signatureOid).toBe(forge.pki.oids.sha256WithRSAEncryption);
    expect(leaf.ca).toBe(false);
  });

  test("is valid to a clock that is behind", () => {
    expect(readCredential(files, HOST, now - 30 * 60_000).cert).toBe(files["tls.crt"]);
  });

  test("does not outlast its CA", async () => {
    const long = await issueServing(ca, [HOST], 365 * DAY, now);
    expect(endOf(new X509Certificate(long["tls.crt"]))).toBe(now + 90 * DAY);
  });
});

describe("reading", () => {
  const intermediate = resigned(ca.cert, other.ca);
  const clientOnly = resigned(files["tls.crt"], ca, [
    { name: "extKeyUsage", clientAuth: true },
    { name: "subjectAltName", altNames: [{ type: 2, value: HOST }] },
  ]);
  const ecKey = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });

  test.each([
    ["several CAs", { "ca.crt": other.ca.cert + ca.cert }, 2],
    ["text around the blocks", { "ca.crt": `subject=ours\n${ca.cert}\n# the end\n` }, 1],
    ["an intermediate", { "tls.crt": files["tls.crt"] + intermediate, "ca.crt": other.ca.cert }, 1],
    ["only an intermediate in ca.crt", { "ca.crt": intermediate }, 1],
    ["no ca.crt", { "ca.crt": undefined }, 1],
    ["a self-signed leaf as its own CA", { "ca.crt": files["tls.crt"] }, 1],
  ])("accepts %s", (_name, change, authorities) => {
    expect(readCredential({ ...files, ...change }, HOST, now).authorities).toHaveLength(authorities);
  });

  test.each([
    ["an empty certificate", { "tls.crt": "" }, now, "tls.crt holds no PEM certificate"],
    ["base64 applied twice", { "tls.crt": btoa(files["tls.crt"]) }, now, "tls.crt holds no PEM certificate"],
    ["another's key", { "tls.key": other.files["tls.key"] }, now, "tls.key is not the unencrypted PEM key of tls.crt"],
    ["a key of another type", { "tls.key": String(ecKey) }, now, "tls.key is not"],
    ["another's CA", { "ca.crt": other.ca.cert }, now, "not signed by a valid CA in ca.crt"],
    ["a client certificate", { "tls.crt": clientOnly }, now, "lacks the usage serverAuth"],
    ["an expired certificate", {}, now + 30 * DAY, "tls.crt expired on"],
    ["an early certificate", {}, now - DAY, "tls.crt is not valid before"],
  ])("refuses %s", (_name, change, at, message) => {
    expect(() => readCredential({ ...files, ...change }, HOST, at)).toThrow(message);
  });

  test("refuses a certificate for another name", () => {
    expect(() => readCredential(files, "other.gate.svc", now)).toThrow("lacks the DNS name other.gate.svc");
  });

  test("skips a broken block in a bundle", () => {
    expect(certificatesIn(`-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n${ca.cert}`)).toHaveLength(1);
  });
});

describe("renewal", () => {
  const profile = { host: HOST, lifetimeMs: 30 * DAY, caLifetimeMs: 90 * DAY };

  test.each([
    ["with a third left", {}, now, now + 20 * DAY, true],
    ["as issued, when the setting has grown", { lifetimeMs: 90 * DAY }, now, now + 20 * DAY, true],
    ["at once, when the setting has shrunk", { lifetimeMs: DAY }, now, 0, true],
    ["with its CA, when that setting has shrunk", { caLifetimeMs: 30 * DAY }, now, 0, false],
    ["at once, when it has expired", {}, now + 31 * DAY, 0, false],
    ["at once, when the Service's name has changed", { host: "new.gate.svc" }, now, 0, false],
  ])("renews a certificate %s", (_name, change, at, due, keepsCa) => {
    const renewal = nextRenewal(files, { ...profile, ...change }, at);
    expect([renewal.at, renewal.ca !== undefined]).toEqual([due, keepsCa]);
  });

  test("renews the CA with a third left, even if the certificate is young", async () => {
    const late = await issueServing(ca, [HOST], 30 * DAY, now + 55 * DAY);
    expect(nextRenewal(late, profile, now + 56 * DAY)).toEqual({ at: now + 60 * DAY, reason: "the CA is due" });
  });

  test("gives a new key from the same CA, which is not due again", async () => {
    const renewed = await renew(nextRenewal(files, profile, now), profile);
    expect(renewed["tls.key"]).not.toBe(files["tls.key"]);
    expect(readCredential({ ...renewed, "ca.crt": ca.cert }, HOST, Date.now()).cert).toBe(renewed["tls.crt"]);
    expect(nextRenewal(renewed, profile, Date.now()).at).toBeGreaterThan(Date.now() + 19 * DAY);
  });

  test("replaces a Secret with any part cut short, and quotes none of it", () => {
    const names = fc.constantFrom("tls.crt", "tls.key", "ca.crt", "ca.key");
    const cut = fc.property(names, fc.nat(900), (name, length) => {
      const { at, reason, ca } = nextRenewal({ ...files, [name]: files[name].slice(0, length) }, profile, now);
      expect([at, ca]).toEqual([0, undefined]);
      expect(reason).not.toMatch(/[\w+/]{20}/);
    });
    fc.assert(cut, { seed: 7, numRuns: 60 });
  });
});
