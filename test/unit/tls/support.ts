import forge from "node-forge";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";

export const DAY = 86_400_000;
export const HOST = "kubeneeds.gate.svc";

/** A new CA for 90 days, and a serving certificate from it for 30. */
export async function fresh(now = Date.now()) {
  const ca = await issueCa(90 * DAY, now);
  return { ca, files: await issueServing(ca, [HOST], 30 * DAY, now) };
}

/** `pem` with other extensions or another issuer. */
export function resigned(pem, signer, extensions?) {
  const certificate = forge.pki.certificateFromPem(pem);
  certificate.setIssuer(forge.pki.certificateFromPem(signer.cert).subject.attributes);
  if (extensions) certificate.setExtensions(extensions);
  certificate.sign(forge.pki.privateKeyFromPem(signer.key), forge.md.sha256.create());
  return forge.pki.certificateToPem(certificate);
}

/** Collects warnings and errors. */
export function recordingLog() {
  const lines: string[] = [];
  const record = (line: string) => void lines.push(line);
  return { lines, debug() {}, info() {}, warn: record, error: record };
}
