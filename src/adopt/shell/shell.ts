import type { Function as FunctionNode, ParsedScript, SyntaxNode } from "unbash";
import { LOADS_CODE } from "../container.ts";
import { Keep } from "../keep.ts";
import type { Simulation } from "./simulation.ts";
import { hasReply, UNKNOWN } from "./values.ts";

const MAX_VALUE = 64 * 1024;

export type Value = string | readonly string[];

/** A command that has no effect outside the shell. It gives its exit status, and runs other commands by `launch`. */
export type Program = (
  args: readonly string[],
  shell: Shell,
  launch: (words: readonly string[], shell: Shell) => number,
) => number;

export interface Stream {
  text: string;
  /** The container's own log, which no command reads. */
  isLog?: boolean;
}

export interface Streams {
  stdin: Stream;
  stdout: Stream;
  stderr: Stream;
}

/** `break`, `continue`, `return` and `exit`, thrown to whatever they end. */
export class Jump {
  constructor(
    readonly kind: "break" | "continue" | "return" | "exit",
    public count: number,
  ) {}
}

export function bounded(text: string): string {
  if (text.length > MAX_VALUE) throw new Keep("it builds a value that is too long to follow");
  return text;
}

/** The state of one simulated shell process. */
export class Shell {
  /** `undefined` hides a variable of the container's environment. */
  variables = new Map<string, Value | undefined>();
  /** The script's own variables that other programs see. They see the container's variables too. */
  exported = new Set<string>();
  /** `set -a`. */
  exportsAll = false;
  functions = new Map<string, FunctionNode>();
  /** What the running function's `local` variables hid. */
  hidden?: Map<string, Value | undefined>;
  name = "sh";
  args: readonly string[] = [];
  status = 0;
  errexit = false;
  pipefail = false;
  hasBitnamiFunctions = false;
  /** Within a condition, where `set -e` does not apply. */
  tested = false;
  streams: Streams = { stdin: { text: "" }, stdout: { text: "", isLog: true }, stderr: { text: "", isLog: true } };

  constructor(
    readonly simulation: Simulation,
    private readonly interpret: (node: SyntaxNode, shell: Shell) => number,
  ) {}

  get everyBranch(): boolean {
    return this.simulation.scenario.everyBranch === true;
  }

  run(node: SyntaxNode): number {
    return (this.status = this.interpret(node, this));
  }

  runText(text: string): number {
    this.simulation.mayBeSlow(text);
    if (hasReply(text)) throw new Keep("it runs what a server sends");
    return this.run(this.simulation.subject.scripts.parse(text));
  }

  /** Does `work` in a copy of this shell, which `exit` ends. */
  subshell(work: (child: Shell) => number, streams: Partial<Streams> = {}): number {
    this.simulation.step(this.variables.size >> 3);
    const child = new Shell(this.simulation, this.interpret);
    child.name = this.name;
    child.args = this.args;
    child.status = this.status;
    child.errexit = this.errexit;
    child.pipefail = this.pipefail;
    child.tested = this.tested;
    child.hasBitnamiFunctions = this.hasBitnamiFunctions;
    child.variables = new Map(this.variables);
    child.exported = new Set(this.exported);
    child.exportsAll = this.exportsAll;
    child.functions = new Map(this.functions);
    child.streams = { ...this.streams, ...streams };
    try {
      return work(child);
    } catch (thrown) {
      if (!(thrown instanceof Jump)) throw thrown;
      return thrown.kind === "exit" || thrown.kind === "return" ? thrown.count : 0;
    }
  }

  /** What `$(...)` gives. */
  substitute(script: ParsedScript | undefined): string {
    if (!script) throw new Keep("its script is nested too deeply to follow");
    const stdout = { text: "" };
    this.status = this.subshell((child) => child.run(script), { stdout });
    return stdout.text.replace(/(?<!\n)\n+$/, "");
  }

  /** What `$NAME` gives, for a variable, an argument or a special parameter. */
  parameter(name: string): Value | undefined {
    if (/^[1-9]\d*$/.test(name)) return this.args[Number(name) - 1];
    switch (name) {
      case "@":
        return this.args;
      case "*":
        return this.args.join(String(this.get("IFS") ?? " ").charAt(0));
      case "#":
        return String(this.args.length);
      case "?":
        return String(this.status);
      case "SECONDS":
        return String(this.simulation.clock());
      case "0":
      case "BASH_SOURCE":
        return this.name;
      case "$":
      case "!":
      case "RANDOM":
        return UNKNOWN;
      default:
        return this.text(name);
    }
  }

  isExported(name: string): boolean {
    return this.exported.has(name) || this.simulation.subject.container.variable(name) !== undefined;
  }

  /** A variable as a program that the script starts sees it. */
  environment(name: string): string | undefined {
    return this.isExported(name) ? this.text(name) : this.simulation.subject.container.guess(name);
  }

  /** The value that the script or the manifest gives. */
  get(name: string): Value | undefined {
    if (this.variables.has(name)) return this.variables.get(name);
    return this.simulation.subject.container.variable(name);
  }

  /** As `get`, or else what the kubelet or a source outside the input may give. */
  text(name: string): string | undefined {
    const value = this.get(name);
    if (value !== undefined || this.variables.has(name)) return typeof value === "object" ? value[0] : value;
    return this.simulation.subject.container.guess(name);
  }

  set(name: string, value: Value | undefined): void {
    if (LOADS_CODE.test(name)) throw new Keep(`it sets ${name}, which changes what its commands do`);
    if (typeof value === "string") bounded(value);
    if (name === "PATH") this.simulation.subject.container.checkPath(String(value));
    if (this.variables.get(name) !== value) this.simulation.changed = true;
    if (this.exportsAll) this.exported.add(name);
    this.variables.set(name, value);
  }

  print(text: string, stream: Stream = this.streams.stdout): void {
    if (!stream.isLog) stream.text = bounded(stream.text + text);
  }

  /** All that is left on standard input. */
  read(): string {
    const { text } = this.streams.stdin;
    this.streams.stdin.text = "";
    return text;
  }
}
