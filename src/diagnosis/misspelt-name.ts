import { distance } from "fastest-levenshtein";
import { nearest } from "../util/text.ts";

/**
 * The existing name that an absent one is most likely a misspelling of. An absent object is often just not there yet,
 * so this is strict: `team-a` beside `team-b`, `shard1` beside `shard2` and `minio` beside `mimir` are no slips.
 */
export function misspeltName(name: string, existing: Iterable<string>): string | undefined {
  const stem = stemOf(name);
  for (const other of existing) {
    if (!nearest(name, [other])) continue;
    if (stemOf(other) === stem && (other === name || lettersOf(other) !== lettersOf(name))) continue;
    if (name.length >= 8 || distance(name, other) === 1 || sorted(name) === sorted(other)) return other;
  }
  return undefined;
}

/** A name without the numbers, hashes and short words that tell siblings apart. */
function stemOf(name: string): string {
  const words = name.split(/[-.]/).map((word) => word.replace(/^[\da-f]*\d[\da-f]*$|\d+/g, ""));
  return words.filter(({ length }) => length > 3).join("-");
}

/** The same for names that differ only by a doubled or swapped letter, as `dbb` and `bd` do from `db`. No sibling is named so. */
function lettersOf(name: string): string {
  return name.replace(/\b[a-z]{2,}\b/g, (word) => `(${sorted(word.replace(/(.)\1+/g, "$1"))})`);
}

function sorted(name: string): string {
  return [...name].sort().join("");
}
