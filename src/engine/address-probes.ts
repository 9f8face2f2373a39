import { isDeepStrictEqual } from "node:util";
import { hostPort } from "../needs/address.ts";
import type { Address } from "../needs/need.ts";
import { before } from "../util/timing.ts";
import type { Interest } from "./caches.ts";
import type { Outcome } from "./reader.ts";

/** With a tick of 250 ms, an address that someone waits for is probed at least once a second. */
const TICK_MS = 250;
const WAITED_MS = 750;
const IDLE_MS = 10_000;
/** A live look takes a result of this age as it is. */
const FRESH_MS = 2000;
/** How long after a probe began a request may still wait for it. Without this, `reject` would refuse every first apply. */
const GRACE_MS = 500;

export const UNANSWERED: Outcome = {
  state: "unknown",
  reason: "its first probe has not answered yet",
  obstacle: "cold",
};

interface Probe {
  address: Address;
  outcome: Outcome;
  subscribers: Set<Pick<Interest, "wake" | "isWaiting">>;
  startedAt: number;
  /** How long the last probe took. */
  tookMs: number;
  running?: Promise<Outcome>;
}

export function addressKey(address: Address): string {
  return address.kind === "tcp"
    ? hostPort(address)
    : `${address.tls ? "https" : "http"}://${hostPort(address)}${address.path}`;
}

/** Probes each address on a timer, one probe at a time, however many needs name it. */
export class AddressProbes {
  private readonly probes = new Map<string, Probe>();
  private ticker?: NodeJS.Timeout;
  private stopped = false;

  constructor(private readonly dial: (address: Address) => Promise<Outcome>) {}

  get size(): number {
    return this.probes.size;
  }

  has(address: Address): boolean {
    return this.probes.has(addressKey(address));
  }

  /** The last result. The address is probed until the interest is released. */
  read(address: Address, { wake, isWaiting, keep }: Omit<Interest, "tenant">): Outcome {
    const probe = this.probeOf(address);
    const subscriber = { wake, isWaiting };
    probe.subscribers.add(subscriber);
    keep(() => probe.subscribers.delete(subscriber));
    return probe.outcome;
  }

  /** For an admission or a release. It renews an old result, but never waits for an address that was slow last time. */
  async recent(address: Address): Promise<Outcome> {
    const probe = this.probeOf(address);
    if (Date.now() - probe.startedAt >= (probe.outcome.state === "ready" ? FRESH_MS : WAITED_MS)) void this.run(probe);
    const until = probe.startedAt + GRACE_MS;
    if (probe.running && probe.tookMs < GRACE_MS && until > Date.now()) await before(until, probe.running);
    return probe.outcome;
  }

  stop(): void {
    this.stopped = true;
    clearInterval(this.ticker);
    this.probes.clear();
  }

  private probeOf(address: Address): Probe {
    const key = addressKey(address);
    const known = this.probes.get(key);
    if (known) return known;
    const probe: Probe = { address, outcome: UNANSWERED, subscribers: new Set(), startedAt: 0, tookMs: 0 };
    if (this.stopped) return probe;
    this.probes.set(key, probe);
    this.ticker ??= setInterval(() => this.tick(), TICK_MS).unref();
    void this.run(probe);
    return probe;
  }

  private tick(): void {
    for (const [key, probe] of this.probes) {
      const age = Date.now() - probe.startedAt;
      if (probe.running || age < WAITED_MS) continue;
      if (probe.subscribers.size === 0) {
        if (age >= FRESH_MS) this.probes.delete(key);
      } else if (age >= IDLE_MS || isWaitedFor(probe)) void this.run(probe);
    }
  }

  private run(probe: Probe): Promise<Outcome> {
    if (probe.running) return probe.running;
    probe.startedAt = Date.now();
    return (probe.running = this.dial(probe.address).then((outcome) => {
      probe.running = undefined;
      probe.tookMs = Date.now() - probe.startedAt;
      if (isDeepStrictEqual(outcome, probe.outcome)) return outcome;
      probe.outcome = outcome;
      for (const { wake } of [...probe.subscribers]) wake();
      return outcome;
    }));
  }
}

function isWaitedFor({ subscribers }: Probe): boolean {
  for (const { isWaiting } of subscribers) if (isWaiting?.()) return true;
  return false;
}
