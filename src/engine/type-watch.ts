import { API_SERVICES, CRDS } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import { Discovery } from "../kube/discovery.ts";
import { ListWatch, type Timings } from "../kube/list-watch.ts";
import type { ServedTypes } from "../kube/served-types.ts";
import { jitter, pause } from "../util/timing.ts";
import { COLD, type Reading, unreachable } from "./reader.ts";

/** Discovery follows a CRD or APIService by a moment, so a change is followed by a few quick looks. */
const LOOKS_AFTER_CHANGE_MS = [20, 100, 300, 1000];
const HINTED_POLL_MS = 15_000;

/** Keeps discovery current, and wakes its readers when it changes. */
export class TypeWatch {
  readonly discovery: Discovery;
  private readonly subscribers = new Set<{ wake: () => void }>();
  private readonly stopped = new AbortController();
  private hints: ListWatch[] = [];
  private started = false;
  private changes = 0;

  constructor(
    private readonly client: Client,
    private readonly timings: Timings,
    onChange: () => void,
  ) {
    this.discovery = new Discovery(client);
    this.discovery.onChange = () => {
      for (const { wake } of this.subscribers) wake();
      onChange();
    };
  }

  /** With `hinted`, watches on CRDs and APIServices say when to look, and polling slows down. */
  start(hinted: boolean): void {
    if (this.started) return;
    this.started = true;
    const changed = (): void => void this.lookSoon();
    const sink = { put: changed, remove: changed, names: () => [] };
    if (hinted)
      this.hints = [CRDS, API_SERVICES].map(
        (resource) => new ListWatch(this.client, { resource, metadataOnly: true }, sink, this.timings),
      );
    for (const watch of this.hints) watch.start();
    void this.poll();
  }

  stop(): void {
    this.stopped.abort();
    for (const watch of this.hints) watch.stop();
  }

  read(wake: () => void, keep: (release: () => void) => void): Reading<ServedTypes> {
    this.start(false);
    const subscriber = { wake };
    this.subscribers.add(subscriber);
    keep(() => this.subscribers.delete(subscriber));
    const { served, error } = this.discovery;
    return served ? { value: served } : { problem: error ? unreachable(error) : COLD };
  }

  private async poll(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      await this.discovery.refresh();
      const hinted = this.hints.length > 0 && !this.discovery.error && this.hints.every(({ error }) => !error);
      await pause(jitter(hinted ? HINTED_POLL_MS : this.timings.pollMs), this.stopped.signal);
    }
  }

  private async lookSoon(): Promise<void> {
    if (this.changes++ > 0) return;
    for (let step = 0; step < LOOKS_AFTER_CHANGE_MS.length && !this.stopped.signal.aborted; step++) {
      await pause(LOOKS_AFTER_CHANGE_MS[step] ?? 0, this.stopped.signal);
      // A further change starts the series again.
      if (this.changes > 1) [this.changes, step] = [1, 0];
      await this.discovery.refresh();
    }
    const again = this.changes > 1;
    this.changes = 0;
    if (again) void this.lookSoon();
  }
}
