import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Environment } from "./environment.ts";

/** Where Debian, Red Hat, SUSE, and Alpine or macOS keep the system's roots. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/**
 * What to trust where a kubeconfig names no CA. kubectl trusts `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's
 * roots. Node reads none of them, so they are added to its own.
 */
export function trustedRoots({ SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS }: Environment): string {
  const inFolders = (SSL_CERT_DIR?.split(delimiter) ?? []).flatMap(
    (folder) => ifReadable(() => readdirSync(folder))?.map((name) => join(folder, name)) ?? [],
  );
  const files = [...(SSL_CERT_FILE ? [SSL_CERT_FILE] : SYSTEM_BUNDLES), ...inFolders, NODE_EXTRA_CA_CERTS ?? ""];
  const certificates = files.flatMap(
    (file) =>
      ifReadable(() => readFileSync(file, "latin1"))?.match(
        /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
      ) ?? [],
  );
  // OpenSSL stops reading at the first block that is broken, so Node's own roots come first.
  return [...new Set([...rootCertificates, ...certificates])].join("\n");
}

/** kubectl skips a file that it cannot read, too. */
function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
