import { Keep } from "../keep.ts";
import { UNKNOWN } from "./values.ts";

const CLASSES: Readonly<Record<string, string>> = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  digit: "0-9",
  lower: "a-z",
  space: "\\s",
  upper: "A-Z",
};

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function withClasses(pattern: string): string {
  return pattern.replace(/\[:(\w+):\]/g, (all, name: string) => CLASSES[name] ?? all);
}

/** The source of a RegExp for an unquoted shell pattern. */
export function fromGlob(glob: string): string {
  return withClasses(glob).replace(/\[[^\]]+\]|[^]/g, (token) => {
    if (token.length > 1) return token.replace(/^\[!/, "[^");
    return token === "*" ? "[^]*" : token === "?" ? "[^]" : escapeRegExp(token);
  });
}

/** The source of a RegExp for an extended POSIX one, as `[[ =~ ]]` takes. */
export const fromExtended = withClasses;

/** One character, a set or a group's bracket, and a repeat. A repeated group could match less here than in sed. */
const BASIC_TOKEN = /(\\[()])|(\[\^?[^[\]\\]+\]|\\[.*/[\]$^\\]|[^\\[*])(\*|\\[+?])?/gy;

/** The source of a RegExp for a basic POSIX one with no alternatives, counts or back-references. */
export function fromBasic(pattern: string): string {
  const [, start = "", middle = "", end = ""] = /^(\^?)(.*?)((?<!\\)\$)?$/s.exec(pattern) ?? [];
  const tokens = [...middle.matchAll(BASIC_TOKEN)];
  // `^` and `$` are anchors beside a group's bracket too, and plain characters elsewhere.
  if (tokens.reduce((sum, [token]) => sum + token.length, 0) < middle.length || /\\\(\^|\$\\\)/.test(middle))
    throw unreadablePattern();
  const sources = tokens.map(([, bracket, atom = "", repeat = ""]) => {
    if (bracket) return bracket.slice(1);
    return (atom === "." ? "[^\\n]" : atom.length > 1 ? atom : escapeRegExp(atom)) + repeat.slice(-1);
  });
  return start + sources.join("") + end;
}

/** As `fromBasic`, for an extended pattern with no groups or counts, such as `200|204`. */
export function fromAlternatives(pattern: string): string {
  if (/[(){}]|\\[|+?]|\[[^\]]*[|+?]|[^|]\^(?<!\[\^)|\$[^|]/.test(pattern)) throw unreadablePattern();
  const sources = pattern.split("|").map((each) => fromBasic(each.replace(/[+?]/g, "\\$&")));
  return sources.join("|");
}

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\" };

/** As `printf` and `echo -e` read backslashes. What any other escape stands for is not known. */
export function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, (_, letter: string) => ESCAPES[letter] ?? UNKNOWN);
}

function unreadablePattern(): Keep {
  return new Keep("it uses a pattern that adopt cannot read");
}

export function compile(source: string, flags = ""): RegExp {
  try {
    return new RegExp(source, flags);
  } catch {
    throw unreadablePattern();
  }
}
