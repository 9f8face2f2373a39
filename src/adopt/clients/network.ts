import { Keep } from "../keep.ts";
import { optionReader, type Options } from "../shell/options.ts";
import { FOUND, OPAQUE } from "../shell/values.ts";
import { hostThenPort, notOnlyACheck, portAt, type Call, type Client, type Probe } from "./client.ts";

/** What may be sent to an open port, and a ready server's answer. */
const GREETINGS = new Map([
  ["", OPAQUE],
  ["quit", OPAQUE],
  ["exit", OPAQUE],
  ["ruok", "imok"],
  ["ping", "+PONG\r\n"],
  ["version", `VERSION ${OPAQUE}\n`],
  ["stats", `STAT pid ${OPAQUE}\n`],
  ["stat", `Zookeeper version: ${OPAQUE}\n`],
  ["srvr", `Zookeeper version: ${OPAQUE}\n`],
]);

function answerTo(call: Call): string {
  const answer = GREETINGS.get(call.stdin().trim().toLowerCase());
  if (answer === undefined) throw new Keep("it sends data to a server");
  return answer;
}

const ncOptions = optionReader("z v|verbose n 4 6 N d w|wait= q= i= G= send-only recv-only");

export const nc: Client = (args, call) => {
  const options = ncOptions(args);
  const [host = "", ...ports] = options.operands;
  const target = hostThenPort(host, ports[0]);
  if (ports.length > 1 || /^\d+-\d+$/.test(ports[0] ?? ""))
    throw new Keep("it needs any one of several ports, which a need cannot say");
  // BusyBox, OpenBSD and Nmap each word it differently, and a script looks for one of these.
  const stderr = options.has("v") ? `Connection to ${target.host} ${target.port} port succeeded! open Connected\n` : "";
  return {
    targets: [target],
    up: { stdout: options.has("z") ? "" : answerTo(call), stderr },
    down: { stderr: stderr && "Connection refused\n" },
  };
};

export const telnet: Client = ([host = "", port, ...more], call) => {
  if (more.length > 0 || host.startsWith("-")) throw notOnlyACheck();
  return { targets: [hostThenPort(host, port, "23")], up: { stdout: `Connected to ${host}\n${answerTo(call)}` } };
};

const socatOptions = optionReader("u T= t=");

export const socat: Client = (args, call) => {
  const [near = "", far = "", ...more] = socatOptions(args).operands;
  const address = /^tcp4?(?:-connect)?:([^,]+)(,connect-timeout=\d+)?$/i.exec(far)?.[1];
  if (!address || more.length > 0 || !/^(-|stdio|(open:)?\/dev\/null)$/i.test(near)) throw notOnlyACheck();
  return { targets: [portAt(address)], up: { stdout: answerTo(call) } };
};

const NOT_RESOLVED = /resolve|can.t|find|NXDOMAIN|not found/i;

function lookup(
  hosts: readonly string[],
  call: Call,
  answer: (ip: string, host: string) => string,
  down: Probe["down"],
): Probe {
  const [host = "", ...more] = hosts;
  if (more.length > 0) throw new Keep("it asks a name server of its own choice");
  const ip = call.reply({ ...FOUND, is: (text) => (NOT_RESOLVED.test(text) ? false : FOUND.is?.(text)) });
  return { targets: [{ check: "dns", host }], up: { stdout: `${answer(ip, host)}\n` }, down };
}

/** A record of another type, such as SRV or TXT, says more than that the name resolves. */
function namesOf(options: Options, type: string): string[] {
  if (!/^(a|aaaa)$/i.test(options.get(type) ?? "a")) throw notOnlyACheck();
  return options.operands;
}

const nslookupOptions = optionReader("type|querytype|q= timeout= retry=", { singleDash: true });

export const nslookup: Client = (args, call) =>
  lookup(namesOf(nslookupOptions(args), "type"), call, (ip, host) => `Name:\t${host} ${ip}\nAddress: ${ip}`, {
    stdout: "** server can't find it: NXDOMAIN\n",
    stderr: "nslookup: can't resolve it\n",
  });

export const getent: Client = ([database = "", ...hosts], call) => {
  if (!/^a?hosts(v[46])?$/.test(database)) throw notOnlyACheck();
  return lookup(hosts, call, (ip, host) => `${ip} STREAM ${host}`, { status: 2 });
};

const hostOptions = optionReader("4 6 t= W=");

export const host: Client = (args, call) =>
  lookup(namesOf(hostOptions(args), "t"), call, (ip, name) => `${name} has address ${ip}`, {
    stdout: "Host not found: 3(NXDOMAIN)\n",
  });

/** dig succeeds for a name that does not exist, so only what it prints can end a loop. */
export const dig: Client = (args, call) => {
  const names = args.filter((arg) => !/^(\+.*|a|aaaa)$/i.test(arg));
  if (!args.includes("+short") || names.some((name) => name.startsWith("-"))) throw notOnlyACheck();
  return lookup(names, call, (ip) => ip, { status: 0 });
};

const pingOptions = optionReader("c= W= w= i= q n 4 6");

export const ping: Client = (args, call) => {
  const options = pingOptions(args);
  if (!options.has("c") && !options.has("w")) throw new Keep("it pings for ever");
  return lookup(options.operands, call, (ip) => `64 bytes from ${ip}`, {});
};
