import { distance } from "fastest-levenshtein";

// Controls, invisible formatting (bidi overrides, zero widths), line separators and lone surrogates.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u;
const PLAIN = /^[!-~]*$/;
const GAPS = /[\s\p{Cc}\p{Cf}\p{Cs}]+/gu;

export function isPrintable(text: string): boolean {
  return !UNPRINTABLE.test(text);
}

/** One line that is safe in a log, a terminal or an HTTP warning, at most `max` long. */
export function printable(text: string, max = 256): string {
  const line = PLAIN.test(text) ? text : text.replace(GAPS, " ").trim();
  if (line.length <= max) return line;
  return line.slice(0, Math.max(0, max - 1)).replace(/\p{Cs}$/u, "") + "…";
}

/** The text before the first `separator` and, if there is one, the text after it. */
export function cut(text: string, separator: string): [string, string?] {
  const at = text.indexOf(separator);
  return at < 0 ? [text] : [text.slice(0, at), text.slice(at + separator.length)];
}

/** A user's text, for use inside a message. */
export function quoted(text: string, max = 80): string {
  return `"${printable(text, max)}"`;
}

/** The candidate that `word` is most likely a misspelling of. Case is ignored. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  let limit = typed.length < 5 ? 1 : typed.length < 16 ? 2 : 3;
  let best: string | undefined;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - typed.length) > limit) continue;
    const edits = editsBetween(typed, candidate.toLowerCase());
    if (edits > limit || edits >= typed.length) continue;
    best = candidate;
    limit = edits - 1;
  }
  return best;
}

/** Swapping two letters is the commonest slip, so it counts as one edit. */
function editsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && [...a].sort().join("") === [...b].sort().join("") ? 1 : edits;
}

/** `; did you mean X?`, or nothing. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const match = nearest(word, candidates);
  return match === undefined ? "" : `; did you mean ${match}?`;
}
