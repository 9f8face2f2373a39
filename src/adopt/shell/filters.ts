// Programs that turn text into text, in the few forms that wait scripts use. A misread form could drop a host from a
// list, so any other form keeps the container. test/unit/adopt/filters.test.ts compares each with the real program.
// The forms are `grep [-qviEFwxcse]`, `sed 's/A/B/'`, `sed -n 's/A/B/p'`, `awk '/WORD/{print $N}'`, `cut -d X -f N`,
// `wc -l` and plain `xargs`.
import { Keep } from "../keep.ts";
import { optionReader } from "./options.ts";
import { compile, escapeRegExp, fromAlternatives, fromBasic } from "./patterns.ts";
import { contentsOf } from "./redirects.ts";
import type { Program, Shell } from "./shell.ts";
import { FOUND, hasReply, isKnown, OPAQUE, stronger, UNKNOWN } from "./values.ts";

function unreadable(): Keep {
  return new Keep("it uses a filter in a way that adopt does not follow");
}

function inputOf(files: readonly string[], shell: Shell): string {
  const text = (files.length > 0 ? files : ["-"])
    .map((file) => (file === "-" ? shell.read() : contentsOf(file, shell)))
    .join("");
  shell.simulation.step(text.length >> 6);
  return text;
}

const linesIn = (text: string) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));
const asText = (lines: readonly string[]) => lines.map((line) => `${line}\n`).join("");

function print(text: string, shell: Shell): number {
  shell.print(text);
  return 0;
}

/** What a filter makes of text that is not known. */
function hidden(text: string, { simulation: { replies } }: Shell): string {
  return replies.in(text).whole ? replies.add(FOUND) : hasReply(text) ? OPAQUE : UNKNOWN;
}

/** The groups of the one form that a filter's arguments must have. Arguments are matched one to a line. */
function formOf(args: readonly string[], form: RegExp): string[] {
  const match = args.every((arg) => isKnown(arg) && !arg.includes("\n")) && form.exec(args.join("\n"));
  if (!match) throw unreadable();
  return match.slice(1).map((group = "") => group);
}

/** Prints what `convert` makes of each line, where undefined leaves the line out. */
function eachLine(text: string, shell: Shell, convert: (line: string) => string | undefined): string {
  const lines = linesIn(text);
  const known = lines.filter(isKnown).flatMap((line) => convert(line) ?? []);
  // A reply's first lines, such as its status line, are known, and a script may pick from those.
  const picks = known.length > 0 && isKnown(lines[0] ?? "") && !text.includes(UNKNOWN);
  return asText(isKnown(text) || picks ? known : [hidden(text, shell)]);
}

const grepOptions = optionReader(`q|quiet|silent v|invert-match i|ignore-case E|extended-regexp F|fixed-strings
  w|word-regexp x|line-regexp c|count s|no-messages e|regexp=`);

const grep: Program = (args, shell) => {
  const options = grepOptions(args);
  const [typed, ...files] = [...options.all("e"), ...options.operands];
  if (typed === undefined || typed.includes("\n") || options.all("e").length > 1) throw unreadable();
  const text = inputOf(files, shell);
  const source = options.has("F") ? escapeRegExp(typed) : options.has("E") ? fromAlternatives(typed) : fromBasic(typed);
  const [before, after] = options.has("x") ? ["^", "$"] : options.has("w") ? ["(?<!\\w)", "(?!\\w)"] : ["", ""];
  const pattern = compile(`${before}(?:${source})${after}`, options.has("i") ? "i" : "");
  const lines = linesIn(text);
  let found = lines.filter((line) => pattern.test(line) !== options.has("v"));
  if (hasReply(text)) {
    const { replies } = shell.simulation;
    if (options.has("v")) throw stronger();
    const match = options.has("i") ? "any case" : options.has("x") || /^\^.*\$$/.test(typed) ? "whole" : "part";
    const takesAny = /^\^?(\.|\[0-9\])$/.test(typed) && !options.has("F") && !before;
    if (takesAny && replies.present(text)) found = lines;
    else if (found.length === 0 && replies.is(text, typed, match)) found = [replies.add(FOUND)];
  } else if (!isKnown(text + typed)) found = shell.simulation.choose(`grep ${args.join(" ")}`) ? [UNKNOWN] : [];
  if (files.length > 1) throw unreadable();
  const some = () => (hasReply(text) ? shell.simulation.replies.add(FOUND) : UNKNOWN);
  const count = () => (found.length === 0 || isKnown(text + typed) ? found.length : some());
  if (!options.has("q")) shell.print(options.has("c") ? `${count()}\n` : asText(found));
  return Number(found.length === 0);
};

