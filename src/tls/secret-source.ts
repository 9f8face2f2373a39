import type { KubeObject } from "../api/object.ts";
import { pathOf, SECRETS } from "../api/resource.ts";
import { type Client, ignoring } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import type { Log } from "../util/log.ts";
import { WorkQueue } from "../util/work-queue.ts";
import type { Source, TlsFiles } from "./certificates.ts";

export interface Secret extends KubeObject {
  type?: string;
  immutable?: boolean;
  data?: Record<string, string>;
}

export interface SecretLocation {
  client: Client;
  log: Log;
  namespace: string;
  secretName: string;
}

/** Runs after each read of the Secret, and gives the ms until it is due again. */
export type Upkeep = (secret: Secret | undefined, stopped: AbortSignal) => Promise<number>;

/** A watch carries changes at once. This is for one that has died unnoticed. */
const REREAD_MS = 60_000;

export function filesOf(secret: Secret | undefined): TlsFiles | undefined {
  const entries = Object.entries(secret?.data ?? {});
  return secret && Object.fromEntries(entries.map(([key, data]) => [key, Buffer.from(data, "base64").toString()]));
}

/** Follows one Secret through the API, which is a minute quicker than a mounted volume. */
export class SecretSource implements Source {
  readonly name: string;
  private readonly informer: Informer<true>;
  private readonly stopped = new AbortController();
  private queue?: WorkQueue;

  constructor(
    private readonly location: SecretLocation,
    private readonly upkeep?: Upkeep,
  ) {
    const { client, namespace, secretName } = location;
    this.name = `Secret ${namespace}/${secretName}`;
    // Watches on Secrets carry metadata only, so this one just says when to read.
    this.informer = new Informer(client, { resource: SECRETS, namespace, name: secretName }, { project: () => true });
  }

  start(offer: (files: TlsFiles | undefined) => void): void {
    const { client, log, namespace, secretName } = this.location;
    const reconcile = async (name: string): Promise<void> => {
      const secret = await client.get<Secret>(pathOf(SECRETS, namespace, name)).catch(ignoring(404));
      if (this.stopped.signal.aborted) return;
      offer(filesOf(secret));
      const dueMs = (await this.upkeep?.(secret, this.stopped.signal)) ?? Infinity;
      this.queue?.addAfter(name, Math.min(dueMs, REREAD_MS));
    };
    this.queue = new WorkQueue({ what: `keep up with ${this.name}`, reconcile, log });
    this.queue.add(secretName);
    this.informer.onChange(() => this.queue?.add(secretName));
    this.informer.start();
  }

  stop(): void {
    this.stopped.abort();
    this.informer.stop();
    this.queue?.stop();
  }
}
