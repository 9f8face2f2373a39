import type { X509Certificate } from "node:crypto";
import type { Server, TlsOptions, TLSSocket } from "node:tls";
import { certificatesIn } from "../tls/credential.ts";
import type { Log } from "../util/log.ts";
import { printable } from "../util/text.ts";

/** Anyone who reaches the port can cause a refusal, so they must not be able to fill the log. */
const QUIET_MS = 10_000;

/** Who may call the webhooks: the holder of a client certificate from `ca` (PEM), with the common name `name`. */
export interface Callers {
  ca: string;
  name?: string;
}

/** OpenSSL's trust settings, in DER: trusted for clientAuth. */
const TRUSTED_FOR_CLIENTS = Buffer.from("300c300a06082b06010505070302", "hex");

/**
 * OpenSSL ends a chain only at a root, or at a certificate with trust settings. Kubernetes' own components take an
 * intermediate alone, and Node's servers drop `allowPartialTrustChain`.
 */
function asAnchor({ raw }: X509Certificate): string {
  const base64 = Buffer.concat([raw, TRUSTED_FOR_CLIENTS])
    .toString("base64")
    .replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN TRUSTED CERTIFICATE-----\n${base64}-----END TRUSTED CERTIFICATE-----\n`;
}

/** For making the server, and for each `setSecureContext`, which would otherwise go back to the public CAs. */
export function callerTls(callers: Callers | undefined): TlsOptions {
  return callers ? { ca: certificatesIn(callers.ca).map(asAnchor), requestCert: true, rejectUnauthorized: true } : {};
}

/** Checks the name once for each connection, before HTTP reads from it, and logs why a caller was turned away. */
export function screenCallers(server: Server, { name }: Callers, log: Log): void {
  let quietUntil = 0;
  const report = (why: string): void => {
    if (performance.now() < quietUntil) return;
    quietUntil = performance.now() + QUIET_MS;
    log.warn("turned a caller away", { why: printable(why, 200) });
  };
  server.on("tlsClientError", (error: NodeJS.ErrnoException, socket) => {
    // A certificate that does not verify shows as a hang-up, with the cause on the socket.
    if (socket.authorizationError) report(`its certificate fails against --client-ca: ${socket.authorizationError}`);
    else if (error.code === "ERR_SSL_PEER_DID_NOT_RETURN_A_CERTIFICATE") report("it sent no client certificate");
  });
  if (name === undefined) return;
  server.prependListener("secureConnection", (socket: TLSSocket) => {
    const seen = socket.getPeerCertificate().subject?.CN;
    if (seen === name) return;
    report(`its certificate is for ${JSON.stringify(seen ?? "")}, and --client-name is ${JSON.stringify(name)}`);
    socket.destroy();
  });
}
