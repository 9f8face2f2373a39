import type { X509Certificate } from "node:crypto";
import { messageOf } from "../util/log.ts";
import type { TlsFiles } from "./certificates.ts";
import { endOf, keyMatches, readCredential } from "./credential.ts";
import { issueCa, issueServing, type KeyPair, lifetimeOf } from "./issue.ts";

export interface Profile {
  /** The name that the API server verifies: SERVICE.NAMESPACE.svc. */
  host: string;
  lifetimeMs: number;
  caLifetimeMs: number;
}

export interface Renewal {
  /** In epoch ms. */
  at: number;
  reason: string;
  /** The CA to keep, if only the serving certificate is due. */
  ca?: KeyPair;
}

/** What the gate's own Secret needs next, and when. */
export function nextRenewal(files: TlsFiles | undefined, profile: Profile, now: number): Renewal {
  try {
    const { leaf, authorities } = readCredential(files, profile.host, now);
    const [ca] = authorities;
    const key = files?.["ca.key"];
    if (!ca?.ca || !key || !leaf.verify(ca.publicKey) || !keyMatches(ca, key))
      throw new Error("ca.key is not the key that signed tls.crt");
    if (ca.publicKey.asymmetricKeyType !== "rsa") throw new Error("ca.key is not an RSA key");
    const [caAt, leafAt] = [dueAt(ca, profile.caLifetimeMs), dueAt(leaf, profile.lifetimeMs)];
    return caAt <= Math.max(leafAt, now)
      ? { at: caAt, reason: "the CA is due" }
      : { at: leafAt, reason: "the serving certificate is due", ca: { cert: ca.toString(), key } };
  } catch (error) {
    return { at: 0, reason: messageOf(error) };
  }
}

/**
 * With a third of its own lifetime left, or at once if it would outlast the configured one. A longer setting waits
 * for the next renewal: otherwise old and new replicas would undo each other's work during an upgrade.
 */
function dueAt(certificate: X509Certificate, configuredMs: number): number {
  const lifetime = lifetimeOf(certificate);
  // X.509 times are whole seconds.
  return lifetime > configuredMs + 1000 ? 0 : endOf(certificate) - lifetime / 3;
}

export async function renew({ ca }: Renewal, profile: Profile): Promise<Required<TlsFiles>> {
  return issueServing(ca ?? (await issueCa(profile.caLifetimeMs)), [profile.host], profile.lifetimeMs);
}
