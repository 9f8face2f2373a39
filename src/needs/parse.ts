import { quoted } from "../util/text.ts";
import { maskCredentials } from "./credentials.ts";
import type { Need, NeedError, Origin, Parsed } from "./need.ts";
import { readPhrase } from "./phrase.ts";
import { maskSecretValues } from "./secrets.ts";
import { splitPhrases, straighten, type Phrase } from "./words.ts";

export const MAX_NEEDS = 64;
export const MAX_BYTES = 8 * 1024;
/** More would only bury the first ones. */
const MAX_ERRORS = 10;

/** Reads an annotation. Never throws: what cannot be read is in `errors`. */
export function parseNeeds(text: string, origin: Origin = "stored"): Parsed {
  return tooLarge([text]) ?? parsePhrases(phrasesOf(straighten(text)), origin);
}

/** Reads a policy's or NeedSet's list. An error's `line` is the position of its item. */
export function parseNeedList(lines: readonly string[]): Parsed {
  return tooLarge(lines) ?? parsePhrases(phrasesOfList(lines), "stored");
}

/** `flags` gives words to add to a need, for flags that were typed once for a whole command line. */
export function parsePhrases(
  phrases: readonly Phrase[],
  origin: Origin,
  flags?: (phrase: Phrase) => readonly string[],
): Parsed {
  const needs = new Map<string, Need>();
  const lines: number[] = [];
  const errors: NeedError[] = [];
  const read = new Set<string>();
  for (const phrase of phrases) {
    // 8 KiB holds thousands of repeats, and the gate should not pay for each.
    if (read.has(phrase.source)) continue;
    read.add(phrase.source);
    try {
      if (phrase.problem) throw new SyntaxError(phrase.problem);
      for (const need of readPhrase(phrase.words, origin, flags?.(phrase))) {
        if (!needs.has(need.text)) lines.push(phrase.line);
        needs.set(need.text, need);
      }
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      const source = maskSecretValues(maskCredentials(phrase.source));
      errors.push({ line: phrase.line, message: `${quoted(source)}: ${error.message}` });
    }
    if (needs.size > MAX_NEEDS)
      return refused(
        phrase.line,
        `there are more than ${MAX_NEEDS} needs; choose objects with -l, or move some to a NeedSet`,
      );
    if (errors.length === MAX_ERRORS) break;
  }
  return { needs: [...needs.values()], lines, errors };
}

export function phrasesOfList(lines: readonly string[]): Phrase[] {
  return lines.flatMap((text, index) =>
    splitPhrases(straighten(text))
      .flatMap(unquote)
      .map((phrase) => ({ ...phrase, line: index + 1 })),
  );
}

function phrasesOf(text: string): Phrase[] {
  const source = text.trim();
  if (!source.startsWith("[")) return splitPhrases(text).flatMap(unquote);
  const list = jsonList(source);
  if (list) return phrasesOfList(list);
  // A YAML flow list, a JSON list with a trailing comma, or a list that a Helm template printed without toJson.
  if (source.endsWith("]") && !/^\[\s*[[{]/.test(source)) {
    return splitPhrases(text.slice(0, text.lastIndexOf("]")).replace("[", " ")).flatMap(unquote);
  }
  return [
    {
      line: 1,
      source,
      words: [],
      problem: 'this is not a JSON list of strings; write ["service/db", "job/migrate"], or one need per line',
    },
  ];
}

function jsonList(text: string): string[] | undefined {
  try {
    const list: unknown[] = JSON.parse(text);
    return list.every((item) => typeof item === "string") ? list : undefined;
  } catch {
    return undefined;
  }
}

/** `- "service/db -n data"` is one word to a shell, and a whole need to its author. */
function unquote(phrase: Phrase): Phrase[] {
  const [word, ...others] = phrase.words;
  if (word === undefined || others.length > 0 || phrase.problem) return [phrase];
  if (!/^[-*•\s]*["']/.test(phrase.source)) return [phrase];
  return splitPhrases(word).map((inner) => ({ ...inner, line: phrase.line }));
}

function tooLarge(lines: readonly string[]): Parsed | undefined {
  const bytes = lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, -1);
  if (bytes <= MAX_BYTES) return undefined;
  return refused(
    1,
    `the needs take ${bytes} bytes, and the limit is 8 KiB; choose objects with -l, or move some to a NeedSet`,
  );
}

function refused(line: number, message: string): Parsed {
  return { needs: [], lines: [], errors: [{ line, message }] };
}
