// Tools that wait for addresses by themselves.
import { optionReader } from "../shell/options.ts";
import type { Address } from "../target.ts";
import { notOnlyACheck, portAt, type Client } from "./client.ts";
import { pageAt } from "./health.ts";

function addressAt(text: string, plain = true): Address {
  if (/^https?:/.test(text)) return pageAt(text, { plain });
  if (/^(?!tcp[46]?:)\w+:\/\//.test(text)) throw notOnlyACheck();
  return portAt(text);
}

function atDashes(args: readonly string[]): [own: string[], command: string[]] {
  const at = args.includes("--") ? args.indexOf("--") : args.length;
  return [args.slice(0, at), args.slice(at + 1)];
}

const waitForOptions = optionReader("h|host= p|port= t|timeout= s|strict q|quiet v|verbose e|every=");

/** wait-for-it, and the scripts called wait-for that copy its arguments. */
export const waitForIt: Client = (args) => {
  const [own, then] = atDashes(args);
  const options = waitForOptions(own);
  const hosts = options.all("h").map((host) => (options.has("p") ? `${host}:${options.get("p")}` : host));
  const addresses = [...hosts, ...options.operands];
  if (addresses.length === 0 || !addresses.every((address) => address.includes(":"))) throw notOnlyACheck();
  return { targets: addresses.map((address) => addressAt(address)), retries: true, then };
};

const waitForPortOptions = optionReader("h|host= s|state= t|timeout=");

export const waitForPort: Client = (args) => {
  const options = waitForPortOptions(args);
  if ((options.get("s") ?? "inuse") !== "inuse" || options.operands.length > 1) throw notOnlyACheck();
  return { targets: [portAt(options.get("h") ?? "", options.operands[0])], retries: true };
};

const dockerizeOptions = optionReader("wait= timeout= wait-retry-interval= wait-http-header= skip-tls-verify", {
  singleDash: true,
  stopAtOperand: true,
});

export const dockerize: Client = (args) => {
  const options = dockerizeOptions(args);
  const plain = !options.has("wait-http-header") && !options.has("skip-tls-verify");
  return { targets: options.all("wait").map((url) => addressAt(url, plain)), retries: true, then: options.operands };
};

const wait4xOptions = optionReader(`t|timeout= i|interval= q|quiet no-color l|log-level= connection-timeout=
  backoff-policy= backoff-exponential-coefficient= backoff-exponential-max-interval= expect-status-code=
  insecure-skip-tls-verify no-redirect h2c request-header= ca-file=`);

export const wait4x: Client = (args) => {
  const [own, then] = atDashes(args);
  const options = wait4xOptions(own);
  const [protocol = "", ...addresses] = options.operands;
  if (!/^(tcp|http|mysql|postgres(ql)?|redis|mongodb|rabbitmq|influxdb|kafka)$/.test(protocol)) throw notOnlyACheck();
  if (!/^2\d\d$/.test(options.get("expect-status-code") ?? "200")) throw notOnlyACheck();
  const plain = !["insecure-skip-tls-verify", "request-header", "ca-file"].some(options.has);
  const targets = addresses.map((address) => {
    if (protocol === "http") return pageAt(address, { plain, anyAnswer: !options.has("expect-status-code") });
    return protocol === "mysql" ? portAt(/tcp\(([^)]*)\)/.exec(address)?.[1] ?? "", "3306") : portAt(address);
  });
  return { targets, retries: true, then };
};
