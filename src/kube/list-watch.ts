import { createInterface } from "node:readline";
import type { KubeObject } from "../api/object.ts";
import { pathOf } from "../api/resource.ts";
import { cached } from "../util/maps.ts";
import { backoff, eachInSlices, jitter, pause } from "../util/timing.ts";
import { ApiError, type Client, hasCode } from "./client.ts";
import { accept, getOne, listEach, received, type Scope, selectors } from "./list.ts";

/** Between full lists while all is well. */
const RESYNC_MS = 30 * 60_000;
const GRACE_MS = 3000;
/**
 * For one page with a field selector, an API server may have to read every pod in the cluster from etcd. A list that
 * may be slow in that way gets the API server's own time limit. Others get the client's, which finds a dead connection sooner.
 */
const SCAN_TIMEOUT_MS = 60_000;
const SLOW_LIST_MS = 3000;

/**
 * The half of an `Informer` that keeps its store equal to the server. The library's informer gives up on errors and
 * hangs on silent connections; this one lists again after any failure, so it misses no deletion, and says when it is
 * out of contact.
 */
export abstract class ListWatch {
  /** A first list has completed. */
  synced = false;
  /** Why contact is lost, until a list succeeds again. */
  error?: unknown;
  /** When the server last showed that the store was current, in epoch ms. */
  contactAt = Date.now();
  private readonly stopped = new AbortController();
  private round = new AbortController();
  private lastListMs = Infinity;
  private readonly healthListeners: (() => void)[] = [];

  constructor(
    private readonly client: Client,
    readonly scope: Scope,
  ) {}

  start(): void {
    void this.run();
  }

  stop(): void {
    this.stopped.abort();
    this.round.abort();
  }

  /** Starts over now, cutting short a watch or a backoff. */
  relist(): void {
    this.round.abort();
  }

  /** After the first list, and whenever contact is lost or regained. */
  onHealth(listener: () => void): void {
    this.healthListeners.push(listener);
  }

  /** `added` is set when the watch shows the object entering the scope. */
  protected abstract put(object: KubeObject, added?: boolean): void;
  protected abstract remove(namespace?: string, name?: string): void;
  protected abstract names(): Iterable<{ namespace: string; name: string }>;

  private async run(): Promise<void> {
    let failures = 0;
    let wasDown = false;
    while (!this.stopped.signal.aborted) {
      const { signal } = (this.round = new AbortController());
      const began = Date.now();
      try {
        const version = await this.list(signal, this.lastListMs > SLOW_LIST_MS || failures >= 3);
        signal.throwIfAborted();
        this.lastListMs = Date.now() - began;
        wasDown = false;
        this.report(undefined);
        if (!version || !(await this.watchUntilResync(version, signal)))
          await pause(jitter(this.client.timings.pollMs), signal);
        failures = 0;
      } catch (error) {
        if (signal.aborted) continue;
        // An API server that is starting forbids everything until it has read its roles.
        if (!wasDown || !hasCode(error, 403)) this.report(error);
        wasDown = !(error instanceof ApiError);
        failures = Date.now() - began > 15_000 ? 1 : failures + 1;
        const asked = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
        await pause(Math.min(asked, 10_000) + backoff(failures, 5000), signal);
      }
    }
  }

  private report(error: unknown): void {
    const changed = error !== undefined || this.error !== undefined || !this.synced;
    this.error = error;
    if (error === undefined) [this.synced, this.contactAt] = [true, Date.now()];
    if (changed) for (const listener of this.healthListeners) listener();
  }

  private async list(signal: AbortSignal, maybeSlow: boolean): Promise<string | undefined> {
    // These are the store's own strings. A key for each of 150,000 pods would take five times the memory.
    const unlisted = new Map<string, Set<string>>();
    await eachInSlices(this.names(), ({ namespace, name }) => cached(unlisted, namespace, () => new Set()).add(name));
    const put = (object: KubeObject): void => {
      const { namespace = "", name = "" } = object.metadata ?? {};
      unlisted.get(namespace)?.delete(name);
      this.put(object);
    };
    const { resource, namespace, name, fieldSelector } = this.scope;
    const timeoutMs = maybeSlow && fieldSelector && !namespace ? SCAN_TIMEOUT_MS : undefined;
    let version: string | undefined;
    try {
      version = await listEach(this.client, this.scope, put, signal, timeoutMs);
    } catch (error) {
      if (!hasCode(error, 403, 405) || name === undefined || (resource.namespaced && !namespace)) throw error;
      // A Role may grant `get` alone.
      const object = await getOne(this.client, { ...this.scope, name }, signal);
      if (object) put(object);
    }
    const gone = [...unlisted].flatMap(([namespace, names]) => [...names].map((each) => [namespace, each]));
    await eachInSlices(gone, ([namespace, each]) => this.remove(namespace, each));
    return version;
  }

  /** False if watching is not allowed. */
  private async watchUntilResync(version: string, signal: AbortSignal): Promise<boolean> {
    const resyncAt = Date.now() + jitter(RESYNC_MS);
    try {
      while (Date.now() < resyncAt) {
        const opened = Date.now();
        version = await this.watch(version, signal);
        // Something that ends each watch at once must not make this spin.
        if (Date.now() - opened < 500) await pause(jitter(500), signal);
      }
      return true;
    } catch (error) {
      if (hasCode(error, 403, 405)) return false;
      throw error;
    }
  }

  private async watch(resourceVersion: string, signal: AbortSignal): Promise<string> {
    const { resource, namespace } = this.scope;
    // Bookmarks are no heartbeat. Only the server ending the watch on time shows that the connection lives.
    const seconds = Math.ceil(jitter(this.client.timings.watchSeconds));
    const query = {
      ...selectors(this.scope),
      resourceVersion,
      watch: "true",
      allowWatchBookmarks: "true",
      timeoutSeconds: String(seconds),
    };
    const options = { query, headers: accept(this.scope), timeoutMs: seconds * 1000 + GRACE_MS, signal };
    const response = await this.client.open(pathOf(resource, namespace), options);
    try {
      for await (const line of createInterface({ input: response, crlfDelay: Infinity })) {
        signal.throwIfAborted();
        const { type, object } = JSON.parse(line) as {
          type: string;
          object: KubeObject & { code?: number; message?: string };
        };
        if (type === "ERROR") throw new ApiError(object.code ?? 500, object.message ?? "the watch failed");
        resourceVersion = object.metadata?.resourceVersion ?? resourceVersion;
        this.contactAt = Date.now();
        if (type === "DELETED") this.remove(object.metadata?.namespace, object.metadata?.name);
        else if (type !== "BOOKMARK") this.put(received(resource, object), type === "ADDED");
      }
    } finally {
      if (!response.complete) response.destroy();
    }
    this.contactAt = Date.now();
    return resourceVersion;
  }
}
