/** A forced Helm upgrade needs one repair, and it must not wait. */
const IMMEDIATE = 2;
const FIRST_MS = 2000;
const LONGEST_MS = 60_000;
/** A repair that has lasted this long was not part of a fight. */
const LASTING_MS = 30_000;

/** Spaces out the repairs of an object that another controller keeps changing back. Times are epoch ms. */
export class RepairBackoff {
  private repairs = 0;
  private repairedAt = -Infinity;
  private damaged = false;

  /** How long the repair has to wait. Call it whenever the object is seen to need one. */
  delay(now: number): number {
    if (!this.damaged && now - this.repairedAt >= LASTING_MS) this.repairs = 0;
    this.damaged = true;
    if (this.repairs < IMMEDIATE) return 0;
    return Math.max(0, this.repairedAt + Math.min(LONGEST_MS, FIRST_MS * 2 ** (this.repairs - IMMEDIATE)) - now);
  }

  /** True if the next repair will have to wait. */
  repaired(now: number): boolean {
    this.repairs++;
    this.repairedAt = now;
    this.damaged = false;
    return this.repairs >= IMMEDIATE;
  }
}
