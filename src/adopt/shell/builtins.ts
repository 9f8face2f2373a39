import { Keep } from "../keep.ts";
import type { Program } from "./command.ts";
import { test } from "./conditions.ts";
import { optionReader } from "./options.ts";
import { Jump, type Shell } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";
import { split } from "./words.ts";

const ESCAPES: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t", "\\": "\\" };
const readOptions = optionReader("r a= t=");

export function unescaped(text: string): string {
  return text.replace(/\\([nrt\\])/g, (_, letter: string) => ESCAPES[letter] ?? "");
}

function jump(kind: Jump["kind"]): Program {
  return ([count], shell) => {
    if (shell.everyBranch) return 0;
    if (count !== undefined && !/^-?\d+$/.test(count)) throw new Keep("its exit status is not in the input");
    throw new Jump(kind, Number(count ?? (kind === "exit" || kind === "return" ? shell.status : 1)));
  };
}

/** Applies leading flags such as `-eu` and `-o pipefail`, and gives the other letters and the operands. */
export function shellFlags(args: readonly string[], shell: Shell): { letters: string; operands: string[] } {
  const operands = [...args];
  let letters = "";
  while (/^[-+]/.test(operands[0] ?? "")) {
    const flag = operands.shift() ?? "";
    if (flag === "--" || flag === "-") break;
    if (!/^[-+][aceEfuvxol]+$/.test(flag)) throw new Keep("it passes an option that is not known to be harmless");
    const name = flag.includes("o") ? operands.shift() : undefined;
    if (flag.includes("e") || name === "errexit") shell.errexit = flag.startsWith("-");
    if (name === "pipefail") shell.pipefail = flag.startsWith("-");
    letters += flag;
  }
  return { letters, operands };
}

function testStatus(args: readonly string[], shell: Shell): number {
  const result = test(args, shell);
  return result === undefined ? 2 : Number(!result);
}

export const BUILTINS: Readonly<Record<string, Program>> = {
  ":": () => 0,
  true: () => 0,
  false: () => 1,
  break: jump("break"),
  continue: jump("continue"),
  return: jump("return"),
  exit: jump("exit"),
  test: testStatus,
  "[": (args, shell) => (args.at(-1) === "]" ? testStatus(args.slice(0, -1), shell) : 2),
  let: (args, shell) => shell.runText(`((${args.join(",")}))`),
  eval: (args, shell) => shell.runText(args.join(" ")),

  echo(args, shell) {
    const flags = /^-[neE]+$/.test(args[0] ?? "") ? (args[0] ?? "") : "";
    const text = args.slice(flags ? 1 : 0).join(" ");
    shell.print((flags.includes("e") ? unescaped(text) : text) + (flags.includes("n") ? "" : "\n"));
    return 0;
  },
  printf(args, shell) {
    const [format = "", ...values] = args.slice(args[0] === "--" ? 1 : 0);
    if (format === "-v") throw new Keep("it sets variables that adopt cannot name");
    for (let before = Infinity; values.length < before;) {
      before = values.length;
      shell.print(
        unescaped(format).replace(/%[-\d.]*[a-z%]/g, (spec) => (spec === "%%" ? "%" : (values.shift() ?? ""))),
      );
      if (values.length === 0) break;
    }
    return 0;
  },
  set(args, shell) {
    const { operands } = shellFlags(args, shell);
    if (operands.length > 0 || args.includes("--")) shell.args = operands;
    return 0;
  },
  shift([count = "1"], shell) {
    shell.args = shell.args.slice(Number(count));
    shell.simulation.changed = true;
    return 0;
  },
  unset(names, shell) {
    for (const name of names) shell.set(name, undefined);
    return 0;
  },
  read(args, shell) {
    const options = readOptions(args);
    const input = shell.read();
    const [line = "", ...rest] = input.split("\n");
    shell.streams.stdin.text = rest.join("\n");
    const fields = split(line, shell).filter(Boolean);
    const hidden = isKnown(line) ? undefined : hasReply(line) ? OPAQUE : UNKNOWN;
    if (options.has("a")) shell.set(options.get("a") ?? "", fields);
    const separator = String(shell.get("IFS") ?? " ").charAt(0);
    options.operands.forEach((name, index, { length }) =>
      shell.set(name, hidden ?? fields.slice(index, index === length - 1 ? undefined : index + 1).join(separator)),
    );
    return Number(input === "");
  },
  wait(args, shell) {
    if (args.length > 0 && args.length < shell.simulation.backgroundJobs && !shell.everyBranch)
      throw new Keep("it waits for only some of its background jobs");
    shell.simulation.backgroundJobs = 0;
    return 0;
  },
  trap([handler = ""], shell) {
    // A handler decides nothing about the wait, but it must be harmless too.
    if (shell.everyBranch && handler !== "-") shell.runText(handler);
    return 0;
  },
};
