// Programs that run another one.
import { Keep } from "../keep.ts";
import { BITNAMI_LIBRARY } from "./bitnami.ts";
import { shellFlags } from "./builtins.ts";
import { optionReader } from "./options.ts";
import { Jump, type Program, type Shell } from "./shell.ts";
import { isKnown } from "./values.ts";

const SHEBANG = /^#! ?\S*\/(?:env +)?(?:ba|a|da)?sh\b(.*)/;

/** A new shell process gets only the exported variables, and none of the functions or flags. */
function newShell(shell: Shell, work: (child: Shell) => number): number {
  return shell.subshell((child) => {
    const variables = new Map([...child.variables].filter(([name]) => child.isExported(name)));
    const flags = { errexit: false, pipefail: false, tested: false, exportsAll: false, hasBitnamiFunctions: false };
    return work(Object.assign(child, flags, { variables, functions: new Map(), args: [] }));
  });
}

/** Follows a mounted file that is run as a program. */
export function runScript(text: string, path: string, args: readonly string[], shell: Shell): number {
  const flags = SHEBANG.exec(text)?.[1];
  if (text.startsWith("#!") && flags === undefined) throw new Keep("it runs a script that is not shell");
  return newShell(shell, (child) => {
    shellFlags(flags?.trim().split(/\s+/) ?? [], child);
    return Object.assign(child, { name: path, args }).runText(text);
  });
}

function scriptAt(path: string, shell: Shell): string {
  const text = shell.simulation.subject.container.file(path);
  if (text === undefined) throw new Keep("it runs a script that is not in the input");
  return text;
}

const sh: Program = (args, shell, launch) =>
  newShell(shell, (child) => {
    const { letters, operands } = shellFlags(args, child);
    const [first, ...rest] = operands;
    if (first === undefined) {
      const text = child.read();
      if (!isKnown(text)) throw new Keep("it runs whatever its input holds");
      return child.runText(text);
    }
    if (letters.includes("c"))
      return Object.assign(child, { name: rest[0] ?? "sh", args: rest.slice(1) }).runText(first);
    if (/(^|\/)wait.for(-it)?\.sh$/.test(first) && child.simulation.subject.container.file(first) === undefined)
      return launch(operands, child);
    return Object.assign(child, { name: first, args: rest }).runText(scriptAt(first, child));
  });

const source: Program = ([path = ""], shell) => {
  if (BITNAMI_LIBRARY.test(path) && shell.simulation.subject.container.program(path) === undefined) {
    shell.hasBitnamiFunctions = true;
    return 0;
  }
  try {
    return shell.runText(scriptAt(path, shell));
  } catch (thrown) {
    if (thrown instanceof Jump && thrown.kind === "return") return thrown.count;
    throw thrown;
  }
};

/** A program that runs its operands, after `skip` of its own. */
function wrapper(spec: string, skip?: (operands: readonly string[]) => number): Program {
  const read = optionReader(spec, { stopAtOperand: true });
  return (args, shell, launch) => {
    const { operands } = read(args);
    return shell.subshell((child) => launch(operands.slice(skip?.(operands)), child));
  };
}

/** Which programs an image has is not known, so a script must wait for the same things with and without each. */
const isInstalled: Program = (args, shell) => {
  shell.print(`${args.at(-1)}\n`);
  return Number(!shell.simulation.choose(`command -v ${args.at(-1)}`));
};

export const LAUNCHERS: Readonly<Record<string, Program>> = {
  sh,
  ash: sh,
  bash: sh,
  dash: sh,
  source,
  ".": source,
  which: isInstalled,
  type: isInstalled,
  busybox: wrapper(""),
  time: wrapper("p"),
  tini: wrapper("g s"),
  "dumb-init": wrapper("c|single-child"),
  // Old BusyBox takes the time as `-t SECONDS`.
  timeout: wrapper("t= s|signal= k|kill-after= foreground preserve-status", ([first = ""]) =>
    Number(/^[\d\p{Co}]/u.test(first)),
  ),
  command: (args, shell, launch) =>
    /^-[vV]$/.test(args[0] ?? "") ? isInstalled(args, shell, launch) : launch(args, shell),

  exec(args, shell, launch) {
    const status = launch(args, shell);
    if (args.length === 0 || shell.everyBranch) return status;
    throw new Jump("exit", status);
  },
  env: (args, shell, launch) =>
    shell.subshell((child) => {
      const words = [...args];
      for (let match; (match = /^(\w+)=(.*)$/s.exec(words[0] ?? "")); words.shift()) {
        child.set(match[1] ?? "", match[2]);
        child.exported.add(match[1] ?? "");
      }
      if (words.length === 0) throw new Keep("it reads its whole environment");
      return launch(words, child);
    }),
};
