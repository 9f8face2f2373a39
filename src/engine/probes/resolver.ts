import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import PQueue from "p-queue";
import type { Address } from "../../needs/need.ts";
import { allowEntryFor, type AllowList } from "./allow-list.ts";
import { before } from "../../util/timing.ts";
import type { Outcome, Reading } from "../evaluation/reader.ts";

/** A host's IP addresses. Rejects with the error codes of `dns.lookup`. */
type Lookup = (host: string) => Promise<readonly string[]>;

/** `any` is for someone who dials from their own machine, on their own behalf. */
export type Allowed = AllowList | "any";

const systemLookup: Lookup = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

const MAX_PENDING = 200;
const NO_DNS: Outcome = { state: "unknown", reason: "DNS does not answer" };

/** The refusal, if the allow-list rules this address out whatever it resolves to. */
export function denial(allowed: Allowed, address: Address): Outcome | undefined {
  if (allowed === "any" || allowed.mayAllow(address)) return undefined;
  return {
    state: "unknown",
    reason: `the gate may not probe this address; ${howToAllow(address)}`,
    obstacle: "denied",
  };
}

export function howToAllow(address: Address): string {
  const line = `add "${allowEntryFor(address)}" to the chart value probes.allow`;
  // The gate looks a short name up in its own namespace, so allowing it would not help.
  const [, service, namespace] = /^(?!localhost$)([a-z][-\w]*)(?:\.([-\w]+)\.svc(?:\.|$)|$)/.exec(address.host) ?? [];
  return service ? `write service/${service}${namespace ? ` -n ${namespace}` : ""} for a Service, or ${line}` : line;
}

/** Turns an address into the IP addresses that may be dialled for it. No outcome names an IP address that it found. */
export class Resolver {
  /** A system lookup cannot be cancelled, so one that hangs is joined and never repeated. */
  private readonly pending = new Map<string, Promise<readonly string[] | Outcome>>();
  /** Node runs two lookups at a time. Names that no administrator listed get one, so they cannot starve the others. */
  private readonly unlisted = new PQueue({ concurrency: 1 });

  constructor(
    readonly allowed: Allowed,
    private readonly lookup: Lookup = systemLookup,
  ) {}

  async resolve(address: Address, deadline: number): Promise<Reading<readonly string[]>> {
    const { allowed } = this;
    const denied = denial(allowed, address);
    if (denied) return { problem: denied };
    if (isIP(address.host)) return { value: [address.host] };

    const listed = allowed === "any" || allowed.listsName(address);
    const found = (await before(deadline, this.shared(address.host, listed))) ?? NO_DNS;
    const ips = "state" in found ? [] : found.filter((ip) => allowed === "any" || allowed.allows(address, ip));
    if (ips.length > 0) return { value: ips };
    if (listed && "state" in found) return { problem: found };
    // An unlisted name gets one answer whether or not it exists, or a tenant could map the gate's DNS.
    const reason = listed
      ? "the host name resolves to a loopback, link-local or unspecified address; add its CIDR to the chart value probes.allow"
      : `the host name does not resolve to an address that the gate may probe; ${howToAllow(address)}`;
    return { problem: { state: "unknown", reason, obstacle: "unlisted" } };
  }

  private async shared(host: string, listed: boolean): Promise<readonly string[] | Outcome> {
    const key = `${listed} ${host}`;
    const known = this.pending.get(key);
    if (known) return known;
    if ((listed ? this.pending.size - this.unlisted.size : this.unlisted.size) >= MAX_PENDING) return NO_DNS;
    const run = () => this.lookup(host);
    const answer = (listed ? run() : this.unlisted.add(run, { throwOnTimeout: true }))
      .catch(({ code }: NodeJS.ErrnoException): Outcome => {
        return code === "ENOTFOUND" ? { state: "missing", reason: "the host name does not resolve" } : NO_DNS;
      })
      .finally(() => this.pending.delete(key));
    this.pending.set(key, answer);
    return answer;
  }
}
