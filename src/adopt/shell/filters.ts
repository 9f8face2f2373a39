// Programs that turn text into text. Each is followed only in the forms that cannot write a file or run a command.
import { Keep } from "../keep.ts";
import { unescaped } from "./builtins.ts";
import type { Program } from "./command.ts";
import { optionReader, type Options } from "./options.ts";
import { compile, escapeRegExp, fromPosix } from "./patterns.ts";
import { contentsOf } from "./redirects.ts";
import type { Shell } from "./shell.ts";
import { FOUND, hasReply, isKnown, OPAQUE, stronger, UNKNOWN } from "./values.ts";

function unreadable(): Keep {
  return new Keep("it uses a filter in a way that adopt does not follow");
}

function linesOf(files: readonly string[], shell: Shell): string[] {
  const text =
    files.length === 0
      ? shell.read()
      : files.map((file) => (file === "-" ? shell.read() : contentsOf(file, shell))).join("");
  shell.simulation.step(text.length >> 6);
  return text === "" ? [] : text.replace(/\n$/, "").split("\n");
}

function printLines(lines: readonly string[], shell: Shell): number {
  shell.print(lines.map((line) => `${line}\n`).join(""));
  return 0;
}

/** A filter whose first `own` operands are not files. What it cuts from text that is not known is not known. */
function filter(spec: string, own: number, apply: (lines: string[], options: Options) => string[]): Program {
  const read = optionReader(spec);
  return (args, shell) => {
    if (!isKnown(args.join(""))) throw unreadable();
    const options = read(args.map((arg) => arg.replace(/^-(\d+)$/, "-n$1")));
    const lines = linesOf(options.operands.slice(own), shell);
    const hidden = lines.filter((line) => !isKnown(line));
    const result = apply(lines.filter(isKnown), options);
    // A reply's first lines, such as its status line, are known, and a script may pick from those.
    if (hidden.length === 0 || (result.length > 0 && isKnown(lines[0] ?? "") && own + Number(options.has("n")) > 0))
      return printLines(result, shell);
    const { replies } = shell.simulation;
    const text = hidden.join("");
    return printLines([replies.in(text).whole ? replies.add(FOUND) : hasReply(text) ? OPAQUE : UNKNOWN], shell);
  };
}

const grepOptions = optionReader(`q|quiet|silent s i|ignore-case v|invert-match c|count o|only-matching w x a
  E|extended-regexp P F|fixed-strings e|regexp= m|max-count=`);

const grep: Program = (args, shell) => {
  const options = grepOptions(args);
  const patterns = options.has("e") ? options.all("e") : options.operands.splice(0, 1);
  const lines = linesOf(options.operands, shell);
  const text = lines.join("\n");
  const extended = options.has("E") || options.has("P");
  const source = patterns.map((each) => (options.has("F") ? escapeRegExp(each) : fromPosix(each, extended))).join("|");
  const bounds = options.has("x") ? `^(?:${source})$` : options.has("w") ? `\\b(?:${source})\\b` : source;
  const pattern = compile(bounds, options.has("i") ? "i" : "");
  let found = lines.filter((line) => pattern.test(line) !== options.has("v"));
  if (hasReply(text)) {
    const { replies } = shell.simulation;
    if (options.has("v")) throw stronger();
    if (/^\^?(\.|\[0-9\])[*+]?$/.test(source) && replies.present(text)) found = lines;
    else if (found.length === 0 && replies.is(text, patterns.join("|"))) found = [replies.add(FOUND)];
    if (options.has("c") && found.length > 0) return printLines([replies.add(FOUND)], shell);
  } else if (!isKnown(text + source)) found = shell.simulation.choose(`grep ${args.join(" ")}`) ? [UNKNOWN] : [];
  if (options.has("o")) found = found.map((line) => pattern.exec(line)?.[0] ?? line);
  if (!options.has("q")) printLines(options.has("c") ? [String(found.length)] : found, shell);
  return Number(found.length === 0);
};

const jqOptions = optionReader("r|raw-output e|exit-status c|compact-output M");

const jq: Program = (args, shell) => {
  const options = jqOptions(args);
  const [expression = ".", ...files] = options.operands;
  const text = linesOf(files, shell).join("\n");
  if (text === "") return options.has("e") ? 4 : 0;
  const { replies } = shell.simulation;
  const [, path = "", value] = /^(.*?)(?:==\s*"?([\w-]+)"?)?$/s.exec(expression.trim()) ?? [];
  const selected = replies.in(text).select?.(path.trim());
  if (!selected && options.has("e")) throw stronger();
  if (!selected) return printLines([hasReply(text) ? OPAQUE : UNKNOWN], shell);
  const reply = replies.add(selected);
  const holds = value !== undefined ? replies.is(reply, value) : !options.has("e") || replies.present(reply);
  printLines([value === undefined ? reply : String(holds)], shell);
  return Number(options.has("e") && !holds);
};

