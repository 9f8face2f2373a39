import type { Parsed } from "./need.ts";
import { parsePhrases, phrasesOfList } from "./parse.ts";
import { kubectlTargets } from "./phrase.ts";
import type { Phrase } from "./words.ts";

const NOT_AN_OBJECT = /^(tcp|https?|apiversions?|needsets?)[/:]/i;

/**
 * Reads a command line: bare words as kubectl does, and an argument with spaces or commas as whole needs.
 * As in kubectl, `flags` (such as `--for=create`) apply to every object that is named.
 */
export function parseArguments(args: readonly string[], flags: readonly string[]): Parsed {
  const phrases = phrasesOfList(targetsOf(args));
  const isObject = (phrase: Phrase) => !NOT_AN_OBJECT.test(phrase.words[0] ?? "");
  const anyObject = phrases.some(isObject);
  return parsePhrases(phrases, "caller", (phrase) => (isObject(phrase) || !anyObject ? flags : []));
}

/** kubectl reads `deploy,svc web` as `deploy/web svc/web`. */
function targetsOf(args: readonly string[]): readonly string[] {
  const [first = "", ...rest] = args;
  const types = /^[-\w.]+(,[-\w.]+)+$/.test(first) ? first.split(",") : [first];
  const bare = [...types, ...rest].every((arg) => /^[^\s,]+$/.test(arg));
  return bare ? types.flatMap((type) => kubectlTargets([type, ...rest])) : args;
}
