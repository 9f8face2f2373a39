import type { X509Certificate } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Log, messageOf } from "../util/log.ts";
import type { Certificates, Source, TlsFiles } from "./certificates.ts";
import { anchorOf, certificatesIn, type Credential, endOf, readCredential } from "./credential.ts";

export interface RolloverOptions {
  log: Log;
  /** The name that the certificate must carry, if it is known. */
  host?: string;
  /** The bundle that every webhook entry has now. */
  published: () => string | undefined;
  /** How long a replaced CA stays in the bundle after this replica has moved off it. */
  overlapMs: number;
}

const TICK_MS = 250;
/** Each API server learns of a new bundle through a watch of its own, which may be behind ours. */
const SETTLE_MS = 1000;

/**
 * Moves from one certificate to the next without a failed handshake: publish both CAs, serve the new certificate
 * once the API server has them, and drop the old CA when the other replicas have had time to follow.
 */
export class Rollover implements Certificates {
  private current?: Credential;
  private next?: Credential & { trustedAt?: number };
  /** What the source last offered, and why it cannot be used, if so. */
  private offered?: { files?: TlsFiles; problem?: string };
  private retiring: { authority: X509Certificate; until: number }[] = [];
  private inherited = false;
  private bundle?: string;
  private timer?: NodeJS.Timeout;
  private readonly listeners: (() => void)[] = [];

  constructor(
    private readonly source: Source,
    private readonly options: RolloverOptions,
  ) {}

  start(): void {
    this.timer = setInterval(() => this.advance(), TICK_MS).unref();
    this.source.start((files) => this.load(files));
  }

  stop(): void {
    clearInterval(this.timer);
    this.source.stop();
  }

  serving(): { cert: string; key: string } | undefined {
    return this.current && { cert: this.current.cert, key: this.current.key };
  }

  caBundle(): string | undefined {
    // Registration may ask the moment it first sees the webhooks, which is before the next tick.
    if (!this.inherited) this.advance();
    return this.bundle;
  }

  expiry(): { serving: Date; ca?: Date } | undefined {
    if (!this.current) return undefined;
    const { leaf, chain, authorities } = this.current;
    const ca = anchorOf(chain, authorities, Math.min(Date.now(), endOf(leaf) - 1));
    return { serving: new Date(endOf(leaf)), ca: ca && new Date(endOf(ca)) };
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  private load(files: TlsFiles | undefined): void {
    const last = this.offered;
    // Files that were refused are read again: a certificate that was not valid yet may be valid by now.
    if (last && !last.problem && isDeepStrictEqual(files, last.files)) return;
    try {
      this.next = readCredential(files, this.options.host, Date.now());
      this.offered = { files };
    } catch (error) {
      const problem = messageOf(error);
      this.offered = { files, problem };
      const outcome = this.current ? "keeping the last good certificate" : "no certificate yet";
      if (problem !== last?.problem) this.options.log.warn(`cannot use ${this.source.name}: ${problem}; ${outcome}`);
    }
    this.advance();
  }

  private advance(): void {
    const now = Date.now();
    const [served, bundle] = [this.current, this.bundle];
    if (this.next && this.mayServe(this.next, now)) {
      this.retire(this.current?.authorities ?? [], now);
      [this.current, this.next] = [this.next, undefined];
      const expires = new Date(endOf(this.current.leaf)).toISOString();
      this.options.log.info(`serving the certificate from ${this.source.name}`, { expires });
    }
    if (!this.current) return;
    const published = this.inherited ? undefined : this.options.published();
    if (published) {
      // A replica that starts during a rotation does not know which CA the others still serve from.
      this.retire(certificatesIn(published), now);
      this.inherited = true;
    }
    this.retiring = this.retiring.filter(({ until }) => until > now);
    const authorities = [
      ...this.current.authorities,
      ...(this.next?.authorities ?? []),
      ...this.retiring.map(({ authority }) => authority),
    ];
    // Sorted, so that replicas agree and a new Lease holder has nothing to rewrite.
    this.bundle = [...new Set(authorities.map(String))].sort().join("");
    if (served !== this.current || bundle !== this.bundle) for (const listener of this.listeners) listener();
  }

  private mayServe(next: Credential & { trustedAt?: number }, now: number): boolean {
    if (!this.current || now >= endOf(this.current.leaf)) return true;
    const published = certificatesIn(this.options.published());
    next.trustedAt = anchorOf(next.chain, published, now) ? (next.trustedAt ?? now) : undefined;
    if (next.trustedAt === undefined) return false;
    // There is no point in waiting with a certificate that is distrusted, or about to expire.
    return now - next.trustedAt >= SETTLE_MS || !anchorOf(this.current.chain, published, now + 2 * TICK_MS);
  }

  private retire(authorities: readonly X509Certificate[], now: number): void {
    for (const authority of authorities)
      this.retiring.push({ authority, until: Math.min(now + this.options.overlapMs, endOf(authority)) });
  }
}
