// Programs that only print something, or pause.
import { posix } from "node:path";
import { Keep } from "../keep.ts";
import { optionReader } from "./options.ts";
import type { Program, Shell } from "./shell.ts";
import { hasReply, isKnown, OPAQUE, UNKNOWN } from "./values.ts";
import { range } from "./words.ts";

const SECONDS: Readonly<Record<string, number>> = { m: 60, h: 3600, d: 86_400 };
const dateOptions = optionReader("u|utc R|rfc-email I|iso-8601? rfc-3339=");
const hostnameOptions = optionReader("s f d i");

function printing(line: (args: readonly string[], shell: Shell) => string): Program {
  return (args, shell) => {
    const text = line(args, shell);
    shell.print(hasReply(args.join("")) ? `${OPAQUE}\n` : `${text}\n`);
    return 0;
  };
}

export const UTILITIES: Readonly<Record<string, Program>> = {
  sleep([time = ""], shell) {
    if (/^inf/i.test(time)) throw new Keep("it sleeps for ever");
    const seconds = Number.parseFloat(time) * (SECONDS[time.slice(-1)] ?? 1);
    shell.simulation.sleep(Number.isNaN(seconds) ? 1 : seconds);
    return 0;
  },
  usleep([time = ""], shell) {
    shell.simulation.sleep(Number(time) / 1e6 || 1);
    return 0;
  },
  date: printing((args, shell) => {
    const [format = "+"] = dateOptions(args).operands;
    if (!format.startsWith("+")) throw new Keep("it sets the clock");
    return format === "+%s" ? String(1_000_000_000 + shell.simulation.clock()) : UNKNOWN;
  }),
  hostname: printing((args) => {
    if (hostnameOptions(args).operands.length > 0) throw new Keep("it sets the host name");
    return UNKNOWN;
  }),
  seq: printing((args) => {
    if (!args.every((arg) => /^-?\d+$/.test(arg))) return UNKNOWN;
    const numbers = args.map(Number);
    return range(args.length > 1 ? Number(args[0]) : 1, numbers.at(-1) ?? 0, (args.length > 2 && numbers[1]) || 1).join(
      "\n",
    );
  }),
  dirname: printing(([path = ""]) => (isKnown(path) ? posix.dirname(path) : UNKNOWN)),
  basename: printing(([path = "", suffix]) => posix.basename(path, suffix)),
  printenv: printing(([name], shell) => (name ? (shell.environment(name) ?? "") : UNKNOWN)),
  whoami: printing(() => UNKNOWN),
  id: printing(() => UNKNOWN),
};
