import { BlockList, isIP, SocketAddress } from "node:net";
import type { Address } from "../../needs/need.ts";
import { quoted } from "../../util/text.ts";

type Target = Pick<Address, "host" | "port">;

/** One line of the chart value `probes.allow`. */
interface Entry {
  port?: number;
  name?: string;
  /** With its leading dot. */
  suffix?: string;
  contains?: (ip: string) => boolean;
}

/** The last label starts with a letter, so that no spelling of an IP address passes for a name. */
const NAME = /^(\*\.)?((?:[a-z0-9_][-\w]*\.)*[a-z][-\w]*)\.?$/;

/** These reach the gate's own pod, its node or a cloud's metadata service, whatever name leads there. */
const LOCAL = ["127.0.0.0/8", "0.0.0.0/8", "169.254.0.0/16", "100.100.100.200", "::/127", "fe80::/10", "fd00:ec2::254"];
const LOCAL_RANGES = LOCAL.flatMap((text) => range(text) ?? []);

/** Decides what the gate may dial. It resolves nothing and dials nothing itself. */
export class AllowList {
  private readonly entries: readonly Entry[];

  /** Throws a SyntaxError that names the line that cannot be read. */
  constructor(lines: readonly string[] = []) {
    this.entries = lines.map(parseEntry);
  }

  /** False if no answer from DNS could make this address allowed. Its name is then never looked up. */
  mayAllow(target: Target): boolean {
    if (isIP(target.host)) return this.allows(target, target.host);
    return this.listsName(target) || this.onPort(target).some(({ contains }) => contains);
  }

  listsName(target: Target): boolean {
    const host = target.host.replace(/\.$/, "");
    return this.onPort(target).some(({ name, suffix }) => host === name || (suffix && host.endsWith(suffix)));
  }

  /** Whether `ip`, which the target's host resolved to, may be dialled. */
  allows(target: Target, ip: string): boolean {
    const plain = unmapped(ip);
    if (this.onPort(target).some(({ contains }) => contains?.(plain))) return true;
    return this.listsName(target) && !isLocal(ip);
  }

  private onPort({ port }: Target): Entry[] {
    return this.entries.filter((entry) => (entry.port ?? port) === port);
  }
}

/** The line of `probes.allow` that lets the gate probe this address. */
export function allowEntryFor({ host, port }: Target): string {
  const ip = host === "localhost" ? "127.0.0.1" : isIP(host) && unmapped(host);
  return ip ? `${ip}/${isIP(ip) === 4 ? 32 : 128}:${port}` : `${host.replace(/\.$/, "")}:${port}`;
}

function isLocal(ip: string): boolean {
  return LOCAL_RANGES.some((contains) => contains(unmapped(ip)));
}

/** Dialling `::ffff:7f00:1` reaches 127.0.0.1, so it is judged as that. */
function unmapped(ip: string): string {
  if (isIP(ip) !== 6) return ip;
  const { address } = new SocketAddress({ address: ip.replace(/%.*/, ""), family: "ipv6" });
  return address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** A CIDR, or one IP address. */
function range(text: string): Entry["contains"] {
  const [, network = "", bits] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const version = isIP(network);
  const [family, width] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (version === 0 || Number(bits) > width) return undefined;
  const list = new BlockList();
  list.addSubnet(network, Number(bits ?? width), family);
  // BlockList would find every IPv4 address in ::/0.
  return (ip) => isIP(ip) === version && list.check(ip, family);
}

function parseEntry(line: string): Entry {
  const text = line.trim().toLowerCase();
  // A bare IPv6 address ends in what looks like a port. It takes a port only after brackets or a prefix length.
  const [, typed = text, digits] = (isIP(text) ? null : /^(.*):(\d{1,5})$/.exec(text)) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  const contains = range(typed.replace(/^\[([^\]]*)\]/, "$1"));
  const [, wildcard, name] = (typed.length <= 255 && NAME.exec(typed)) || [];
  if ((!contains && !name) || port === 0 || (port ?? 0) > 65535) {
    const shown = quoted(text.replace(/.*@/s, "***@"));
    throw new SyntaxError(`${shown} is not HOST[:PORT], *.SUFFIX[:PORT] or CIDR[:PORT]`);
  }
  return contains ? { port, contains } : wildcard ? { port, suffix: `.${name}` } : { port, name };
}
