import { API_SERVICES, CRDS } from "../../api/resource.ts";
import type { Client } from "../../kube/client.ts";
import { Discovery } from "../../kube/discovery.ts";
import { Informer } from "../../kube/informer.ts";
import type { ServedTypes } from "../../kube/served-types.ts";
import { jitter, pause } from "../../util/timing.ts";
import type { Interest } from "./interest.ts";
import { COLD, type Reading, unreachable } from "../evaluation/reader.ts";

/** Discovery follows a CRD or APIService by a moment, so a change is followed by a few quick looks. */
const LOOKS_AFTER_CHANGE_MS = [20, 100, 300, 1000];
const HINTED_POLL_MS = 15_000;

/** Keeps discovery current, and wakes its readers when it changes. */
export class TypeWatch {
  readonly discovery: Discovery;
  private readonly subscribers = new Set<Interest>();
  private readonly stopped = new AbortController();
  private readonly hints: Informer<true>[] = [];
  private started = false;
  private changes = 0;

  constructor(
    private readonly client: Client,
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
    for (const resource of hinted ? [CRDS, API_SERVICES] : []) {
      const hint = new Informer<true>(this.client, { resource, metadataOnly: true }, { project: () => true });
      hint.onChange(() => void this.lookSoon());
      hint.start();
      this.hints.push(hint);
    }
    void this.poll();
  }

  stop(): void {
    this.stopped.abort();
    for (const watch of this.hints) watch.stop();
  }

  read(interest: Interest): Reading<ServedTypes> {
    this.start(false);
    this.subscribers.add(interest);
    interest.keep(() => this.subscribers.delete(interest));
    const { served, error } = this.discovery;
    return served ? { value: served } : { problem: error ? unreachable(error) : COLD };
  }

  private async poll(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      await this.discovery.refresh();
      const hinted = this.hints.length > 0 && !this.discovery.error && this.hints.every(({ error }) => !error);
      await pause(jitter(hinted ? HINTED_POLL_MS : this.client.timings.pollMs), this.stopped.signal);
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
