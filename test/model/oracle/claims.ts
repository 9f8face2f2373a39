// The oracle's terms. Nothing in this folder imports from src/: it is written from the manual alone.
import type { Mode, Need, OwnMode } from "../steps.ts";

export type Certainty = "yes" | "maybe" | "no";

/** What one source asks of a pod. Where the rules leave that open, it has one reading for each answer they allow. */
export interface Claim {
  source: string;
  mode: Mode;
  readings: Need[][];
  /** Set if the source releases at a timeout: its readings until then. */
  untilTimeout?: Need[][];
}

export const ANNOTATION = "annotation";

export const holdsPods = (mode: OwnMode = "hold") => mode === "hold" || mode === "init";
export const checksPods = (mode: OwnMode) => holdsPods(mode) || mode === "reject-pods";
export const stopsRequests = (mode: Mode) => mode === "reject" || mode === "delay";

export const union = <T>(a: readonly T[], b: readonly T[] = []) => [...new Set([...a, ...b])];
export const common = <T>(a: readonly T[], b: readonly T[] = []) => a.filter((item) => b.includes(item));

export const without = <T>(a: readonly T[], b: readonly T[] = []) => a.filter((item) => !b.includes(item));

export const beforeTimeouts = (claims: readonly Claim[]): Claim[] =>
  claims.map((claim) => ({ ...claim, readings: claim.untilTimeout ?? claim.readings }));

export function either<T>(certainty: Certainty, yes: T[], no: T[]): T[] {
  return certainty === "yes" ? yes : certainty === "no" ? no : [...yes, ...no];
}

/** Whether any of these sources has an unmet need. */
export function blocks(claims: readonly Claim[], met: readonly Need[]): Certainty {
  const unmet = (needs: Need[]) => needs.some((need) => !met.includes(need));
  if (claims.some(({ readings }) => readings.every(unmet))) return "yes";
  return claims.some(({ readings }) => readings.some(unmet)) ? "maybe" : "no";
}

/** The unmet needs, as `NEED [SOURCE]`, that are in `every` reading of their source, or in `some`. */
export function unmetIn(which: "every" | "some", claims: readonly Claim[], met: readonly Need[]): string[] {
  const unmet = claims.flatMap(({ source, readings }) =>
    readings
      .flat()
      .filter((need) => !met.includes(need) && readings[which]((needs) => needs.includes(need)))
      .map((need) => `${need} [${source}]`),
  );
  return union(unmet);
}
