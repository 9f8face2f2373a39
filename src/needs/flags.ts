import { cut, didYouMean, quoted } from "../util/text.ts";
import type { Origin } from "./need.ts";

const WITH_VALUE = ["--namespace", "--selector", "--field-selector", "--for", "--min", "--priority-class"] as const;
const SWITCHES = ["--optional", "--same-node", "--same-image", "--all", "--all-namespaces"] as const;
const SHORT = new Map([
  ["-n", "--namespace"],
  ["-l", "--selector"],
  ["-A", "--all-namespaces"],
]);

export const FLAGS = [...WITH_VALUE, ...SWITCHES];
type Flag = (typeof FLAGS)[number];

export interface Arguments {
  positional: string[];
  /** Each flag's distinct values. A switch that is on has the value "true". */
  flags: Map<Flag, string[]>;
  /** For each flag in turn, how many positional words came before it. */
  flagsAfter: number[];
}

/** Flags that come along when a `kubectl wait` line is pasted. */
const KUBECTL_ONLY: readonly [RegExp, string][] = [
  [
    /^--timeout$/,
    "a need has no timeout of its own; remove --timeout, and set kubeneeds.io/timeout (a policy's timeout, or wait's --timeout)",
  ],
  [/^(-f|--filename)$/, "a need cannot read a file; name the object as TYPE/NAME"],
  [
    /^--(context|kubeconfig|cluster)$/,
    "a need is checked in the dependent's own cluster; remove the flag that picks one",
  ],
];

const CALLER_ONLY: Partial<Record<Flag, string>> = {
  "--all-namespaces": "the gate looks in one namespace; write one need per namespace, each with -n",
  "--field-selector": "--field-selector works in check and wait only; use a name, -l or --for jsonpath={.path}=VALUE",
};

export function readFlags(words: readonly string[], origin: Origin): Arguments {
  const positional: string[] = [];
  const flags = new Map<Flag, string[]>();
  const flagsAfter: number[] = [];
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? "";
    if (!word.startsWith("-")) {
      positional.push(word);
      continue;
    }
    const [typed, attached] = splitFlag(word);
    const flag = lookUp(typed);
    if (origin !== "caller" && CALLER_ONLY[flag]) throw new SyntaxError(CALLER_ONLY[flag]);
    let value = attached;
    if (SWITCHES.some((name) => name === flag)) {
      value = (value ?? (/^(true|false)$/i.test(words[at + 1] ?? "") ? words[++at] : "true"))?.toLowerCase();
      if (value !== "true" && value !== "false") throw new SyntaxError(`${flag} takes no value`);
    } else {
      value = (value ?? words[++at])?.trim();
      if (!value || /^-\D/.test(value)) throw new SyntaxError(`${typed} has no value; give it one, or remove it`);
    }
    const values = flags.get(flag) ?? [];
    if (!values.includes(value)) values.push(value);
    flags.set(flag, values);
    flagsAfter.push(positional.length);
  }
  return { positional, flags, flagsAfter };
}

function splitFlag(word: string): [string, string?] {
  const [name, value] = cut(word, "=");
  // `-ndata` is `-n data`, but `-namespace` is a long flag that lost a dash.
  if (SHORT.has(word.slice(0, 2)) && name.length > 2 && name !== "-namespace") return [word.slice(0, 2), word.slice(2)];
  return [name, value];
}

function lookUp(typed: string): Flag {
  const flag = FLAGS.find((name) => name === (SHORT.get(typed) ?? typed));
  if (flag) return flag;
  const habit = KUBECTL_ONLY.find(([pattern]) => pattern.test(typed));
  const all = "; a need takes -n, -l, --for, --min, --optional, --same-node, --same-image and --priority-class";
  throw new SyntaxError(habit?.[1] ?? `unknown flag ${quoted(typed)}${didYouMean(typed, FLAGS) || all}`);
}

/** The value of a flag that cannot be given twice. */
export function only(flags: Arguments["flags"], flag: Flag): string | undefined {
  const [first, second] = flags.get(flag) ?? [];
  if (first === undefined || second === undefined) return first;
  const fix = flag.endsWith("selector") ? "join them with a comma" : "keep one, or write two needs";
  throw new SyntaxError(`${flag} is given as both ${quoted(first)} and ${quoted(second)}; ${fix}`);
}
