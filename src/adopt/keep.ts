import { maskCredentials } from "../needs/credentials.ts";
import { printable } from "../util/text.ts";

/** Thrown by whatever finds that an init container must stay. The message completes "kept: ...". */
export class Keep extends Error {
  /** The innermost command that was being read, as it is written. */
  command?: string;

  get reason(): string {
    return this.command
      ? `${printable(this.message, 400)}: ${quoteCommand(this.command)}`
      : printable(this.message, 400);
  }
}

const CREDENTIALS: readonly [RegExp, string][] = [
  [/([\w}]:)[^\s/@'"$]+@/g, "$1***@"],
  [
    /((?:pass|pwd|secret|token|key|auth)\w*=|-(?:pass|secret|token|key)[-\w]* )(?!["']?[$/-])("[^"]*"|'[^']*'|\S+)/gi,
    "$1***",
  ],
  [/((?:Basic|Bearer) )(?!\$)[^\s"']+/g, "$1***"],
  [
    /((?:mysql|mariadb)\S* (?:.* )?-p|(?:mongo|cqlsh)\S* (?:.* )?-p |-cli (?:.* )?-a |sqlcmd (?:.* )?-P )(?!["']?\$)\S+/g,
    "$1***",
  ],
  [/((?:-u|--user)[ =]["']?[^\s:]+:)(?!\$)[^\s"']+/g, "$1***"],
];

/** Secrets are never read, but charts also type passwords into commands, and a plan ends up in CI logs. */
function quoteCommand(command: string): string {
  const line = printable(maskCredentials(command.slice(0, 1000)), 1000).replace(/\p{Co}/gu, "…");
  return `\`${printable(
    CREDENTIALS.reduce((text, [pattern, mask]) => text.replace(pattern, mask), line),
    160,
  )}\``;
}

export function unusualPage({ command }: { command?: string }): Keep {
  return Object.assign(new Keep("it requests a page that is not known to be only a health check"), { command });
}

/** Call this before reading an address, since the shell splits `{{ .Values.host }}` into words that mean nothing. */
export function checkRendered(...texts: string[]): void {
  if (texts.some((text) => text.includes("{{")))
    throw new Keep("it has a {{ }} template that is not filled in; render the manifests first");
}

/** The script does not succeed although every target is up. */
export class NeverPasses extends Keep {}
