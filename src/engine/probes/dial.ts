import { once } from "node:events";
import { request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { hostPort } from "../../needs/address.ts";
import type { Address } from "../../needs/need.ts";
import { waiting } from "../../readiness/verdict.ts";
import type { Outcome } from "../evaluation/reader.ts";
import type { Resolver } from "./resolver.ts";

/** The longest that each step of a probe takes, in ms. */
export interface DialLimits {
  resolveMs: number;
  connectMs: number;
  /** For the TLS handshake and the response's headers together. */
  answerMs: number;
}

/** Linux repeats a lost SYN after 1 s and after 3 s. Starting again at 2 s finds a port within 1 s of its opening. */
export const DIAL_LIMITS: DialLimits = { resolveMs: 3000, connectMs: 2000, answerMs: 3000 };

export interface DialOptions {
  deadline?: number;
  limits?: DialLimits;
  /** Closes the connection, so that the caller's process can exit. */
  signal?: AbortSignal;
}

const MAX_IPS = 4;
const MAX_INTERIM_RESPONSES = 4;

// Tenants read each outcome, so none holds the peer's own text: no header, status phrase or certificate name.

/** One probe. It follows no redirect, uses no proxy, sends no credential and reads no body. Never rejects. */
export async function dial(
  address: Address,
  resolver: Resolver,
  { deadline = Infinity, limits = DIAL_LIMITS, signal }: DialOptions = {},
): Promise<Outcome> {
  const within = (ms: number): number => Math.ceil(Math.max(100, Math.min(ms, deadline - Date.now())));
  const { value: ips, problem } = await resolver.resolve(address, Date.now() + within(limits.resolveMs));
  if (problem) return problem;
  if (signal?.aborted) return waiting("no answer");

  const socket = connect({
    host: address.host,
    port: address.port,
    autoSelectFamily: true,
    autoSelectFamilyAttemptTimeout: limits.connectMs / MAX_IPS,
    // A second lookup could answer with an address that the allow-list never saw.
    lookup: (_host, _options, done) => setImmediate(done, null, ips.slice(0, MAX_IPS).map(withFamily)),
  });
  // A peer may reset the connection after `once` has stopped listening.
  socket.on("error", () => {});
  // Not the option `signal`: Node would leave a listener on it for each socket.
  const abort = () => socket.destroy(new Error("aborted"));
  signal?.addEventListener("abort", abort);
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(within(limits.connectMs)) });
    if (address.kind === "tcp") return { state: "ready", reason: "accepts connections" };
    return await get(address, socket, within(limits.answerMs));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ECONNREFUSED") return waiting("connection refused");
    return code === "ABORT_ERR" || code === "ETIMEDOUT"
      ? waiting("no answer", "the connection timed out")
      : waiting("cannot connect", code);
  } finally {
    signal?.removeEventListener("abort", abort);
    socket.destroy();
  }
}

function withFamily(address: string): { address: string; family: number } {
  return { address, family: isIP(address) };
}

function get(address: Extract<Address, { kind: "http" }>, socket: Socket, timeoutMs: number): Promise<Outcome> {
  const { host, path, tls } = address;
  const servername = isIP(host) ? undefined : host.replace(/\.$/, "");
  const secure = tls ? connectTls({ socket, host, servername, rejectUnauthorized: true }) : undefined;
  const authority = hostPort(address).replace(tls ? /:443$/ : /:80$/, "");
  const headers = { host: authority, "user-agent": "kubeneeds-probe", accept: "*/*", connection: "close" };
  return new Promise((resolve) => {
    const call = request({ createConnection: () => secure ?? socket, path, headers });
    const timer = setTimeout(() => finish(waiting("no answer", "connected, but the response timed out")), timeoutMs);
    function finish(outcome: Outcome): void {
      clearTimeout(timer);
      resolve(outcome);
      call.destroy();
    }
    let interim = 0;
    call.on("information", () => ++interim > MAX_INTERIM_RESPONSES && finish(waiting("the answer is not HTTP")));
    call.on("response", ({ statusCode = 0 }) => finish(ofStatus(statusCode)));
    call.on("upgrade", () => finish(ofStatus(101)));
    call.on("error", ({ code = "" }: NodeJS.ErrnoException) => {
      if (secure?.authorizationError) finish(waiting("the certificate does not verify", code));
      else if (code.startsWith("HPE_")) finish(waiting("the answer is not HTTP"));
      else if (secure && !secure.authorized) finish(waiting("the TLS handshake failed", code));
      else finish(waiting("the connection closed with no answer"));
    });
    call.end();
  });
}

function ofStatus(status: number): Outcome {
  if (status >= 200 && status < 300) return { state: "ready", reason: `answers ${status}` };
  return waiting(`answers ${status}`, status >= 300 && status < 400 ? "redirects are not followed" : undefined);
}
