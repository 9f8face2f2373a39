import type { Function as FunctionNode, SyntaxNode } from "unbash";
import { Keep } from "../keep.ts";
import type { Simulation } from "./simulation.ts";
import { hasReply } from "./values.ts";

const MAX_VALUE = 64 * 1024;
/** These make a shell or a client load code or settings that the input does not show. */
export const LOADS_CODE = /^(BASH_ENV|BASH_FUNC_.*|LD_PRELOAD|PS4|PSQLRC|CURL_HOME|WGETRC|KUBECONFIG)$/;

export type Value = string | readonly string[];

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
    child.functions = new Map(this.functions);

    child.streams = { ...this.streams, ...streams };
    try {
      return work(child);
    } catch (thrown) {
      if (!(thrown instanceof Jump)) throw thrown;
      return thrown.kind === "exit" || thrown.kind === "return" ? thrown.count : 0;
    }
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
