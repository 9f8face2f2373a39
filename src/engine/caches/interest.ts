/** A tenant's namespace; `SHARED` for what several tenants use; undefined for policies and the command line. */
export type Tenant = string | undefined;
export const SHARED = "*";

/** Ties one evaluation to the caches that it reads. Each evaluation has its own. */
export interface Interest {
  tenant: Tenant;
  wake: () => void;
  /** Whether a held pod, a delayed request or a command waits for the result. */
  isWaiting?: () => boolean;
  /** Registers a cleanup, run when the need is re-evaluated or dropped. */
  keep: (release: () => void) => void;
}
