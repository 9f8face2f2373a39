import { SLICE_MS } from "./timing.ts";

/** Items that wait to be dealt with, each once, a slice of time after another. */
export class Backlog<T> {
  readonly items = new Set<T>();
  private scheduled = false;

  constructor(private readonly handle: (item: T) => void) {}

  add(item: T): void {
    this.items.add(item);
    this.schedule();
  }

  private schedule(): void {
    if (!this.scheduled) setImmediate(() => this.work());
    this.scheduled = true;
  }

  private work(): void {
    const until = Date.now() + SLICE_MS;
    for (const item of this.items) {
      if (Date.now() > until) break;
      this.items.delete(item);
      this.handle(item);
    }
    this.scheduled = false;
    if (this.items.size > 0) this.schedule();
  }
}
