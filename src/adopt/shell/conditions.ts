import type { TestExpression, Word } from "unbash";
import { Keep } from "../keep.ts";
import { OPERATORS } from "./arithmetic.ts";
import { compile, fromExtended } from "./patterns.ts";
import type { Shell } from "./shell.ts";
import { hasReply, isKnown, type Match, stronger, UNKNOWN } from "./values.ts";
import { patternOf, textOf } from "./words.ts";

const NUMERIC: Readonly<Record<string, string>> = {
  "-eq": "==",
  "-ne": "!=",
  "-lt": "<",
  "-le": "<=",
  "-gt": ">",
  "-ge": ">=",
};

/** `test` and `[`. Undefined is the error that a missing operand gives. */
export function test(args: readonly string[], shell: Shell): boolean | undefined {
  const [first = "", second = "", third = ""] = args;
  if (args.length === 3 && (/^(==?|!=)$/.test(second) || Object.hasOwn(NUMERIC, second)))
    return binary(first, second, third, shell);
  for (const joint of ["-o", "-a"]) {
    const at = args.indexOf(joint, 1);
    if (at < 0) continue;
    const sides = [test(args.slice(0, at), shell), test(args.slice(at + 1), shell)];
    return sides.includes(undefined) ? undefined : joint === "-o" ? sides.some(Boolean) : sides.every(Boolean);
  }
  if (first === "!" && args.length > 1) {
    const result = test(args.slice(1), shell);
    return result === undefined ? undefined : !result;
  }
  if (args.length <= 1) return unary("-n", first, shell);
  if (args.length === 2) return /^-[a-zA-Z]$/.test(first) ? unary(first, second, shell) : undefined;
  throw unreadable();
}

/** `[[ ]]`. Both sides of `&&` and `||` are read, since either may hold a command. */
export function extendedTest(node: TestExpression, shell: Shell): boolean {
  switch (node.type) {
    case "TestGroup":
      return extendedTest(node.expression, shell);
    case "TestNot":
      return extendedTest(node.operand, shell) === (node.negations.length % 2 === 0);
    case "TestLogical": {
      const results = node.operands.map((operand) => extendedTest(operand, shell));
      return node.operator === "&&" ? results.every(Boolean) : results.some(Boolean);
    }
    case "TestUnary":
      return unary(node.operator, textOf(node.operand, shell), shell);
    case "TestBinary": {
      const left = textOf(node.left, shell);
      if (/^(==?|!=)$/.test(node.operator)) return matchesGlob(left, node.right, shell) === (node.operator !== "!=");
      if (node.operator === "=~") return matchesRegExp(left, node.right, shell);
      const number = (text: string) => (/^[a-z_]\w*$/i.test(text) ? shell.text(text) : text) || "0";
      return binary(number(left), node.operator, number(textOf(node.right, shell)), shell) === true;
    }
  }
}

export function matchesGlob(text: string, word: Word, shell: Shell): boolean {
  const source = patternOf(word, shell);
  if (source === "[^]*") return true;
  if (isKnown(text) && isKnown(source)) return compile(`^(?:${source})$`).test(text);
  const match = source.includes("[^]*") ? "part" : "whole";
  return equal(text, source.replaceAll("[^]*", "").replace(/\\(.)/g, "$1"), shell, match);
}

function matchesRegExp(text: string, word: Word, shell: Shell): boolean {
  const source = patternOf(word, shell, fromExtended);
  const known = isKnown(text) && isKnown(source);
  const match = known ? compile(source).exec(text) : null;
  shell.set("BASH_REMATCH", known ? Array.from(match ?? [], (group = "") => group) : Array(10).fill(UNKNOWN));
  return known ? match !== null : equal(text, source, shell, /^\^.*\$$/.test(source) ? "whole" : "part");
}

function unary(operator: string, operand: string, shell: Shell): boolean {
  const { simulation } = shell;
  if (operator === "-v") return shell.text(operand) !== undefined;
  if (operator === "-z") return !unary("-n", operand, shell);
  if (operator === "-n" && hasReply(operand)) return simulation.replies.present(operand);
  if (operator === "-n")
    return (
      operand.replaceAll(UNKNOWN, "") !== "" || (operand !== "" && simulation.choose(`-n ${simulation.command?.pos}`))
    );
  if (operand === "") return false;
  const exists = /^-[efr]$/.test(operator) && simulation.subject.container.file(operand) !== undefined;
  return exists || simulation.choose(`${operator} ${operand}`);
}

function equal(left: string, right: string, shell: Shell, match?: Match): boolean {
  const { simulation } = shell;
  if (hasReply(right) && !hasReply(left)) return equal(right, left, shell, match);
  if (hasReply(left))
    return right === "" ? !simulation.replies.present(left) : simulation.replies.is(left, right, match);
  return isKnown(left + right) ? left === right : simulation.choose(`= ${simulation.command?.pos} ${left} ${right}`);
}

function binary(left: string, operator: string, right: string, shell: Shell): boolean | undefined {
  if (/^(==?|!=)$/.test(operator)) return equal(left, right, shell) === (operator !== "!=");
  const compare = OPERATORS[NUMERIC[operator] ?? ""];
  if (!compare) throw unreadable();
  if (hasReply(left + right)) {
    if (operator === "-eq" || operator === "-ne") return equal(left, right, shell) === (operator === "-eq");
    // The outcome changes at one count, which a reply that is up is taken to have reached.
    const least = Number(right) + Number(operator === "-gt" || operator === "-le");
    if (!Number.isSafeInteger(least) || least < 1 || !shell.simulation.replies.atLeast(left, least)) throw stronger();
    return compare(least, Number(right)) === true;
  }
  if (!isKnown(left + right)) return shell.simulation.choose(`${operator} ${shell.simulation.command?.pos}`);
  if (![left, right].every((side) => /^\s*-?\d+\s*$/.test(side))) return undefined;
  return compare(Number(left), Number(right)) === true;
}

function unreadable(): Keep {
  return new Keep("it uses a test that adopt does not follow");
}
