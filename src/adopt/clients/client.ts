import { unescape } from "node:querystring";
import type { Container } from "../container.ts";
import { Keep } from "../keep.ts";
import type { Reply } from "../shell/values.ts";
import type { Address, Login, Target } from "../target.ts";

export interface Output {
  stdout?: string;
  stderr?: string;
  /** By default 0 when the targets are up, and 1 when one is down. */
  status?: number;
}

/** What one call of a client checks, and what the script then sees. */
export interface Probe {
  targets: Target[];
  up?: Output;
  down?: Output;
  /** What the script sees when a page answers with a redirect or an error. By default, the same as `down`. */
  answering?(httpStatus: number): Output;
  /** The client tries again by itself. */
  retries?: boolean;
  /** A command that it runs afterwards. */
  then?: string[];
}

export interface Call {
  container: Container;
  /** Where an `envFrom` source is not in the input, any variable may be set, to text that is not known. */
  variable(name: string): string | undefined;
  /** As `variable`, for one that is seldom set: only if the input shows that it is. */
  stated(name: string): string | undefined;
  variableNames(): string[];
  stdin(): string;
  /** Text that stands for a reply in `Output`. */
  reply(reply: Reply): string;
  /** The HTTP status of a page that is up. */
  successCode: number;
  /** The state that an object which is down has reached instead, such as `Failed`. */
  instead?: string;
}

/** Reads a program's arguments. Throws a Keep unless they only check that something is up. */
export type Client = (args: readonly string[], call: Call) => Probe;

export function notOnlyACheck(): Keep {
  return new Keep("it asks a server for more than whether it is up");
}

const DEFAULT_PORTS: Readonly<Record<string, string>> = {
  amqp: "5672",
  amqps: "5671",
  http: "80",
  https: "443",
  mongodb: "27017",
  mysql: "3306",
  nats: "4222",
  postgres: "5432",
  postgresql: "5432",
  redis: "6379",
  rediss: "6379",
};

/** `HOST`, `HOST:PORT` or a URL, as a port to connect to. */
export function portAt(text: string, defaultPort?: string): Address {
  const [, scheme = "", authority = ""] = /^(?:([-+\w]+):\/\/)?(?:[^/]*@)?([^/?#]*)/.exec(text) ?? [];
  if (authority.includes(",") || scheme.includes("+"))
    throw new Keep("it needs any one of several hosts, which a need cannot say");
  const [, host = authority, port] = /^\[?(.*?)\]?(?::([^:\]]*))?$/.exec(authority) ?? [];
  return { check: "port", host, port: port || defaultPort || DEFAULT_PORTS[scheme] };
}

/** As `portAt`, for a client that also has an option for the port. Clients differ in which of the two wins. */
export function withPortOption(text: string, option: string | undefined, defaultPort?: string): Address {
  const address = portAt(text, option ?? defaultPort);
  if (option !== undefined && address.port !== option) throw new Keep("it gives two different ports for one server");
  return address;
}

/** For a program that takes a bare host and then a port. BusyBox also reads `HOST:PORT` as the host. */
export function hostThenPort(host: string, port: string | undefined, defaultPort?: string): Address {
  if (/[/@?#]/.test(host)) throw new Keep("it gives a URL where the program takes a host");
  return withPortOption(host, port, defaultPort);
}

/** The path and the query of a connection URL. */
export function partsOf(url: string): { path: string; query: URLSearchParams } {
  const [, path = "", query] = /^(?:[-+\w]+:\/\/)?(?:[^/]*@)?[^/?]*\/?([^?]*)\??(.*)$/s.exec(url) ?? [];
  return { path: unescape(path), query: new URLSearchParams(query) };
}

/** An empty name is no login. */
export function loggingIn(address: Address, to: Login["to"], name: string | null | undefined): Address {
  return name ? { ...address, logins: [...(address.logins ?? []), { to, name }] } : address;
}
