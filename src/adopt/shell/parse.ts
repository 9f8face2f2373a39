import { forEachChild, parse, type ParsedScript, type SyntaxNode } from "unbash";
import { Keep } from "../keep.ts";

const MAX_SCRIPT_KIB = 64;
const MAX_DEPTH = 100;
/** The parser takes quadratic time on these when they nest or are left open. */
const MAX_OPENINGS = 1000;

/** The scripts of one container: its command, what that sources, and what it hands to `eval` or `sh -c`. */
export class Scripts {
  /** The text of each simple command and redirection. One that no simulation visits keeps the container. */
  readonly commands = new Map<SyntaxNode, string>();
  readonly visited = new Set<SyntaxNode>();
  private readonly parsed = new Map<string, ParsedScript>();
  private length = 0;

  parse(text: string): ParsedScript {
    const known = this.parsed.get(text);
    if (known) return known;
    if ((this.length += text.length) > MAX_SCRIPT_KIB * 1024)
      throw new Keep(`its script is longer than the limit of ${MAX_SCRIPT_KIB} KiB`);
    if (text.split(/\$[({]|<</, MAX_OPENINGS + 1).length > MAX_OPENINGS)
      throw new Keep(`its script has more than ${MAX_OPENINGS} substitutions`);
    const script = parse(text);
    this.index(script, text, 0);
    this.parsed.set(text, script);
    return script;
  }

  private index(node: SyntaxNode, outerSource: string, depth: number): void {
    if (depth > MAX_DEPTH) throw new Keep("its script is nested too deeply to follow");
    const source = (node.type === "Script" && node.source) || outerSource;
    const error = node.type === "Script" ? node.errors?.[0] : undefined;
    if (error) throw new Keep(`its script does not parse as shell (${causeOf(error.message, source)})`);
    if (node.type === "Command" || node.type === "Redirect" || node.type === "TestCommand")
      this.commands.set(node, source.slice(node.pos, node.end));
    forEachChild(node, (child) => this.index(child, source, depth + 1));
  }
}

/** The parser quotes the script in some messages. Only what it expected is safe to repeat, since that is no password. */
function causeOf(message: string, source: string): string {
  if (source.includes("\r\n")) return "its lines end in CR LF";
  return /^expected '[^']{1,8}'/.exec(message)?.[0] ?? message.replace(/\s*['"`].*/s, "");
}
