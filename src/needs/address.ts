import { isIPv6 } from "node:net";
import type { Address, AddressNeed, Need } from "./need.ts";

const HOST = /^[a-z0-9][-\w.]{0,253}$/;
/** Legal in some URLs, but far more often a template that was not filled in, or a wrong separator. */
const SLIP = /[;${}<>\\]|%!|&&/;
const MAX_URL = 1024;

export function isAddress(need: Need): need is AddressNeed {
  return need.kind === "tcp" || need.kind === "http";
}

/** `HOST:PORT`, with an IPv6 host in brackets. */
export function hostPort({ host, port }: Pick<Address, "host" | "port">): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** The need for `tcp/…` or a URL, and undefined for any other word. Throws a SyntaxError that gives the fix. */
export function addressNeed(target: string): AddressNeed | undefined {
  const tcp = /^tcp(?:$|\/|:\/\/)(.*)/i.exec(target);
  if (tcp) return tcpNeed(tcp[1] ?? "");
  if (/^https?:/i.test(target)) return httpNeed(target);
  if (/^https?\/.*[:/]/i.test(target)) throw new SyntaxError("write a URL, as in http://api.example.com:8080/healthz");
  if (/^[a-z][-+.:\w]*:\/\//i.test(target))
    throw new SyntaxError("a URL must start with http:// or https://; for any other protocol write tcp/HOST:PORT");
  return undefined;
}

function tcpNeed(address: string): AddressNeed {
  const [, typed = "", digits = ""] = /^(.*):(\d{1,5})\/?$/.exec(address.toLowerCase()) ?? [];
  const host = typed.replace(/^\[(.*)\]$/, "$1");
  if (!(typed === host ? HOST.test(host) : isIPv6(host))) {
    throw new SyntaxError("write tcp/HOST:PORT, as in tcp/db.data:5432 or tcp/[::1]:5432");
  }
  const port = portOf(digits);
  return { kind: "tcp", host, port, text: `tcp/${typed}:${port}` };
}

function httpNeed(typed: string): AddressNeed {
  if (typed.length > MAX_URL) throw new SyntaxError(`the URL is longer than ${MAX_URL} characters`);
  if (SLIP.test(typed)) throw new SyntaxError("percent-encode any ; $ { } < > or \\ that is part of the URL");
  const digits = /^\w+:\/\/[^/?#]*:(\d+)(?:[/?#]|$)/.exec(typed)?.[1];
  const given = digits === undefined ? undefined : portOf(digits);
  // The URL parser forgives `http:///healthz` and `http://db:/`, which are templates with an empty value.
  const url = /^https?:\/\/[^/?#]*[^/?#:]([/?#]|$)/i.test(typed) && URL.canParse(typed) ? new URL(typed) : undefined;
  const host = url?.hostname.replace(/^\[(.*)\]$/, "$1") ?? "";
  if (!url || url.username || url.password || !(HOST.test(host) || isIPv6(host)))
    throw new SyntaxError("write http://HOST[:PORT][/PATH] or https://…, as in https://api.example.com/healthz");
  const tls = url.protocol === "https:";
  // A comma or a quote would split the canonical line when it is read again.
  const path = (url.pathname + url.search).replaceAll(",", "%2C").replaceAll("'", "%27");
  const text = url.origin + (path === "/" ? "" : path);
  return { kind: "http", host, port: given ?? (tls ? 443 : 80), tls, path, text };
}

function portOf(digits: string): number {
  const port = Number(digits);
  if (port < 1 || port > 65535) throw new SyntaxError(`the port ${digits.slice(0, 10)} is not between 1 and 65535`);
  return port;
}
