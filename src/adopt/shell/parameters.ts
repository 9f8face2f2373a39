import type { ParameterOperation, Word } from "unbash";
import { Keep } from "../keep.ts";
import type { Expand } from "./arithmetic.ts";
import { compile } from "./patterns.ts";
import { bounded, type Shell } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";

const MAX_TRIMMED = 2048;

/** Give the text of a word, and the source of a RegExp for a word that is a pattern. */
export interface Expanders {
  text: Expand;
  pattern(word: Word): string;
}

/** `${x%pattern}`, `${x/a/b}`, `${x:1:2}` and `${x,,}`. */
export function trimmed(text: string, operation: ParameterOperation, shell: Shell, expand: Expanders): string {
  const result = apply(text.slice(0, MAX_TRIMMED), operation, shell, expand);
  if (hasReply(text)) return OPAQUE;
  // `${URL#*@}` cuts off a password that is not known, and leaves a known host. Other operations may match within it.
  return text.length <= MAX_TRIMMED && (isKnown(text) || operation.type === "Remove") ? result : UNKNOWN;
}

function apply(text: string, operation: ParameterOperation, shell: Shell, expand: Expanders): string {
  switch (operation.type) {
    case "Remove": {
      const pattern = compile(`^(?:${expand.pattern(operation.operand)})$`);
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
      const source = `${operator === "/#" ? "^" : ""}${expand.pattern(operation.pattern)}${operator === "/%" ? "$" : ""}`;
      // Bash replaces nothing for an empty pattern, and may put the match in place of an `&`.
      if (source === "") return text;
      if (operation.replacement?.text.includes("&")) return UNKNOWN;
      const replacement = expand.text(operation.replacement);
      return bounded(text.replace(compile(source, operator === "//" ? "g" : ""), () => replacement));
    }
    case "Slice": {
      const offset = Number(expand.text(operation.offset));
      const length = operation.length ? Number(expand.text(operation.length)) : Infinity;
      return Number.isNaN(offset + length) ? UNKNOWN : text.slice(offset).slice(0, length);
    }
    case "CaseModification":
      if (operation.operator.length === 1 || operation.operand?.text) return UNKNOWN;
      return operation.operator === "^^" ? text.toUpperCase() : text.toLowerCase();
    default:
      throw new Keep("it uses shell syntax that adopt does not follow");
  }
}
