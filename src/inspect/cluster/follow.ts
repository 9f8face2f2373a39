import { EVENTS, sameType } from "../../api/resource.ts";
import { hasCode } from "../../kube/client.ts";
import type { WatchCache } from "../../kube/watch-cache.ts";
import { pause } from "../../util/timing.ts";

/** Changes within this long of each other are looked at together. */
const GATHER_MS = 25;
/** A timeout passes with no change to any object. */
const REFRESH_MS = 10_000;
const HEARTBEAT_MS = 1000;
const SILENCE_MS = 4000;
const SILENT = new Error("the API server does not answer");

export interface Following<T> {
  /** Reads the cluster through the cache. */
  look(): Promise<T>;
  onResult(result: T): void;
  /** The last result is out of date. The next `onResult` ends that. */
  onLost(error: unknown): void;
  signal: AbortSignal;
}

/** Runs `look` after every change to anything that it read, until `signal` aborts. Rejects only if the first look fails. */
export async function follow<T>(cache: WatchCache, following: Following<T>): Promise<void> {
  const { look, onResult, onLost, signal } = following;
  let changed = new AbortController();
  let silence: unknown;
  const wake = (): void => changed.abort();
  signal.addEventListener("abort", wake);
  // The page reads a namespace's Events for the workload that is open. They do not bear on the graph.
  cache.onChange = (scope) => (scope && sameType(scope.resource, EVENTS) && !scope.fieldSelector) || wake();

  /** A watch on a dead connection is silent for half a minute, so a small request finds that out sooner. */
  async function heartbeat(): Promise<void> {
    while (!signal.aborted) {
      await pause(HEARTBEAT_MS, signal);
      const was = silence;
      silence = await cache.client.get("/version", { signal: AbortSignal.timeout(SILENCE_MS) }).then(
        () => undefined,
        (error: Error) => (hasCode(error, 403) ? undefined : error.name === "AbortError" ? SILENT : error),
      );
      if (was && !silence) cache.relist();
      // Report it from here: a look that is under way may hang on the same dead connection.
      if (silence) onLost(silence);
      else if (was) wake();
    }
  }

  try {
    onResult(await look());
    void heartbeat();
    let restUntil = 0;
    while (!signal.aborted) {
      await pause(REFRESH_MS, changed.signal);
      // In a cluster that changes all the time, looking without a pause would leave no time to serve the page.
      await pause(Math.max(GATHER_MS, restUntil - Date.now()), signal);
      if (signal.aborted) return;
      changed = new AbortController();
      if (silence) continue;
      const began = Date.now();
      try {
        const result = await look();
        if (!silence) onResult(result);
      } catch (error) {
        onLost(error);
      }
      restUntil = Date.now() + (Date.now() - began) / 4;
      cache.sweep();
    }
  } finally {
    cache.sweep(0);
  }
}
