import type { V1LeaseSpec } from "@kubernetes/client-node";
import { LEASES, pathOf } from "../api/resource.ts";
import { type Log, messageOf } from "../util/log.ts";
import { jitter, pause } from "../util/timing.ts";
import { type Client, hasCode } from "./client.ts";
import { getOne } from "./list.ts";

interface Stored {
  metadata: { name: string; resourceVersion?: string };
  spec?: Omit<V1LeaseSpec, "acquireTime" | "renewTime"> & { acquireTime?: string; renewTime?: string };
}

const DURATION_SECONDS = 10;
const RENEW_MS = 2000;
/** The leader stops acting this long after its last renewal began, so it has stopped before another replica takes over. */
const TRUSTED_MS = 8000;

/** Elects the one replica that writes states, Events and webhook entries. */
export class Lease {
  private renewedAt = -Infinity;
  /** Expiry is judged by our own clock, from when the record last changed: nodes' clocks may disagree. */
  private seen = { version: "", at: 0 };
  private readonly listeners: (() => void)[] = [];
  private readonly stopped = new AbortController();
  private running?: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly at: { namespace: string; name: string; identity: string },
    private readonly log: Log,
  ) {}

  get isLeader(): boolean {
    return performance.now() - this.renewedAt < TRUSTED_MS;
  }

  onAcquire(listener: () => void): void {
    this.listeners.push(listener);
  }

  start(): void {
    this.running = this.run();
  }

  /** Hands the Lease back, so that the next holder need not wait for it to expire. */
  async stop(): Promise<void> {
    this.stopped.abort();
    await this.running;
    if (!this.isLeader) return;
    this.renewedAt = -Infinity;
    const patch = { metadata: { resourceVersion: this.seen.version }, spec: { holderIdentity: null } };
    const path = pathOf(LEASES, this.at.namespace, this.at.name);
    await this.client.patch(path, patch, "merge", { timeoutMs: 2000 }).catch((error: unknown) => this.complain(error));
  }

  private async run(): Promise<void> {
    while (!this.stopped.signal.aborted) {
      await this.claim().catch((error: unknown) => this.complain(error));
      await pause(jitter(this.isLeader ? RENEW_MS : RENEW_MS / 2), this.stopped.signal);
    }
  }

  private async claim(): Promise<void> {
    const { namespace, name, identity } = this.at;
    const began = performance.now();
    const stored = await getOne<Stored>(this.client, { resource: LEASES, namespace, name }, AbortSignal.timeout(3000));
    const version = stored?.metadata.resourceVersion ?? "";
    if (version !== this.seen.version) this.seen = { version, at: performance.now() };
    const holder = stored?.spec?.holderIdentity;
    if (holder && holder !== identity && began - this.seen.at < DURATION_SECONDS * 1000) {
      this.renewedAt = -Infinity;
      return;
    }
    // The API server insists on six fractional digits.
    const now = new Date().toISOString().replace("Z", "000Z");
    const acquireTime = holder === identity ? stored?.spec?.acquireTime : now;
    const spec = { holderIdentity: identity, leaseDurationSeconds: DURATION_SECONDS, acquireTime, renewTime: now };
    const lease = { metadata: stored?.metadata ?? { name }, spec };
    const written = await (stored
      ? this.client.put<Stored>(pathOf(LEASES, namespace, name), lease, { timeoutMs: 3000 })
      : this.client.post<Stored>(pathOf(LEASES, namespace), lease, { timeoutMs: 3000 }));
    const acquired = !this.isLeader;
    this.renewedAt = began;
    this.seen = { version: written.metadata.resourceVersion ?? "", at: performance.now() };
    if (!acquired) return;
    this.log.info("holding the Lease", { identity });
    for (const listener of this.listeners) listener();
  }

  private complain(error: unknown): void {
    if (!hasCode(error, 409)) this.log.warn("cannot write the Lease", { error: messageOf(error) });
  }
}
