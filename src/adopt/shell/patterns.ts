import { Keep } from "../keep.ts";

const CLASSES: Readonly<Record<string, string>> = {
  alnum: "A-Za-z0-9",
  alpha: "A-Za-z",
  blank: " \\t",
  digit: "0-9",
  lower: "a-z",
  space: "\\s",
  upper: "A-Z",
};

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

function withClasses(pattern: string): string {
  return pattern.replace(/\[:(\w+):\]/g, (all, name: string) => CLASSES[name] ?? all);
}

/** The source of a RegExp for an unquoted shell pattern. */
export function fromGlob(glob: string): string {
  return withClasses(glob).replace(/\[[^\]]+\]|[^]/g, (token) => {
    if (token.length > 1) return token.replace(/^\[!/, "[^");
    return token === "*" ? "[^]*" : token === "?" ? "[^]" : escapeRegExp(token);
  });
}

/** The source of a RegExp for a POSIX one. In a basic one, a backslash gives `(`, `|` or `+` its meaning. */
export function fromPosix(pattern: string, extended: boolean): string {
  if (extended) return withClasses(pattern);
  return withClasses(pattern).replace(/\[[^\]]+\]|\\.|[(){}|+?]/g, (token) => {
    if (token.length === 1) return `\\${token}`;
    return /^\\[(){}|+?]$/.test(token) ? token.slice(1) : token;
  });
}

export function compile(source: string, flags = ""): RegExp {
  try {
    return new RegExp(source, flags);
  } catch {
    throw new Keep("it uses a pattern that adopt cannot read");
  }
}
