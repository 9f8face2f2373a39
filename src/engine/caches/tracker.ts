import { isDeepStrictEqual } from "node:util";
import type { Finding } from "../../core/binding/finding.ts";
import type { Clock } from "../../util/clock.ts";
import type { Interest, Tenant } from "./interest.ts";

/** The remembered finding for one need. It is worked out again only after something that it read has changed. */
export class Tracker {
  usedAt: number;
  closed = false;
  readonly listeners = new Set<() => void>();
  private finding?: Finding;
  /** What the listeners last heard of. */
  private told?: Finding;
  private wakes = 0;
  /** The listeners that only report the finding. */
  private readonly passive = new Set<() => void>();
  private releases: (() => void)[] = [];

  constructor(
    private readonly clock: Clock,
    readonly tenant: Tenant,
    private readonly evaluate: (interest: Interest) => Finding,
    /** Must lead to a call of `tell`, later: an outage wakes every tracker in the same instant. */
    private readonly enqueue: (tracker: Tracker) => void = () => {},
  ) {
    this.usedAt = clock.now();
  }

  get capped(): boolean {
    return this.finding?.obstacle === "capped";
  }

  current(): Finding {
    if (this.finding) return this.finding;
    // The old cleanups run last, so that a cache or probe that is still needed never looks idle.
    const old = this.releases;
    this.releases = [];
    const { wakes } = this;
    const finding = this.evaluate({
      tenant: this.tenant,
      wake: this.wake,
      isWaiting: () => this.listeners.size > this.passive.size,
      keep: (release) => this.releases.push(release),
    });
    for (const release of old) release();
    // A cache that it read may have been dropped meanwhile, to make room for the next.
    if (wakes === this.wakes) this.finding = finding;
    return finding;
  }

  listen(listener: () => void, passive = false): () => void {
    const entry = (): void => listener();
    const finding = this.current();
    // If a change is on its way to earlier listeners, this one must not miss a change back.
    this.told = this.listeners.size === 0 || this.told === finding ? finding : undefined;
    this.listeners.add(entry);
    if (passive) this.passive.add(entry);
    return () => {
      this.listeners.delete(entry);
      this.passive.delete(entry);
      this.usedAt = this.clock.now();
    };
  }

  readonly wake = (): void => {
    // Someone may have acted on a finding that the listeners never heard of.
    if (this.finding && this.finding !== this.told) this.told = undefined;
    this.finding = undefined;
    this.wakes++;
    if (this.listeners.size > 0) this.enqueue(this);
  };

  close(): void {
    this.closed = true;
    for (const release of this.releases.splice(0)) release();
    this.finding = undefined;
  }

  /** Calls the listeners if the finding has changed. */
  tell(): void {
    if (this.listeners.size === 0) return;
    const [was, now] = [this.told, this.current()];
    this.told = now;
    if (!isDeepStrictEqual(was, now)) for (const listener of [...this.listeners]) listener();
  }
}
