import type { CommandExpansionPart, ParameterExpansionPart, Word, WordPart } from "unbash";
import { Keep } from "../keep.ts";
import { calculate } from "./arithmetic.ts";
import { trimmed } from "./parameters.ts";
import { compile, escapeRegExp, fromGlob } from "./patterns.ts";
import { bounded, type Shell, type Value } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";

/** A longer range is a count of tries, of which a simulation makes fewer than this. */
const MAX_RANGE = 256;

type Parts = Pick<Word, "value" | "parts">;

export function range(first: number, last: number, step = first <= last ? 1 : -1): string[] {
  const length = Math.min(MAX_RANGE, Math.floor((last - first) / step) + 1);
  return Array.from({ length: Math.max(0, length) }, (_, index) => String(first + index * step));
}

/** A word as one string, as on the right of an assignment. */
export function textOf(word: Parts | undefined, shell: Shell): string {
  if (!word?.parts) return word?.value ?? "";
  const text = bounded(word.parts.map((part) => joined(valueOf(part, shell))).join(""));
  shell.simulation.mayBeSlow(text);
  return text;
}

/** The source of a RegExp for a word that is a pattern: its quoted parts stand for themselves. */
export function patternOf(word: Word, shell: Shell, convert = fromGlob): string {
  shell.simulation.mayBeSlow();
  if (!word.parts) return convert === fromGlob ? escapeRegExp(word.value) : convert(word.text);
  const source = (part: WordPart) => {
    if (part.type === "Literal") return convert === fromGlob ? escapeRegExp(part.value) : convert(part.text);
    return (part.type.endsWith("Quoted") ? escapeRegExp : convert)(joined(valueOf(part, shell)));
  };
  return word.parts.map(source).join("");
}

/** A word as arguments: unquoted expansions are split, and `"$@"` gives several. */
export function fieldsOf(word: Word, shell: Shell): string[] {
  if (!word.parts) return [word.value];
  const brace = word.parts.find((part) => part.type === "BraceExpansion" && /,|^\{\w+\.\./.test(part.text));
  if (brace) return braces(word, brace, shell);
  const fields: (string | undefined)[] = [undefined];
  const append = (pieces: readonly (string | undefined)[]) =>
    pieces.forEach((piece, index) => {
      if (index > 0) fields.push(piece);
      else if (piece !== undefined) fields.push(bounded((fields.pop() ?? "") + piece));
    });
  for (const part of word.parts) {
    if (part.type === "DoubleQuoted") {
      if (part.parts.length === 0) append([""]);
      for (const inner of part.parts) append([valueOf(inner, shell)].flat());
    } else if (part.type.endsWith("Expansion")) {
      append([valueOf(part, shell)].flat().flatMap((text) => split(text, shell)));
    } else append([joined(valueOf(part, shell))]);
  }
  shell.simulation.step(fields.length >> 2);
  return fields.filter((field) => field !== undefined);
}

/** What ends a field: IFS's blanks, or one of its other characters with the blanks around it. */
export function separatorOf(shell: Shell): { blanks: string; separator: string } {
  const characters = joined(shell.get("IFS") ?? " \t\n").replace(/[\\\]^-]/g, "\\$&");
  if (!isKnown(characters)) throw new Keep("its IFS is not in the input");
  const [blanks, others] = [`[${characters.replace(/[^ \t\n]/g, "")}]`, `[${characters.replace(/[ \t\n]/g, "")}]`];
  return { blanks, separator: `${blanks}*${others}${blanks}*|${blanks}+` };
}

/** The fields of an unquoted expansion. An undefined one, at either end, only ends the field of the text beside it. */
export function split(text: string, shell: Shell): (string | undefined)[] {
  if (shell.get("IFS") === undefined) return text.split(/[ \t\n]+/).map((piece) => piece || undefined);
  shell.simulation.mayBeSlow(text);
  const { blanks, separator } = separatorOf(shell);
  const pieces: (string | undefined)[] = text.split(compile(separator));
  if (pieces.at(-1) === "") pieces[pieces.length - 1] = undefined;
  const opening = compile(`^(?:${separator})`).exec(text)?.[0];
  if (opening && compile(`^${blanks}+$`).test(opening)) pieces[0] = undefined;
  return pieces;
}

