// The arithmetic with which scripts count their tries: sums, differences, comparisons and assignments.
import type { ArithmeticExpression, Word } from "unbash";
import { Keep } from "../keep.ts";
import type { Shell } from "./shell.ts";
import { hasReply, isKnown, stronger, UNKNOWN } from "./values.ts";

/** Gives the text of a word. */
export type Expand = (word: Pick<Word, "value" | "parts"> | undefined) => string;

const NAME = /^[a-z_]\w*$/i;

export const OPERATORS: Readonly<Record<string, (a: number, b: number) => number | boolean>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
};
/** These are not worked out. Their result is not known, which is enough where it only sets a pause. */
const OTHER_OPERATORS = /^(\*\*?|\/|%|<<|>>)$/;

export function calculate(expression: ArithmeticExpression | undefined, shell: Shell, expand: Expand): string {
  const assign = (target: ArithmeticExpression, value: number): number => {
    if (target.type !== "ArithmeticWord" || !NAME.test(target.value)) throw unreadable();
    shell.set(target.value, written(value));
    return value;
  };
  const evaluate = (node: ArithmeticExpression): number => {
    if (node.type === "ArithmeticGroup") return evaluate(node.expression);
    if (node.type === "ArithmeticCommandExpansion") return numberOf(shell.substitute(node.script));
    if (node.type === "ArithmeticWord") {
      const name = node.value.replace(/^\$/, "");
      const isVariable = NAME.test(name) || /^\$[\d?#]$/.test(node.value);
      return numberOf(isVariable ? String(shell.parameter(name) ?? "") : expand(node));
    }
    if (node.type === "ArithmeticUnary" && node.operator === "++") {
      const before = evaluate(node.operand);
      const after = assign(node.operand, before + 1);
      return node.prefix ? after : before;
    }
    if (node.type !== "ArithmeticBinary") throw unreadable();
    const { operator, left, right } = node;
    if (operator === "=") return assign(left, evaluate(right));
    if (operator === "+=") return assign(left, evaluate(left) + evaluate(right));
    const [a, b, operation] = [evaluate(left), evaluate(right), OPERATORS[operator]];
    if (!operation && !OTHER_OPERATORS.test(operator)) throw unreadable();
    return !operation || Number.isNaN(a + b) ? NaN : Number(operation(a, b));
  };
  return written(expression ? evaluate(expression) : 0);
}

/** NaN is a number that is not known. */
function written(value: number): string {
  return Number.isSafeInteger(value) ? String(value) : UNKNOWN;
}

function numberOf(text: string): number {
  if (hasReply(text)) throw stronger();
  if (!isKnown(text)) return NaN;
  // A shell reads 010 as octal. Bash evaluates other text as an expression, in which a subscript can run commands.
  if (!/^\s*(0|-?[1-9]\d*)?\s*$/.test(text)) throw unreadable();
  return Number(text);
}

function unreadable(): Keep {
  return new Keep("it uses arithmetic that adopt does not follow");
}
