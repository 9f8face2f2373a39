import { Keep } from "../keep.ts";
import { test } from "./conditions.ts";
import { optionReader } from "./options.ts";
import { compile, unescaped } from "./patterns.ts";
import { Jump, type Program, type Shell } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";
import { separatorOf, split } from "./words.ts";

const readOptions = optionReader("r a= t=");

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
    if (flag.includes("a") || name === "allexport") shell.exportsAll = flag.startsWith("-");
    if (name === "pipefail") shell.pipefail = flag.startsWith("-");
    letters += flag;
  }
  return { letters, operands };
}

/** What a conversion with a width, or any but `%s` and `%d`, makes of a value is not worked out. */
function formatted(spec: string, value: string): string {
  if (spec === "%s" || (spec === "%d" && /^(0|[1-9]\d*)$/.test(value))) return value;
  return hasReply(value) ? OPAQUE : UNKNOWN;
}

const read: Program = (args, shell) => {
  const options = readOptions(args);
  const [line = "", ...later] = shell.read().split("\n");
  shell.streams.stdin.text = later.join("\n");
  const { blanks, separator } = separatorOf(shell);
  const isPlain = isKnown(line) && (options.has("r") || !line.includes("\\"));
  const hidden = isPlain ? undefined : hasReply(line) ? OPAQUE : UNKNOWN;
  const fieldsIn = (text: string) => split(text, shell).filter((field) => field !== undefined);
  if (options.has("a")) shell.set(options.get("a") ?? "", fieldsIn(line));
  shell.simulation.mayBeSlow(line);
  let rest = line.replace(compile(`^${blanks}+|${blanks}+$`, "g"), "");
  const names = options.operands.length > 0 ? options.operands : ["REPLY"];
  for (const [index, name] of names.entries()) {
    const end = compile(separator).exec(rest);
    // The last name takes all the fields that are left, with their separators.
    const takesAll = !end || (index === names.length - 1 && fieldsIn(rest).length > 1);
    shell.set(name, hidden ?? (takesAll ? rest : rest.slice(0, end.index)));
    rest = takesAll ? "" : rest.slice(end.index + end[0].length);
  }
  // A file that is not in the input is taken to end its line.
  return Number(later.length === 0 && isKnown(line));
};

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
  let: (args, shell) => args.reduce((_, expression) => shell.runText(`((${expression}))`), 1),
  eval: (args, shell) => shell.runText(args.join(" ")),

  echo(args, shell) {
    const flags = /^-[neE]+$/.test(args[0] ?? "") ? (args[0] ?? "") : "";
    const text = args.slice(flags ? 1 : 0).join(" ");
    // Without -e, dash reads escapes, and bash and BusyBox do not.
    shell.print(
      (flags.includes("e") ? unescaped(text) : text.replace(/\\[\\abcefnrtv0]/g, UNKNOWN)) +
        (flags.includes("n") ? "" : "\n"),
    );
    return 0;
  },
  printf(args, shell) {
    const [format = "", ...values] = args.slice(args[0] === "--" ? 1 : 0);
    if (format === "-v") throw new Keep("it sets variables that adopt cannot name");
    for (let before = Infinity; values.length < before;) {
      before = values.length;
      shell.print(
        unescaped(format).replace(/%[^a-z%]*[a-z%]/gi, (spec) =>
          spec === "%%" ? "%" : formatted(spec, values.shift() ?? ""),
        ),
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
    if (!/^\d+$/.test(count)) throw new Keep("it uses shell syntax that adopt does not follow");
    shell.args = shell.args.slice(Number(count));
    shell.simulation.changed = true;
    return 0;
  },
  unset(names, shell) {
    for (const name of names) shell.set(name, undefined);
    return 0;
  },
  read,
  wait(args, shell) {
    if (args.length > 0 && args.length < shell.simulation.backgroundJobs && !shell.everyBranch)
      throw new Keep("it waits for only some of its background jobs");
    shell.simulation.backgroundJobs = 0;
    return 0;
  },
  trap([handler = ""], shell) {
    // A handler does not change what is waited for, but it may have an effect, so its commands are read.
    if (shell.everyBranch && handler !== "-") shell.runText(handler);
    return 0;
  },
};
