import { Keep } from "../keep.ts";

export interface Options {
  operands: string[];
  has(name: string): boolean;
  /** The last value of an option, by its first name. */
  get(name: string): string | undefined;
  all(name: string): string[];
}

interface Style {
  /** As in Go's flag package: `-wait` is one option. */
  singleDash?: boolean;
  /** As in kubectl: `-n=shop` is `-n shop`. */
  shortEquals?: boolean;
  /** What follows the first operand is another command's. */
  stopAtOperand?: boolean;
}

/**
 * A reader for the options that `spec` lists, such as `"h|host= q|quiet p|password?"`: `=` takes a value, and `?`
 * takes one only when it is attached. Any other option keeps the container, because it might have an effect.
 */
export function optionReader(spec: string, style: Style = {}): (args: readonly string[]) => Options {
  const known = new Map<string, { name: string; takes: string }>();
  for (const entry of spec.split(/\s+/).filter(Boolean)) {
    const names = entry.replace(/[=?]$/, "").split("|");
    for (const name of names) known.set(name, { name: names[0] ?? "", takes: /[=?]$/.exec(entry)?.[0] ?? "" });
  }

  return (args) => {
    const operands: string[] = [];
    const values = new Map<string, string[]>();
    const queue = args.toReversed();
    for (let arg = queue.pop(); arg !== undefined; arg = queue.pop()) {
      if (arg === "--" || !/^-./s.test(arg)) {
        if (arg !== "--") operands.push(arg);
        if (arg === "--" || style.stopAtOperand) operands.push(...queue.splice(0).reverse());
        continue;
      }
      const long = arg.startsWith("--") || style.singleDash;
      const short = style.shortEquals ? /^-(.)=?(.+)?$/s : /^-(.)(.+)?$/s;
      const [, typed = "", attached] = (long ? /^--?([^=]*)(?:=(.*))?$/s : short).exec(arg) ?? [];
      const option = known.get(typed);
      if (!option) throw new Keep("it passes an option that is not known to be harmless");
      if (!long && !option.takes && attached) queue.push(`-${attached}`);
      const value = option.takes === "=" ? (attached ?? queue.pop()) : long || option.takes ? attached : "";
      values.set(option.name, [...(values.get(option.name) ?? []), value ?? ""]);
    }
    return {
      operands,
      has: (name) => values.has(name),
      get: (name) => values.get(name)?.at(-1),
      all: (name) => values.get(name) ?? [],
    };
  };
}
