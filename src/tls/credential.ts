import { createPrivateKey, X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { messageOf } from "../util/log.ts";
import type { TlsFiles } from "./certificates.ts";

// node-forge reads RSA only, and others' certificates may be anything, so all reading is done with node:crypto.

/** A certificate and key that were checked to work together. */
export interface Credential {
  cert: string;
  key: string;
  leaf: X509Certificate;
  /** The leaf and its intermediates. */
  chain: X509Certificate[];
  /** What a client must trust. */
  authorities: X509Certificate[];
}

const SERVER_AUTH = "1.3.6.1.5.5.7.3.1";

export function endOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function validAt(certificate: X509Certificate, now: number): boolean {
  return Date.parse(certificate.validFrom) <= now && now < endOf(certificate);
}

/** The certificates in a PEM text. Like the API server, it skips blocks that it cannot read. */
export function certificatesIn(pem = ""): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** The one of `authorities` that makes a client accept `chain` now. Go's TLS also accepts a leaf that is itself one of them. */
export function anchorOf(
  chain: readonly X509Certificate[],
  authorities: readonly X509Certificate[],
  now: number,
): X509Certificate | undefined {
  const [head, ...rest] = chain;
  if (!head || !validAt(head, now)) return undefined;
  const signs = (issuer: X509Certificate) =>
    issuer.ca && validAt(issuer, now) && head.checkIssued(issuer) && head.verify(issuer.publicKey);
  const direct = authorities.find((authority) => authority.raw.equals(head.raw) || signs(authority));
  const next = rest.find(signs);
  return direct ?? (next && anchorOf([next, ...rest.filter((other) => other !== next)], authorities, now));
}

export function keyMatches(certificate: X509Certificate, key = ""): boolean {
  try {
    return certificate.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** Throws what would make the API server refuse these files. No message quotes a key. */
export function readCredential(files: TlsFiles | undefined, host: string | undefined, now: number): Credential {
  if (!files) throw new Error("it does not exist");
  const { "tls.crt": cert = "", "tls.key": key = "", "ca.crt": ca } = files;
  const chain = certificatesIn(cert);
  const [leaf] = chain;
  if (!leaf) throw new Error("tls.crt holds no PEM certificate");
  if (!keyMatches(leaf, key)) throw new Error("tls.key is not the unencrypted PEM key of tls.crt");
  if (now >= endOf(leaf)) throw new Error(`tls.crt expired on ${leaf.validTo}`);
  if (!validAt(leaf, now)) throw new Error(`tls.crt is not valid before ${leaf.validFrom}`);
  if (host && !leaf.checkHost(host, { subject: "never" })) throw new Error(`tls.crt lacks the DNS name ${host}`);
  if (leaf.keyUsage && !leaf.keyUsage.includes(SERVER_AUTH)) throw new Error("tls.crt lacks the usage serverAuth");
  // `kubectl create secret tls` has no way to add ca.crt.
  const authorities = ca ? certificatesIn(ca) : chain.slice(-1);
  if (!anchorOf(chain, authorities, now)) throw new Error("tls.crt is not signed by a valid CA in ca.crt");
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new Error(`OpenSSL refuses tls.crt: ${messageOf(error)}`, { cause: error });
  }
  return { cert, key, leaf, chain, authorities };
}
