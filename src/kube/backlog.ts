import { setImmediate as nextTurn } from "node:timers/promises";

/** Work gives way to admissions after this long. Several kinds of it can share one turn of the event loop. */
const SLICE_MS = 5;

/** A loop that lets other work in between slices of time. */
export async function eachInSlices<T>(items: Iterable<T>, handle: (item: T) => void): Promise<void> {
  let until = Date.now() + SLICE_MS;
  for (const item of items) {
    handle(item);
    if (Date.now() <= until) continue;
    await nextTurn();
    until = Date.now() + SLICE_MS;
  }
}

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
