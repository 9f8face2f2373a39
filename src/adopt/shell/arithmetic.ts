import type { ArithmeticExpression } from "unbash";
import { Keep } from "../keep.ts";
import { lookUp } from "./parameters.ts";
import type { Shell } from "./shell.ts";
import { hasReply, isKnown, stronger, UNKNOWN } from "./values.ts";
import { substitute, textOf } from "./words.ts";

const NAME = /^[a-z_]\w*$/i;

export const OPERATORS: Readonly<Record<string, (a: number, b: number) => number | boolean>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => Math.trunc(a / b),
  "%": (a, b) => a % b,
  "**": (a, b) => a ** b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "&&": (a, b) => a !== 0 && b !== 0,
  "||": (a, b) => a !== 0 || b !== 0,
  ",": (_, b) => b,
};

export function calculate(expression: ArithmeticExpression | undefined, shell: Shell): string {
  return written(expression ? evaluate(expression, shell) : 0);
}

/** The exit status of `(( ))`. */
export function arithmeticStatus(expression: ArithmeticExpression | undefined, shell: Shell): number {
  const result = calculate(expression, shell);
  return (isKnown(result) ? result !== "0" : shell.simulation.choose(`((${expression?.pos}))`)) ? 0 : 1;
}

/** NaN is a number that is not known. */
function written(value: number): string {
  return Number.isNaN(value) ? UNKNOWN : String(Math.min(value, Number.MAX_SAFE_INTEGER));
}

function evaluate(node: ArithmeticExpression, shell: Shell): number {
  switch (node.type) {
    case "ArithmeticGroup":
      return evaluate(node.expression, shell);
    case "ArithmeticCommandExpansion":
      return numberOf(substitute(node.script, shell));
    case "ArithmeticWord": {
      const name = node.value.replace(/^\$/, "");
      const isVariable = NAME.test(name) || /^\$[\d?#]$/.test(node.value);
      return numberOf(isVariable ? String(lookUp(name, shell) ?? "") : textOf(node, shell));
    }
    case "ArithmeticTernary": {
      const [test = NaN, yes = NaN, no = NaN] = [node.test, node.consequent, node.alternate].map((part) =>
        evaluate(part, shell),
      );
      return Number.isNaN(test) ? NaN : test ? yes : no;
    }
    case "ArithmeticUnary": {
      const before = evaluate(node.operand, shell);
      if (node.operator === "!") return combine("==", before, 0);
      if (node.operator.length === 1) return combine(node.operator, 0, before);
      const after = assign(node.operand, combine(node.operator.charAt(0), before, 1), shell);
      return node.prefix ? after : before;
    }
    case "ArithmeticBinary": {
      const { operator, left, right } = node;
      if (operator === "=") return assign(left, evaluate(right, shell), shell);
      const compound = /^[-+*/%]=$/.test(operator);
      const result = combine(compound ? operator.charAt(0) : operator, evaluate(left, shell), evaluate(right, shell));
      return compound ? assign(left, result, shell) : result;
    }
  }
}

function combine(operator: string, a: number, b: number): number {
  const operation = OPERATORS[operator];
  if (!operation) throw unreadable();
  return Number.isNaN(a) || Number.isNaN(b) ? NaN : Number(operation(a, b));
}

function assign(target: ArithmeticExpression, value: number, shell: Shell): number {
  if (target.type !== "ArithmeticWord" || !NAME.test(target.value)) throw unreadable();
  shell.set(target.value, written(value));
  return value;
}

function numberOf(text: string): number {
  if (hasReply(text)) throw stronger();
  if (!isKnown(text)) return NaN;
  // Bash would evaluate any other text as an expression, and a subscript in it can run commands.
  if (!/^\s*-?\d*\s*$/.test(text)) throw unreadable();
  return Number(text);
}

function unreadable(): Keep {
  return new Keep("it uses arithmetic that adopt does not follow");
}
