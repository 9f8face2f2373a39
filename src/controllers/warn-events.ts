import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import type { Deps } from "../informers/deps.ts";
import { titleOf, type WorkloadRef } from "../core/workloads/workload.ts";
import { messageOf } from "../util/log.ts";
import { recordEvent } from "../holds/events.ts";

/** Long enough for a new workload to reach the cache. `kubectl describe` finds its Events by a uid that a review may lack. */
const SETTLE_MS = 1000;
const PER_SECOND = 10;
/** One namespace cannot take the whole queue. */
const MAX_WAITING = { all: 1000, namespace: 100 };
const REPEAT_MS = 60_000;

/** Leaves an Event on what `warn` let through, after the review is answered. Past its limits, only the log has it. */
export class WarnEvents {
  private readonly queue = new PQueue({ concurrency: 2, interval: 1000, intervalCap: PER_SECOND });
  private readonly recent = new LRUCache<string, true>({ max: MAX_WAITING.all, ttl: REPEAT_MS });
  /** The namespace of each Event that has yet to be written. */
  private readonly waiting: string[] = [];
  private stopped = false;

  constructor(
    private readonly deps: Pick<Deps, "client" | "clock" | "log"> & { workloads: Pick<Deps["workloads"], "get"> },
  ) {}

  add(subject: WorkloadRef, unmet: readonly string[]): void {
    const { namespace } = subject;
    const message = `Mode warn let ${titleOf(subject)} through without ${unmet.join("; ")}`.slice(0, 4096);
    const key = `${namespace} ${message}`;
    if (this.waiting.length >= MAX_WAITING.all || this.recent.has(key)) return;
    if (this.waiting.filter((each) => each === namespace).length >= MAX_WAITING.namespace) return;
    this.recent.set(key, true);
    this.waiting.push(namespace);
    this.deps.clock.after(SETTLE_MS, () => void this.queue.add(() => this.write(subject, message)));
  }

  stop(): void {
    this.stopped = true;
    this.queue.clear();
  }

  private async write(subject: WorkloadRef, message: string): Promise<void> {
    const { client, workloads, log } = this.deps;
    const { namespace } = subject;
    const uid = subject.uid || (workloads.get(namespace, subject)?.uid ?? "");
    const event = { type: "Warning", reason: "NeedsWarned", message, repeats: true } as const;
    try {
      if (!this.stopped) await recordEvent(client, { ...subject, uid }, event);
    } catch (error) {
      log.warn("cannot record a warning as an Event", { namespace, error: messageOf(error) });
    } finally {
      this.waiting.splice(this.waiting.indexOf(namespace), 1);
    }
  }
}
