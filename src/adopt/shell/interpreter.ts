import type { AndOr, ArithmeticExpression, Case, For, If, Pipeline, Statement, SyntaxNode } from "unbash";
import { Keep } from "../keep.ts";
import { calculate } from "./arithmetic.ts";
import { call, simpleCommand } from "./command.ts";
import { extendedTest, matchesGlob } from "./conditions.ts";
import { redirected } from "./redirects.ts";
import { Jump, type Shell } from "./shell.ts";
import { isKnown, UNKNOWN } from "./values.ts";
import { fieldsOf, textOf } from "./words.ts";

/** Deep enough for a function that retries by calling itself, and far from the end of Node's stack. */
const MAX_DEPTH = 600;

/** Follows one node of a script, and gives its exit status. */
export function interpret(node: SyntaxNode, shell: Shell): number {
  const { simulation } = shell;
  const outer = simulation.command;
  const text = simulation.subject.scripts.commands.get(node);
  if (text !== undefined) simulation.subject.scripts.visited.add((simulation.command = node));
  try {
    simulation.step();
    if (++simulation.depth > MAX_DEPTH) throw new Keep("its script is nested too deeply to follow");
    return follow(node, shell);
  } catch (thrown) {
    if (thrown instanceof Keep) thrown.command ??= text;
    throw thrown;
  } finally {
    simulation.depth--;
    simulation.command = outer;
  }
}

function follow(node: SyntaxNode, shell: Shell): number {
  switch (node.type) {
    case "Script":
    case "CompoundList":
      return node.commands.reduce((_, each) => (shell.status = statement(each, shell)), 0);
    case "Command":
      return exitOnError(simpleCommand(node, shell), shell);
    case "AndOr":
      return andOr(node, shell);
    case "Pipeline":
      return pipeline(node, shell);
    case "If":
      return ifElse(node, shell);
    case "Case":
      return caseOf(node, shell);
    case "While":
      return loop(node.body, shell, () => (tested(node.clause, shell) === 0) === (node.kind === "while"));
    case "For":
      return forLoop(node, shell);
    case "ArithmeticFor":
      return loop(node.body, shell, (turn) => {
        calculate(turn === 0 ? node.initialize : node.update, shell, (word) => textOf(word, shell));
        return !node.test || arithmeticStatus(node.test, shell) === 0;
      });
    case "BraceGroup":
      return shell.run(node.body);
    case "Subshell":
      return exitOnError(
        shell.subshell((child) => child.run(node.body)),
        shell,
      );
    case "Redirected":
      return redirected(node.redirects, shell, () => shell.run(node.command));
    case "Function":
      shell.functions.set(node.name.value, node);
      shell.simulation.uncalled.set(node, () => call(node, [UNKNOWN], shell));
      return 0;
    case "TestCommand":
      return exitOnError(extendedTest(node.expression, shell) ? 0 : 1, shell);
    case "ArithmeticCommand":
      return arithmeticStatus(node.expression, shell);
    default:
      throw new Keep(`it uses ${node.type.toLowerCase()}, which adopt does not follow`);
  }
}

/** The exit status of `(( ))`. */
function arithmeticStatus(expression: ArithmeticExpression | undefined, shell: Shell): number {
  const result = calculate(expression, shell, (word) => textOf(word, shell));
  return (isKnown(result) ? result !== "0" : shell.simulation.choose(`((${expression?.pos}))`)) ? 0 : 1;
}

function statement({ command, background }: Statement, shell: Shell): number {
  if (!background) return shell.run(command);
  shell.simulation.backgroundJobs++;
  shell.subshell((child) => child.run(command));
  return 0;
}

function exitOnError(status: number, shell: Shell): number {
  if (status !== 0 && shell.errexit && !shell.tested && !shell.everyBranch) throw new Jump("exit", status);
  return status;
}

function tested(node: SyntaxNode, shell: Shell): number {
  const before = shell.tested;
  shell.tested = true;
  try {
    return shell.run(node);
  } finally {
    shell.tested = before;
  }
}

function andOr({ commands, operators }: AndOr, shell: Shell): number {
  return commands.reduce((status, command, index) => {
    if (index > 0 && (status === 0) !== (operators[index - 1] === "&&") && !shell.everyBranch) return status;
    return index === commands.length - 1 ? shell.run(command) : tested(command, shell);
  }, 0);
}

function pipeline({ commands, operators, prefixes }: Pipeline, shell: Shell): number {
  let { stdin } = shell.streams;
  let status = 0;
  for (const [index, command] of commands.entries()) {
    const stdout = index === commands.length - 1 ? shell.streams.stdout : { text: "" };
    const streams = { stdin, stdout, ...(operators[index] === "|&" && { stderr: stdout }) };
    const own =
      commands.length === 1 ? tested(command, shell) : shell.subshell((child) => tested(command, child), streams);
    if (own !== 0 || !shell.pipefail) status = own;
    stdin = stdout;
  }
  const negations = prefixes.filter(({ type }) => type === "Negation").length;
  return negations === 0 ? exitOnError(status, shell) : Number((status === 0) === (negations % 2 === 1));
}

function ifElse(node: If, shell: Shell): number {
  for (const { clause, then } of [node, ...node.elif]) {
    const taken = tested(clause, shell) === 0;
    if (shell.everyBranch) shell.run(then);
    else if (taken) return shell.run(then);
  }
  return node.else ? shell.run(node.else) : 0;
}

function caseOf({ word, items }: Case, shell: Shell): number {
  const text = textOf(word, shell);
  for (const { pattern, body, terminator = ";;" } of items) {
    if (terminator !== ";;") throw new Keep(`it uses ${terminator}, which adopt does not follow`);
    if (shell.everyBranch) shell.run(body);
    else if (pattern.some((each) => matchesGlob(text, each, shell))) return shell.run(body);
  }
  return 0;
}

function forLoop({ name, wordlist, body }: For, shell: Shell): number {
  const items = wordlist?.flatMap((word) => fieldsOf(word, shell)) ?? [...shell.args];
  const countsTries = items.length > 10 && Number(items[0]) <= 1 && items.every((item) => /^\d+$/.test(item));
  return loop(body, shell, (turn) => {
    // Skips from the third try to the last, since only the last shows whether the script gives up and goes on.
    if (countsTries && turn === 3 && shell.simulation.retried) items.splice(turn, items.length - turn - 1);
    if (turn < items.length || (shell.everyBranch && turn === 0)) shell.set(name.value, items[turn] ?? UNKNOWN);
    return turn < items.length;
  });
}

function loop(body: SyntaxNode, shell: Shell, goesOn: (turn: number) => boolean): number {
  let status = 0;
  // When every branch is taken, a second turn shows what the body's commands do with the values that the first turn set.
  for (let turn = 0; !shell.everyBranch || turn < 2; turn++) {
    try {
      if (!goesOn(turn) && !shell.everyBranch) break;
      status = shell.run(body);
    } catch (thrown) {
      if (!(thrown instanceof Jump) || thrown.kind === "exit" || thrown.kind === "return") throw thrown;
      if (--thrown.count > 0) throw thrown;
      status = 0;
      if (thrown.kind === "break") break;
    }
  }
  return status;
}
