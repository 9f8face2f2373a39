import { pause } from "../util/timing.ts";

const BURST = 4;
const SPACING_MS = 200;

/**
 * Shares one read among many callers. Each gets a read that began after it asked, so it sees whatever was written
 * before. After a short burst, reads start at most five times a second.
 */
export class Coalescer<T> {
  private next?: Promise<T>;
  private running: Promise<unknown> = Promise.resolve();
  private allowedAt = 0;

  constructor(private readonly read: () => Promise<T>) {}

  /** A read asked for now would have to wait its turn. */
  get busy(): boolean {
    return this.allowedAt + SPACING_MS > Date.now();
  }

  run(): Promise<T> {
    return (this.next ??= this.begin());
  }

  private async begin(): Promise<T> {
    await this.running;
    this.allowedAt = Math.max(this.allowedAt, Date.now() - BURST * SPACING_MS) + SPACING_MS;
    if (this.allowedAt > Date.now()) await pause(this.allowedAt - Date.now());
    this.next = undefined;
    const result = this.read();
    this.running = result.catch(() => {});
    return result;
  }
}
