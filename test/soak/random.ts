import { createHash } from "node:crypto";

/** Whole numbers below `limit`. The same seed gives the same series. */
export type Random = (limit: number) => number;

export function seeded(seed: string): Random {
  let turn = 0;
  return (limit) => createHash("sha256").update(`${seed} ${turn++}`).digest().readUInt32BE() % limit;
}

/** Deals every item once, in random order, and then again. */
export function dealer<T>(items: readonly T[], random: Random): () => T {
  const left: T[] = [];
  return () => {
    if (left.length === 0) left.push(...items);
    return left.splice(random(left.length), 1)[0]!;
  };
}
