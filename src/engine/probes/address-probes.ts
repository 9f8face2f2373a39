import { isDeepStrictEqual } from "node:util";
import { hostPort } from "../../needs/address.ts";
import type { Address } from "../../needs/need.ts";
import { type Clock, SYSTEM_CLOCK } from "../../util/clock.ts";
import type { Interest } from "../caches/interest.ts";
import type { Outcome } from "../evaluation/reader.ts";

/** With a tick of 250 ms, an address that someone waits for is probed at least once a second. */
const TICK_MS = 250;
const WAITED_MS = 750;
const IDLE_MS = 10_000;
/** A failure that is older than this is no ground for a final refusal. */
const FRESH_MS = 2000;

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
  answeredAt: number;
  /** When a request last found it unmet. Its sender is likely to try again, and so counts as waiting. */
  refusedAt: number;
  running?: boolean;
  /** A request found `outcome` too old, and the probe that it started has yet to answer. */
  outdated?: boolean;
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

  constructor(
    private readonly dial: (address: Address) => Promise<Outcome>,
    private readonly clock: Clock = SYSTEM_CLOCK,
  ) {}

  get size(): number {
    return this.probes.size;
  }

  has(address: Address): boolean {
    return this.probes.has(addressKey(address));
  }

  /** The last result. The address is probed until the interest is released. */
  read(address: Address, interest: Omit<Interest, "tenant">): Outcome {
    const probe = this.probeOf(address);
    probe.subscribers.add(interest);
    interest.keep(() => probe.subscribers.delete(interest));
    return probe.outcome;
  }

  /** For an admission or a release, which never waits for a probe. An old result is renewed, and an old failure is cold. */
  recent(address: Address): Outcome {
    const probe = this.probeOf(address);
    const [now, ready] = [this.clock.now(), probe.outcome.state === "ready"];
    if (now - probe.startedAt >= (ready ? FRESH_MS : WAITED_MS)) this.run(probe);
    if (ready) return probe.outcome;
    const idle = !isRetried(probe, now) && !isWaitedFor(probe);
    probe.outdated ||= idle && now - probe.answeredAt >= FRESH_MS && !probe.outcome.obstacle;
    probe.refusedAt = now;
    return probe.outdated ? { ...probe.outcome, obstacle: "cold" } : probe.outcome;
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
    const times = { startedAt: 0, answeredAt: 0, refusedAt: 0 };
    const probe: Probe = { address, outcome: UNANSWERED, subscribers: new Set(), ...times };
    if (this.stopped) return probe;
    this.probes.set(key, probe);
    this.ticker ??= setInterval(() => this.tick(), TICK_MS).unref();
    this.run(probe);
    return probe;
  }

  private tick(): void {
    const now = this.clock.now();
    for (const [key, probe] of this.probes) {
      const age = now - probe.startedAt;
      if (probe.running || age < WAITED_MS) continue;
      if (probe.subscribers.size === 0) {
        if (age >= FRESH_MS) this.probes.delete(key);
      } else if (age >= IDLE_MS || isRetried(probe, now) || isWaitedFor(probe)) this.run(probe);
    }
  }

  private run(probe: Probe): void {
    if (probe.running) return;
    Object.assign(probe, { running: true, startedAt: this.clock.now() });
    void this.dial(probe.address).then((outcome) => {
      Object.assign(probe, { running: false, outdated: false, answeredAt: this.clock.now() });
      if (isDeepStrictEqual(outcome, probe.outcome)) return;
      probe.outcome = outcome;
      for (const { wake } of [...probe.subscribers]) wake();
    });
  }
}

function isRetried({ outcome, refusedAt }: Probe, now: number): boolean {
  return outcome.state !== "ready" && now - refusedAt < IDLE_MS;
}

function isWaitedFor({ subscribers }: Probe): boolean {
  for (const { isWaiting } of subscribers) if (isWaiting?.()) return true;
  return false;
}
