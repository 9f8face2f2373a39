import { nameOf } from "../api/resource.ts";
import type { ListWatch } from "../kube/list-watch.ts";
import { type Log, messageOf } from "../util/log.ts";
import { addTo } from "../util/maps.ts";

/** A failing Informer tries again every few seconds. */
const QUIET_MS = 30_000;

/** The Informers that the gate cannot work without, by what they watch. Their number is fixed. */
export class InformerHealth {
  readonly watches = new Map<string, ListWatch[]>();
  onError: (informer: string) => void = () => {};

  constructor(private readonly log: Log) {}

  /** Logs when one loses contact and when it recovers. The replica stays ready meanwhile. */
  add(watch: ListWatch): void {
    const name = nameOf(watch.scope.resource);
    addTo(this.watches, name, watch);
    let loggedAt: number | undefined;
    watch.onHealth(() => {
      if (watch.error === undefined) {
        if (loggedAt !== undefined) this.log.info("listed again", { informer: name });
        loggedAt = undefined;
        return;
      }
      this.onError(name);
      if (Date.now() - (loggedAt ?? 0) < QUIET_MS) return;
      loggedAt = Date.now();
      this.log.warn("cannot list or watch", { informer: name, error: messageOf(watch.error) });
    });
  }
}
