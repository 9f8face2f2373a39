import { generateKeyPair, randomBytes, type X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { promisify } from "node:util";
import forge from "node-forge";
import type { TlsFiles } from "./certificates.ts";
import { endOf } from "./credential.ts";

export interface KeyPair {
  cert: string;
  key: string;
}

/** Certificates start this long before they are made, for API servers whose clocks are behind. */
const BACKDATE_MS = 3600_000;

/** The lifetime that one of our certificates was issued for. */
export function lifetimeOf(certificate: X509Certificate): number {
  return endOf(certificate) - Date.parse(certificate.validFrom) - BACKDATE_MS;
}

export function issueCa(lifetimeMs: number, now = Date.now()): Promise<KeyPair> {
  // Old and new CAs share a bundle, so each has a name of its own.
  return issue(`kubeneeds CA ${randomBytes(4).toString("hex")}`, now, now + lifetimeMs, [
    { name: "basicConstraints", critical: true, cA: true, pathLenConstraint: 0 },
    { name: "keyUsage", critical: true, keyCertSign: true },
    { name: "subjectKeyIdentifier" },
  ]);
}

/** A serving certificate for `hosts`, which ends with its CA at the latest. */
export async function issueServing(
  ca: KeyPair,
  hosts: readonly string[],
  lifetimeMs: number,
  now = Date.now(),
): Promise<Required<TlsFiles>> {
  const signer = forge.pki.certificateFromPem(ca.cert);
  const altNames = hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const extensions = [
    { name: "basicConstraints", critical: true, cA: false },
    { name: "keyUsage", critical: true, digitalSignature: true, keyEncipherment: true },
    { name: "extKeyUsage", serverAuth: true },
    { name: "subjectAltName", altNames },
    { name: "authorityKeyIdentifier", keyIdentifier: signer.generateSubjectKeyIdentifier().getBytes() },
  ];
  const end = Math.min(now + lifetimeMs, signer.validity.notAfter.getTime());
  const { cert, key } = await issue("kubeneeds", now, end, extensions, { subject: signer.subject, key: ca.key });
  return { "tls.crt": cert, "tls.key": key, "ca.crt": ca.cert, "ca.key": ca.key };
}

export async function issue(
  commonName: string,
  start: number,
  end: number,
  extensions: object[],
  signer?: { subject: forge.pki.Certificate["subject"]; key: string },
): Promise<KeyPair> {
  // Finding primes can take seconds. This runs on the thread pool, so admissions go on meanwhile.
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const certificate = forge.pki.createCertificate();
  certificate.publicKey = forge.pki.publicKeyFromPem(publicKey);
  // Go refuses a serial that is negative or padded, so the first byte is fixed.
  certificate.serialNumber = `01${randomBytes(15).toString("hex")}`;
  certificate.validity.notBefore = new Date(start - BACKDATE_MS);
  certificate.validity.notAfter = new Date(end);
  certificate.setSubject([{ name: "commonName", value: commonName }]);
  certificate.setIssuer((signer ?? certificate).subject.attributes);
  certificate.setExtensions(extensions);
  // The default digest is SHA-1, which the API server refuses.
  certificate.sign(forge.pki.privateKeyFromPem(signer?.key ?? privateKey), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(certificate), key: privateKey };
}
