import type { ParameterOperation } from "unbash";
import { Keep } from "../keep.ts";
import { compile } from "./patterns.ts";
import { bounded, type Shell, type Value } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";
import { patternOf, textOf } from "./words.ts";

const MAX_TRIMMED = 2048;

export function lookUp(name: string, shell: Shell): Value | undefined {
  if (/^\d+$/.test(name)) return name === "0" ? shell.name : shell.args[Number(name) - 1];
  switch (name) {
    case "@":
      return shell.args;
    case "*":
      return shell.args.join(" ");
    case "#":
      return String(shell.args.length);
    case "?":
      return String(shell.status);
    case "SECONDS":
      return String(shell.simulation.clock());
    case "BASH_SOURCE":
      return shell.name;
    case "$":
    case "!":
    case "RANDOM":
      return UNKNOWN;
    default:
      return shell.text(name);
  }
}

/** `${x%pattern}`, `${x/a/b}`, `${x:1:2}` and `${x,,}`. */
export function trimmed(text: string, operation: ParameterOperation, shell: Shell): string {
  const result = apply(text.slice(0, MAX_TRIMMED), operation, shell);
  if (hasReply(text)) return OPAQUE;
  // What a pattern does to text that is not known cannot be known either, unless it cuts that text off whole.
  return text.length <= MAX_TRIMMED && (isKnown(text) || operation.type === "Remove") ? result : UNKNOWN;
}

function apply(text: string, operation: ParameterOperation, shell: Shell): string {
  switch (operation.type) {
    case "Remove": {
      const pattern = compile(`^(?:${patternOf(operation.operand, shell)})$`);
      const fromStart = operation.operator.startsWith("#");
      const longest = operation.operator.length === 2;
      shell.simulation.step(text.length >> 3);
      for (let tried = 0; tried <= text.length; tried++) {
        const at = fromStart === longest ? text.length - tried : tried;
        const [head, tail] = [text.slice(0, at), text.slice(at)];
        if (pattern.test(fromStart ? head : tail)) return fromStart ? tail : head;
      }
      return text;
    }
    case "Replace": {
      const { operator } = operation;
      const source = `${operator === "/#" ? "^" : ""}${patternOf(operation.pattern, shell)}${operator === "/%" ? "$" : ""}`;
      const replacement = textOf(operation.replacement, shell);
      return bounded(text.replace(compile(source, operator === "//" ? "g" : ""), () => replacement));
    }
    case "Slice": {
      const offset = Number(textOf(operation.offset, shell));
      const length = operation.length ? Number(textOf(operation.length, shell)) : Infinity;
      return Number.isNaN(offset + length) ? UNKNOWN : text.slice(offset).slice(0, length);
    }
    case "CaseModification":
      if (operation.operator.length === 1 || operation.operand?.text) return UNKNOWN;
      return operation.operator === "^^" ? text.toUpperCase() : text.toLowerCase();
    default:
      throw new Keep("it uses shell syntax that adopt does not follow");
  }
}
