import { credentialsAt, HAS_CREDENTIALS } from "./credentials.ts";

/** The words of one need, before any is understood. */
export interface Phrase {
  line: number;
  /** As typed, for messages. */
  source: string;
  words: string[];
  problem?: string;
}

const LIST_FLAG = /^(-l|--selector|--field-selector|--for|--priority-class)$/;
const LIST_FLAG_WITH_VALUE = /^(-l|--selector=|--field-selector=|--for=|--priority-class=)/;
const BULLET = /^[-*•]$/;
const SPACE = /\s/;

/** Undoes what word processors, wikis and Windows do to pasted text. Line numbers stay as they are. */
export function straighten(text: string): string {
  return text
    .replace(/\r\n?|[\u0085\u2028\u2029]/g, "\n")
    .replace(/[\u00ad\u200b\u200e\u200f\u2060\ufeff]/g, "")
    .replace(/[‘’‚]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[\u2010\u2011\u2212]/g, "-")
    .replace(/(?<=^|\s)[–—]-?(?=[a-z][-a-z])/g, "--")
    .replace(/(?<=^|\s)[–—]/g, "-");
}

/** Splits a declaration into needs, and each into words, much as a shell would. One pass. */
export function splitPhrases(text: string): Phrase[] {
  const phrases: Phrase[] = [];
  let at = 0;
  let line = 1;
  const mayHoldCredentials = text.includes("@");

  const endsWord = (index: number) => index >= text.length || SPACE.test(text.charAt(index));
  const endOfLine = () => (text.includes("\n", at) ? text.indexOf("\n", at) : text.length);

  function readQuoted(phrase: Phrase): string {
    const quote = text[at++];
    let value = "";
    for (; at < text.length && text[at] !== quote && text[at] !== "\n"; at++) {
      if (quote === '"' && text[at] === "\\" && /["\\]/.test(text.charAt(at + 1))) at++;
      value += text[at];
    }
    if (text[at] === quote) at++;
    else phrase.problem ??= `a ${quote} quote is not closed on its line; add the closing ${quote}`;
    return value;
  }

  /** A bare JSONPath or label set keeps its spaces, commas and quotes. */
  function readBracketed(): string {
    const start = at;
    const close = text[at] === "{" ? "}" : ")";
    while (at < text.length && text[at] !== "\n" && text[at++] !== close);
    return text.slice(start, at);
  }

  function readWord(phrase: Phrase, followsListFlag: boolean): string {
    const isList = followsListFlag || LIST_FLAG_WITH_VALUE.test(text.slice(at, at + 20));
    let word = "";
    // Skipped whole, or a comma in a password would start a new need, whose error would repeat the rest.
    const credentials = isList || !mayHoldCredentials ? 0 : credentialsAt(text, at);
    at += credentials;
    while (!endsWord(at) && !text.startsWith("\\\n", at)) {
      const char = text.charAt(at);
      if (char === "," && (!isList || endsWord(at + 1))) break;
      if (char === '"' || char === "'") word += readQuoted(phrase);
      else if (isList && (char === "{" || char === "(")) word += readBracketed();
      else if (char === "\\" && /[ "'!]/.test(text.charAt(at + 1))) word += text.charAt((at += 2) - 1);
      else word += text.charAt(at++);
      // `-l tier in (a, b)` is one value, even without quotes.
      const set = isList && endsWord(at) ? /^ (in|notin) ?(?=\()/.exec(text.slice(at, at + 8)) : null;
      if (set) word += text.slice(at, (at += set[0].length));
    }
    if (credentials > 0) phrase.problem = HAS_CREDENTIALS;
    return word;
  }

  while (at < text.length) {
    const start = at;
    const phrase: Phrase = { line, source: "", words: [] };
    while (at < text.length && text[at] !== "\n" && text[at] !== ",") {
      if (text.startsWith("\\\n", at)) [at, line] = [at + 2, line + 1];
      else if (endsWord(at)) at++;
      else if (text[at] === "#") at = endOfLine();
      else phrase.words.push(readWord(phrase, LIST_FLAG.test(phrase.words.at(-1) ?? "")));
    }
    phrase.source = text.slice(start, at);
    if (BULLET.test(phrase.words[0] ?? "")) phrase.words.shift();
    if (phrase.words.length > 0) phrases.push(phrase);
    if (text[at++] === "\n") line++;
  }
  return phrases;
}

/** The spelling that `splitPhrases` reads back as this one flag value. */
export function quoteWord(word: string): string {
  if (/^[-\w.,:=/!@+]*(\{[-\w.[\]*]*\}[-\w.,:=/!@+]*)?$/.test(word) && !word.endsWith(",")) return word;
  return word.includes("'") ? `"${word.replace(/["\\]/g, "\\$&")}"` : `'${word}'`;
}
