import { hasCode } from "../kube/client.ts";
import { type Log, messageOf } from "../kube/log.ts";
import { backoff } from "../kube/timing.ts";

const EVERY_MS = 10_000;
const GATHER_MS = 10;

/** Work that the Lease holder does on request, and now and then unasked. Runs never overlap, and failures are retried. */
export class Duty {
  private timer?: NodeJS.Timeout;
  private dueAt = Infinity;
  private running = false;
  private stopped = true;
  private failures = 0;

  constructor(
    private readonly what: string,
    private readonly lease: { readonly held: boolean; onAcquire(listener: () => void): void },
    private readonly log: Log,
    private readonly work: () => Promise<void>,
  ) {}

  start(): void {
    this.stopped = false;
    this.lease.onAcquire(() => this.request());
    this.request();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
  }

  request(inMs = GATHER_MS): void {
    if (this.stopped || Date.now() + inMs >= this.dueAt) return;
    this.dueAt = Date.now() + inMs;
    if (!this.running) this.arm();
  }

  private arm(): void {
    clearTimeout(this.timer);
    if (!this.stopped) this.timer = setTimeout(() => void this.run(), this.dueAt - Date.now());
  }

  private async run(): Promise<void> {
    this.running = true;
    this.dueAt = Date.now() + EVERY_MS;
    try {
      if (this.lease.held) await this.work();
      this.failures = 0;
    } catch (error) {
      if (!hasCode(error, 409)) this.log.warn(`cannot write ${this.what}`, { error: messageOf(error) });
      this.dueAt = Date.now() + backoff(this.failures++, 5000);
    }
    this.running = false;
    this.arm();
  }
}
