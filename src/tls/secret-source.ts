import type { KubeObject } from "../api/object.ts";
import { pathOf, SECRETS } from "../api/resource.ts";
import { type Client, ignoring } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import { type Log, messageOf } from "../util/log.ts";
import { backoff, pause } from "../util/timing.ts";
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

/** Runs after each read of the Secret, which is read again when it resolves. `changed` ends any wait. */
export type Upkeep = (secret: Secret | undefined, changed: AbortSignal) => Promise<void>;

/** A watch carries changes at once. This is for one that has died unnoticed. */
export const REREAD_MS = 60_000;

export function filesOf(secret: Secret | undefined): TlsFiles | undefined {
  const entries = Object.entries(secret?.data ?? {});
  return secret && Object.fromEntries(entries.map(([key, data]) => [key, Buffer.from(data, "base64").toString()]));
}

/** Follows one Secret through the API, which is a minute quicker than a mounted volume. */
export class SecretSource implements Source {
  readonly name: string;
  private readonly informer: Informer<true>;
  private round = new AbortController();
  private stopped = false;

  constructor(
    private readonly location: SecretLocation,
    private readonly upkeep: Upkeep = (_secret, changed) => pause(REREAD_MS, changed),
  ) {
    const { client, namespace, secretName } = location;
    this.name = `Secret ${namespace}/${secretName}`;
    // Watches on Secrets carry metadata only, so this one just says when to read.
    this.informer = new Informer(client, { resource: SECRETS, namespace, name: secretName }, { project: () => true });
    this.informer.onChange(() => this.round.abort());
  }

  start(offer: (files: TlsFiles | undefined) => void): void {
    this.informer.start();
    void this.run(offer);
  }

  stop(): void {
    this.stopped = true;
    this.informer.stop();
    this.round.abort();
  }

  private async run(offer: (files: TlsFiles | undefined) => void): Promise<void> {
    let failures = 0;
    while (!this.stopped) {
      const { signal } = (this.round = new AbortController());
      try {
        const secret = await this.read();
        if (this.stopped) return;
        offer(filesOf(secret));
        await this.upkeep(secret, signal);
        failures = 0;
      } catch (error) {
        if (this.stopped) return;
        this.location.log.warn(`cannot keep up with ${this.name}: ${messageOf(error)}`);
        await pause(backoff(++failures), signal);
      }
    }
  }

  private read(): Promise<Secret | undefined> {
    const { client, namespace, secretName } = this.location;
    return client.get<Secret>(pathOf(SECRETS, namespace, secretName)).catch(ignoring(404));
  }
}
