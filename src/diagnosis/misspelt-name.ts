import { distance } from "fastest-levenshtein";
import { nearest } from "../util/text.ts";

/**
 * The existing name that an absent one is most likely a misspelling of. An absent object is often just not there yet,
 * so this is strict: `team-a` beside `team-b`, `shard1` beside `shard2` and `minio` beside `mimir` are no slips.
 */
export function misspeltName(name: string, existing: Iterable<string>): string | undefined {
  const stem = stemOf(name);
  for (const other of existing) {
    if (!nearest(name, [other]) || stemOf(other) === stem) continue;
    if (name.length >= 8 || distance(name, other) === 1 || sorted(name) === sorted(other)) return other;
  }
  return undefined;
}

/** A name without the numbers, hashes and short words that tell siblings apart. */
function stemOf(name: string): string {
  const words = name.split(/[-.]/).map((word) => word.replace(/^[\da-f]*\d[\da-f]*$|\d+/g, ""));
  return words.filter(({ length }) => length > 3).join("-");
}

function sorted(name: string): string {
  return [...name].sort().join("");
}