function cut(lines: string[], options: Options): string[] {
  const [, from, dash, to] = /^(\d+)(-?)(\d*)$/.exec(options.get("f") ?? "") ?? [];
  const separator = options.get("d") ?? "\t";
  if (!from) throw unreadable();
  const end = dash ? Number(to) || undefined : Number(from);
  return lines.map((line) =>
    line.includes(separator)
      ? line
          .split(separator)
          .slice(Number(from) - 1, end)
          .join(separator)
      : line,
  );
}

function sed(lines: string[], options: Options): string[] {
  const scripts = [...options.all("e"), ...options.operands];
  const commands = scripts.flatMap((script) => script.split(/;\s*(?=s\W)/));
  const printed: string[] = [];
  for (const command of commands) {
    const mark = escapeRegExp(command.charAt(1));
    const piece = `((?:\\\\.|\\[[^\\]\\n]+\\]|[^\\\\${mark}\\n])*)`;
    const [, source, replacement = "", flags = ""] =
      compile(`^s${mark}${piece}${mark}((?:\\\\.|[^\\\\${mark}\\n])*)${mark}([gp]*);?$`).exec(command) ?? [];
    if (source === undefined) throw unreadable();
    const pattern = compile(fromPosix(source, options.has("E")), flags.includes("g") ? "g" : "");
    const template = replacement.replace(/\\.|[&$]/g, (token) =>
      token === "&"
        ? "$&"
        : token === "$"
          ? "$$"
          : /\d/.test(token)
            ? `$${token[1]}`
            : unescaped(token).replace(/^\\(?=.)/, ""),
    );
    lines = lines.map((line) => {
      if (line.length * template.length > 2 ** 20) throw unreadable();
      const result = line.replace(pattern, template);
      if (flags.includes("p") && line.search(pattern) >= 0) printed.push(result);
      return result;
    });
  }
  return options.has("n") ? printed : lines;
}

function awk(lines: string[], options: Options): string[] {
  const program = /^\s*(?:\/([^/]*)\/|NR ?== ?(\d+))?\s*\{\s*print \$(\d+|NF);?\s*\}\s*$/.exec(
    options.operands[0] ?? "",
  );
  if (!program) throw unreadable();
  const [, source = "", row, field] = program;
  const [pattern, separator] = [compile(fromPosix(source, true)), options.get("F")];
  return lines
    .filter((line, index) => pattern.test(line) && (!row || Number(row) === index + 1))
    .map((line) => {
      const fields = separator
        ? line.split(separator.length > 1 ? compile(separator) : separator)
        : line.trim().split(/\s+/);
      return [line, ...fields].at(field === "NF" ? -1 : Number(field)) ?? "";
    });
}

const trOptions = optionReader("d s");

const tr: Program = (args, shell) => {
  const options = trOptions(args);
  const [from = "", to = ""] = options.operands.map(unescaped);
  const text = shell.read();
  if (/^(\[:upper:\]|A-Z)$/.test(from) && /^(\[:lower:\]|a-z)$/.test(to)) shell.print(text.toLowerCase());
  else if (options.has("d"))
    shell.print(
      text.replace(compile(from.startsWith("[:") ? fromPosix(`[${from}]`, true) : `[${escapeRegExp(from)}]`, "g"), ""),
    );
  else if (/.-.|\[:/.test(from + to)) throw unreadable();
  else
    shell.print(
      [...text].map((char) => (to && from.includes(char) ? (to[from.indexOf(char)] ?? to.at(-1)) : char)).join(""),
    );
  return 0;
};

export const FILTERS: Readonly<Record<string, Program>> = {
  grep,
  egrep: (args, shell, launch) => grep(["-E", ...args], shell, launch),
  jq,
  tr,
  cat: (files, shell) => printLines(linesOf(files, shell), shell),
  cut: filter("d|delimiter= f|fields=", 0, cut),
  sed: filter("n E|r e=", Infinity, sed),
  awk: filter("F=", 1, awk),
  head: filter("n=", 0, (lines, options) => lines.slice(0, Number(options.get("n") ?? 10))),
  tail: filter("n=", 0, (lines, options) => lines.slice(-Number(options.get("n") ?? 10))),
  wc: filter("l w", 0, (lines, options) => [
    String(options.has("w") ? (lines.join(" ").match(/\S+/g)?.length ?? 0) : lines.length),
  ]),
  rev: filter("", 0, (lines) => lines.map((line) => [...line].reverse().join(""))),
  base64: filter("d|decode w=", 0, () => [UNKNOWN]),
  xargs(args, shell) {
    if (args.length > 0) throw new Keep("it runs a command that is not known to be only a wait");
    return printLines([shell.read().trim().split(/\s+/).join(" ")], shell);
  },
};
