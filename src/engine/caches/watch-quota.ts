import type { Clock } from "../../util/clock.ts";
import { type Interest, SHARED, type Tenant } from "./interest.ts";
import { capped, type Outcome } from "../evaluation/reader.ts";

export interface Limits {
  watches: number;
  records: number;
  /** For the annotations of one namespace. */
  tenantWatches: number;
  tenantRecords: number;
}

export const LIMITS: Limits = { watches: 200, records: 300_000, tenantWatches: 40, tenantRecords: 50_000 };

/** Tenants together get this much of the overall limits. The rest is kept for policies. */
const TENANTS_SHARE = 0.8;

/** Counts what each namespace's annotations make the gate watch, so that none can crowd out the others. */
export class WatchQuota {
  /** When one of the overall limits was last reached, in epoch ms. */
  fullAt = -Infinity;
  private readonly claims = new Map<string, Map<string, number>>();

  constructor(
    private readonly limits: Limits,
    private readonly clock: Clock,
  ) {}

  /** How much of its cap a tenant has used, from 0 to 1. */
  usedBy(tenant: Tenant): number {
    return (tenant === undefined ? 0 : (this.claims.get(tenant)?.size ?? 0)) / this.limits.tenantWatches;
  }

  /** Counts one use of a scope, whether or not others share its cache. Returns the refusal, if the tenant is at its cap. */
  claim(scope: string, { tenant, keep }: Interest): Outcome | undefined {
    if (tenant === undefined) return undefined;
    const claims = this.claims.get(tenant) ?? new Map<string, number>();
    const { tenantWatches } = this.limits;
    if (!claims.has(scope) && claims.size >= tenantWatches) {
      return capped(
        `this namespace has reached its cap of ${tenantWatches} watches, one for each type, namespace and address that it names`,
      );
    }
    this.claims.set(tenant, claims.set(scope, (claims.get(scope) ?? 0) + 1));
    keep(() => {
      const left = (claims.get(scope) ?? 1) - 1;
      if (left > 0) claims.set(scope, left);
      else claims.delete(scope);
      if (claims.size === 0) this.claims.delete(tenant);
    });
    return undefined;
  }

  /** The refusal, if one more watch would be too many. The second half of the tenants' share goes to light users only. */
  watchRoom(tenant: Tenant, open: number): Outcome | undefined {
    const share = tenant === undefined ? 1 : this.usedBy(tenant) > 0.25 ? TENANTS_SHARE / 2 : TENANTS_SHARE;
    return open < this.limits.watches * share ? undefined : this.full("watches");
  }

  recordRoom(tenant: Tenant, own: number, all: number): Outcome | undefined {
    const { records, tenantRecords } = this.limits;
    if (tenant !== undefined && tenant !== SHARED && own >= tenantRecords) {
      return capped(`this namespace has reached its cap of ${tenantRecords} cached objects`);
    }
    return all < records * (tenant === undefined ? 1 : TENANTS_SHARE) ? undefined : this.full("cached objects");
  }

  private full(what: string): Outcome {
    this.fullAt = this.clock.now();
    return capped(`the gate has reached its cap of ${what}`);
  }
}