const sed: Program = (args, shell) => {
  const form = /^(-n\n)?s([/|#,@ ])((?:\\[^|]|(?!\2)[^\\\n])+)\2((?:\\[1-9]|(?!\2)[^\\&\n])*)\2(p?)$/;
  const [quiet, , source = "", replacement = "", prints] = formOf(args, form);
  if (Boolean(quiet) !== Boolean(prints)) throw unreadable();
  const pattern = compile(fromBasic(source));
  const convert = (line: string) => {
    const match = pattern.exec(line);
    if (!match) return quiet ? undefined : line;
    if (line.length * replacement.length > 2 ** 20) throw unreadable();
    const middle = replacement.replace(/\\(\d)/g, (_, group: string) => {
      if (Number(group) >= match.length) throw unreadable();
      return match[Number(group)] ?? "";
    });
    return line.slice(0, match.index) + middle + line.slice(match.index + match[0].length);
  };
  const text = inputOf([], shell);
  const result = eachLine(text, shell, convert);
  // sed adds no newline to a last line that has none, so a `while read` loop would miss that line.
  const endsBare = !text.endsWith("\n") && convert(linesIn(text).at(-1) ?? "") !== undefined;
  return print(endsBare ? result.replace(/\n$/, "") : result, shell);
};

const awk: Program = (args, shell) => {
  const [anchor, word = "", field] = formOf(args, /^ *(?:\/(\^?)([\w :]+)\/)? *\{ *print \$([1-9]) *\} *$/);
  const convert = (line: string) =>
    (anchor ? line.startsWith(word) : line.includes(word))
      ? (line.match(/[^ \t]+/g)?.[Number(field) - 1] ?? "")
      : undefined;
  return print(eachLine(inputOf([], shell), shell, convert), shell);
};

const cutOptions = optionReader("d= f=");

const cut: Program = (args, shell) => {
  const options = cutOptions(args);
  const words = [...options.all("d"), ...options.all("f"), ...options.operands];
  const [separator = "", field] = formOf(options.has("f") ? words : [], /^([ -~])\n([1-9])$/);
  const convert = (line: string) =>
    line.includes(separator) ? (line.split(separator)[Number(field) - 1] ?? "") : line;
  return print(eachLine(inputOf([], shell), shell, convert), shell);
};

const wc: Program = (args, shell) => {
  formOf(args, /^-l$/);
  const text = inputOf([], shell);
  return print(`${isKnown(text) ? text.split("\n").length - 1 : hidden(text, shell)}\n`, shell);
};

const jqOptions = optionReader("r|raw-output e|exit-status c|compact-output M");

/** Reads one field of a server's reply. */
const jq: Program = (args, shell) => {
  const options = jqOptions(args);
  const [expression = ".", ...files] = options.operands;
  const text = inputOf(files, shell);
  if (text.trim() === "") return options.has("e") ? 4 : 0;
  const { replies } = shell.simulation;
  const [, path = "", value] = /^(.*?)(?:==\s*"?([\w-]+)"?)?$/s.exec(expression.trim()) ?? [];
  const selected = replies.in(text).select?.(path.trim());
  if (!selected && options.has("e")) throw stronger();
  if (!selected) return print(`${hasReply(text) ? OPAQUE : UNKNOWN}\n`, shell);
  const reply = replies.add(selected);
  const holds = value !== undefined ? replies.is(reply, value) : !options.has("e") || replies.present(reply);
  shell.print(`${value === undefined ? reply : holds}\n`);
  return Number(options.has("e") && !holds);
};

export const FILTERS: Readonly<Record<string, Program>> = {
  awk,
  cut,
  grep,
  egrep: (args, ...rest) => grep(["-E", ...args], ...rest),
  jq,
  sed,
  wc,
  cat(files, shell) {
    if (files.some((file) => /^-./.test(file))) throw unreadable();
    return print(inputOf(files, shell), shell);
  },
  base64(args, shell) {
    formOf(args, /^(-d|--decode|-w\n?0|)$/);
    return print(hasReply(shell.read()) ? OPAQUE : UNKNOWN, shell);
  },
  xargs(args, shell) {
    if (args.length > 0) throw new Keep("it runs a command that is not known to be only a wait");
    const text = shell.read();
    if (/["'\\\r]|^\s*-/.test(text)) throw unreadable();
    return print(`${(text.match(/[^ \t\n]+/g) ?? []).join(" ")}\n`, shell);
  },
};