function braces({ parts = [] }: Word, brace: WordPart, shell: Shell): string[] {
  const [, first, last] = /^\{(\d+)\.\.(\d+)\}$/.exec(brace.text) ?? [];
  if (!first && !/^\{[-\w.:,]*,[-\w.:]*\}$/.test(brace.text)) throw new Keep("it uses braces that adopt cannot expand");
  const at = parts.indexOf(brace);
  const [before, after] = [parts.slice(0, at), parts.slice(at + 1)].map((side) =>
    textOf({ value: "", parts: side }, shell),
  );
  const items = first ? range(Number(first), Number(last)) : brace.text.slice(1, -1).split(",");
  return items.map((item) => `${before}${item}${after}`);
}

function joined(value: Value): string {
  return typeof value === "string" ? value : value.join(" ");
}

function valueOf(part: WordPart, shell: Shell): Value {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "Glob":
    case "BraceExpansion":
      return part.text;
    case "DoubleQuoted":
      return textOf({ value: "", parts: part.parts }, shell);
    case "SimpleExpansion":
      return shell.parameter(part.text.slice(1)) ?? "";
    case "ParameterExpansion":
      return parameter(part, shell);
    case "CommandExpansion":
      return substitution(part, shell);
    case "ArithmeticExpansion":
      return calculate(part.expression, shell, (word) => textOf(word, shell));
    default:
      throw new Keep("it uses shell syntax that adopt does not follow");
  }
}

/** `$(< FILE)` gives the file's text, although it has no command that prints it. */
function substitution({ script }: CommandExpansionPart, shell: Shell): string {
  const text = shell.substitute(script);
  const [only, ...more] = script?.commands.map(({ command }) => command) ?? [];
  const [redirect] = only?.type === "Command" && !only.name && more.length === 0 ? only.redirects : [];
  if (redirect?.type !== "Redirect" || redirect.operator !== "<") return text;
  return shell.simulation.subject.container.file(textOf(redirect.target, shell))?.replace(/(?<!\n)\n+$/, "") ?? UNKNOWN;
}

function parameter({ parameter: name, prefix, index, operation }: ParameterExpansionPart, shell: Shell): Value {
  if (prefix === "!" && index) throw new Keep("it uses shell syntax that adopt does not follow");
  let value = shell.parameter(prefix === "!" ? joined(shell.parameter(name) ?? "") : name);
  if (index) {
    const items = [shell.get(name) ?? []].flat();
    const subscript = textOf(index, shell);
    const position = Number(/^[a-z_]\w*$/i.test(subscript) ? shell.text(subscript) : subscript);
    if (subscript === "@" || subscript === "*") value = subscript === "@" || prefix ? items : items.join(" ");
    else value = Number.isInteger(position) ? items.at(position) : UNKNOWN;
  }
  const text = joined(value ?? "");
  const hidden = hasReply(text) ? OPAQUE : UNKNOWN;
  if (prefix === "#") return typeof value === "object" || isKnown(text) ? String((value ?? "").length) : hidden;
  if (!operation) return value ?? "";
  // On a list, an operation applies to each item, or takes some of the items.
  if (operation.type !== "Default" && (typeof value === "object" || name === "*" || index?.value === "*"))
    throw new Keep("it uses shell syntax that adopt does not follow");
  if (operation.type !== "Default")
    return trimmed(text, operation, shell, {
      text: (word) => textOf(word, shell),
      pattern: (word) => patternOf(word, shell),
    });

  const { operator, operand } = operation;
  const absent = value === undefined || (operator.startsWith(":") && text === "");
  // A variable that the input does not set may still come from the kubelet or a Secret, so either side may be used.
  const guessed = !absent && !index && !prefix && /^[A-Z_]/.test(name) && shell.get(name) === undefined;
  const wanted = absent !== operator.endsWith("+");
  const other = wanted || guessed || shell.everyBranch ? textOf(operand, shell) : "";
  if (operator.endsWith("+")) return wanted ? other : "";
  if (operator.endsWith("?")) return absent ? UNKNOWN : (value ?? "");
  // A numeric default is a port, a count or a pause. Another number would name the same Service, so the default is used.
  if (!absent && !(guessed && (isKnown(text) || /^\d+$/.test(other)))) return value ?? "";
  if (operator.endsWith("=")) shell.set(name, other);
  return other;
}
