import { type Clock, SYSTEM_CLOCK } from "./clock.ts";
import { type Log, messageOf, SILENT } from "./log.ts";
import { backoff, SLICE_MS } from "./timing.ts";

export interface WorkQueueOptions<K> {
  /** For the log: "cannot WHAT". */
  what: string;
  reconcile: (key: K) => void | Promise<void>;
  /** The longest wait between retries of a key. */
  maxBackoffMs?: number;
  /** A key is dropped after this many failures in a row. By default it never is. */
  maxFailures?: number;
  /** Errors that are part of normal work, such as a conflict. They are retried without a log line. */
  expected?: (error: unknown) => boolean;
  log?: Log;
  clock?: Clock;
}

/**
 * As client-go's: a key waits at most once, has at most one worker, and runs again if it was added meanwhile. A key whose
 * reconcile throws is retried with backoff. The queue yields to the event loop, and so to admission, every 5 ms.
 */
export class WorkQueue<K = string> {
  private readonly waiting = new Set<K>();
  /** True for a key that was added while it ran. */
  private readonly running = new Map<K, boolean>();
  private readonly delayed = new Map<K, { at: number; cancel: () => void }>();
  private readonly failures = new Map<K, number>();
  private readonly clock: Clock;
  private scheduled = false;
  private stopped = false;

  constructor(private readonly options: WorkQueueOptions<K>) {
    this.clock = options.clock ?? SYSTEM_CLOCK;
  }

  add(key: K): void {
    if (this.stopped) return;
    if (this.running.has(key)) return void this.running.set(key, true);
    this.waiting.add(key);
    this.schedule();
  }

  /** Of several delays for one key, the earliest counts. */
  addAfter(key: K, ms: number): void {
    if (ms <= 0) return this.add(key);
    const at = this.clock.now() + ms;
    const earlier = this.delayed.get(key);
    if (this.stopped || at >= (earlier?.at ?? Infinity)) return;
    earlier?.cancel();
    const cancel = this.clock.after(ms, () => {
      this.delayed.delete(key);
      this.add(key);
    });
    this.delayed.set(key, { at, cancel });
  }

  /** Drops a key's delay and its count of failures. */
  forget(key: K): void {
    this.delayed.get(key)?.cancel();
    this.delayed.delete(key);
    this.failures.delete(key);
  }

  stop(): void {
    this.stopped = true;
    this.waiting.clear();
    for (const key of this.delayed.keys()) this.forget(key);
  }

  private schedule(): void {
    if (!this.scheduled) setImmediate(() => this.work());
    this.scheduled = true;
  }

  private work(): void {
    const until = performance.now() + SLICE_MS;
    for (const key of this.waiting) {
      this.waiting.delete(key);
      this.run(key);
      if (performance.now() > until) break;
    }
    this.scheduled = false;
    if (this.waiting.size > 0) this.schedule();
  }

  private run(key: K): void {
    this.running.set(key, false);
    try {
      const pending = this.options.reconcile(key);
      if (!pending) return this.succeeded(key);
      pending.then(
        () => this.succeeded(key),
        (error: unknown) => this.failed(key, error),
      );
    } catch (error) {
      this.failed(key, error);
    }
  }

  private succeeded(key: K): void {
    const again = this.running.get(key);
    this.running.delete(key);
    this.failures.delete(key);
    if (again) this.add(key);
  }

  private failed(key: K, error: unknown): void {
    const { what, expected, log = SILENT, maxBackoffMs = 5000, maxFailures = Infinity } = this.options;
    const failures = (this.failures.get(key) ?? 0) + 1;
    this.running.delete(key);
    this.failures.set(key, failures);
    if (!expected?.(error)) log.warn(`cannot ${what}`, { error: messageOf(error), failures });
    if (failures >= maxFailures) return this.forget(key);
    const asked = Math.min((error as { retryAfterSeconds?: number } | undefined)?.retryAfterSeconds ?? 0, 10) * 1000;
    this.addAfter(key, backoff(failures - 1, maxBackoffMs) + asked);
  }
}
