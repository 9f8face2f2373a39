// Tools that wait for addresses by themselves.
import { optionReader, type Options } from "../shell/options.ts";
import type { Address } from "../target.ts";
import { hostThenPort, loggingIn, notOnlyACheck, partsOf, portAt, type Call, type Client } from "./client.ts";
import { mannerOf, pageAt } from "./health.ts";
import { mongoAt } from "./mongodb.ts";
import { postgresAt } from "./postgres.ts";

/** These tools follow redirects. */
function addressAt(text: string, call: Call, headers: readonly string[] = []): Address {
  if (/^https?:/.test(text)) return pageAt(text, mannerOf(call, { follows: true, settings: false, headers }));
  if (/^(?!tcp[46]?:)\w+:\/\//.test(text)) throw notOnlyACheck();
  return portAt(text);
}

function atDashes(args: readonly string[]): [own: string[], command: string[]] {
  const at = args.includes("--") ? args.indexOf("--") : args.length;
  return [args.slice(0, at), args.slice(at + 1)];
}

const waitForOptions = optionReader("h|host= p|port= t|timeout= s|strict q|quiet v|verbose e|every=");

/** wait-for-it, and the scripts called wait-for that copy its arguments. */
export const waitForIt: Client = (args, call) => {
  const [own, then] = atDashes(args);
  const options = waitForOptions(own);
  const hosts = options.all("h").map((host) => (options.has("p") ? `${host}:${options.get("p")}` : host));
  const addresses = [...hosts, ...options.operands];
  if (addresses.length === 0 || !addresses.every((address) => address.includes(":"))) throw notOnlyACheck();
  return { targets: addresses.map((address) => addressAt(address, call)), retries: true, then };
};

const waitForPortOptions = optionReader("h|host= s|state= t|timeout=");

export const waitForPort: Client = (args) => {
  const options = waitForPortOptions(args);
  if ((options.get("s") ?? "inuse") !== "inuse" || options.operands.length > 1) throw notOnlyACheck();
  return { targets: [hostThenPort(options.get("h") ?? "", options.operands[0])], retries: true };
};

const dockerizeOptions = optionReader("wait= timeout= wait-retry-interval= wait-http-header= skip-tls-verify", {
  singleDash: true,
  stopAtOperand: true,
});

export const dockerize: Client = (args, call) => {
  const options = dockerizeOptions(args);
  const targets = options.all("wait").map((url) => addressAt(url, call, options.all("wait-http-header")));
  return { targets, retries: true, then: options.operands };
};

const wait4xOptions = optionReader(
  `t|timeout= i|interval= q|quiet no-color l|log-level= connection-timeout=
  backoff-policy= backoff-exponential-coefficient= backoff-exponential-max-interval= expect-status-code=
  insecure-skip-tls-verify no-redirect h2c request-header= ca-file=`,
  { shortEquals: true },
);

/** What wait4x checks, by its first operand. */
const PROTOCOLS: Readonly<Record<string, (address: string, call: Call, options: Options) => Address>> = {
  http(url, call, options) {
    const manner = mannerOf(call, {
      follows: !options.has("no-redirect"),
      settings: ["insecure-skip-tls-verify", "ca-file", "h2c"].some(options.has),
      headers: options.all("request-header"),
    });
    return pageAt(url, options.has("expect-status-code") ? manner : { ...manner, accepts: "any answer" });
  },
  mysql(dsn) {
    const [, server = "", database] = /tcp\(([^)]*)\)\/?([^?]*)/.exec(dsn) ?? [];
    return loggingIn(portAt(server, "3306"), "MySQL database", database);
  },
  postgresql: (dsn, call) => postgresAt(dsn, {}, call).login,
  postgres: (dsn, call) => postgresAt(dsn, {}, call).login,
  mongodb: (url) => mongoAt(url),
  rabbitmq: (url) => loggingIn(portAt(url), "vhost", partsOf(url).path),
  tcp: (address) => portAt(address),
  redis: (url) => portAt(url, "6379"),
  influxdb: (url) => portAt(url),
  kafka: (url) => portAt(url, "9092"),
};

export const wait4x: Client = (args, call) => {
  const [own, then] = atDashes(args);
  const options = wait4xOptions(own);
  const [protocol = "", ...addresses] = options.operands;
  const targetOf = Object.hasOwn(PROTOCOLS, protocol) ? PROTOCOLS[protocol] : undefined;
  if (!targetOf || !/^2\d\d$/.test(options.get("expect-status-code") ?? "200")) throw notOnlyACheck();
  return { targets: addresses.map((address) => targetOf(address, call, options)), retries: true, then };
};
