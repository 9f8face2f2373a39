import { posix } from "node:path";
import type { Assignment, Command, Function as FunctionNode } from "unbash";
import type { Client } from "../clients/client.ts";
import { clientNamed } from "../clients/index.ts";
import { checkRendered, Keep } from "../keep.ts";
import { BITNAMI_FUNCTIONS } from "./bitnami.ts";
import { BUILTINS } from "./builtins.ts";
import { FILTERS } from "./filters.ts";
import { LAUNCHERS, runScript } from "./launchers.ts";
import { redirected } from "./redirects.ts";
import { Jump, type Program, type Shell } from "./shell.ts";
import { UTILITIES } from "./utilities.ts";
import { isKnown } from "./values.ts";
import { fieldsOf, textOf } from "./words.ts";

const PROGRAMS = new Map<string, Program>(Object.entries({ ...BUILTINS, ...UTILITIES, ...FILTERS, ...LAUNCHERS }));
/** These do no work, but what they print may decide what a script waits for. */
const NOT_FOLLOWED = /^(expr|head|tail|tr)$/;
const DECLARES = /^(export|local|readonly|declare|typeset)$/;
/** kubectl's own output templates have braces too. */
const GO_TEMPLATE = /^(--template|(-o=?|--output=)?go-template)/;
/** Elsewhere, a file called `ping` or `test` is likely the application's own. */
const SYSTEM_FOLDER = /^(\/|\/busybox|(\/usr(\/local)?)?\/s?bin|\/(opt|usr\/lib)\/.+\/bin)$/;

export function simpleCommand(node: Command, shell: Shell): number {
  const assignments = node.prefix.filter((part) => part.type === "Assignment");
  if (!node.name) {
    const substitutes = assignments.some(({ text }) => /\$\((?!\()|`/.test(text));
    for (const assignment of assignments) assign(assignment, shell);
    return redirected(node.redirects, shell, () => (substitutes ? shell.status : 0));
  }
  const words = fieldsOf(node.name, shell);
  if (DECLARES.test(words[0] ?? "") && !shell.functions.has(words[0] ?? "")) return declare(node, shell);
  for (const arg of node.args) words.push(...(arg.type === "Word" ? fieldsOf(arg, shell) : [arg.text]));
  // `until $(curl -sf -o /dev/null URL)` runs nothing, and has the status of the substitution.
  if (words.length === 0 && assignments.length === 0 && /\$\(|`/.test(node.name.text))
    return redirected(node.redirects, shell, () => shell.status);
  const before = assignments.map(({ name }) => [name, shell.variables.has(name), shell.get(name)] as const);
  const [{ changed }, { exported }] = [shell.simulation, shell];
  if (assignments.length > 0) shell.exported = new Set([...exported, ...assignments.map(({ name }) => name)]);
  for (const assignment of assignments) assign(assignment, shell);
  shell.simulation.changed = changed;
  try {
    return redirected(node.redirects, shell, () => {
      const definition = functionNamed(words[0] ?? "", shell);
      return definition ? call(definition, words.slice(1), shell) : invoke(words, shell);
    });
  } finally {
    if (assignments.length > 0) shell.exported = exported;
    for (const [name, had, value] of before) {
      if (had) shell.variables.set(name, value);
      else shell.variables.delete(name);
    }
  }
}

function functionNamed(name: string, shell: Shell): FunctionNode | undefined {
  if (!shell.functions.has(name) && shell.hasBitnamiFunctions && Object.hasOwn(BITNAMI_FUNCTIONS, name))
    shell.runText(`${name}() { ${BITNAMI_FUNCTIONS[name]}; }`);
  return shell.functions.get(name);
}

function assign({ name, value, append, index }: Assignment, shell: Shell): void {
  if (index) throw new Keep("it uses shell syntax that adopt does not follow");
  if (value.type === "Word") return shell.set(name, (append ? (shell.text(name) ?? "") : "") + textOf(value, shell));
  const items = [append ? (shell.get(name) ?? []) : [], value.elements.flatMap((word) => fieldsOf(word, shell))].flat();
  shell.simulation.step(items.length);
  shell.set(name, items);
}

function declare(node: Command, shell: Shell): number {
  const hidden = /^(export|readonly)$/.test(node.name?.value ?? "") ? undefined : shell.hidden;
  const exports = node.name?.value === "export" || node.args.some(({ text }) => /^-\w*x/.test(text));
  for (const arg of node.args) {
    if (arg.type === "Word" && /^-[airx]+$/.test(arg.value)) continue;
    const name = arg.type === "Word" ? arg.value : arg.name;
    if (!/^\w+$/.test(name)) throw new Keep("it sets variables that adopt cannot name");
    if (hidden && !hidden.has(name)) hidden.set(name, shell.get(name));
    if (arg.type === "Assignment") assign(arg, shell);
    if (exports) shell.exported.add(name);
  }
  return redirected(node.redirects, shell, () => 0);
}

export function call(definition: FunctionNode, args: readonly string[], shell: Shell): number {
  const outer = { args: shell.args, hidden: shell.hidden };
  const hidden = new Map();
  const name = definition.name.value;
  shell.simulation.uncalled.delete(definition);
  Object.assign(shell, { args, hidden });
  // When every branch is taken, a function that retries by calling itself would never end, so the inner call is empty.
  if (shell.everyBranch)
    shell.functions.set(name, { ...definition, body: { ...definition, type: "CompoundList", commands: [] } });
  try {
    return shell.run(definition.body);
  } catch (thrown) {
    if (thrown instanceof Jump && thrown.kind === "return") return thrown.count;
    throw thrown;
  } finally {
    for (const [variable, value] of hidden) shell.variables.set(variable, value);
    Object.assign(shell, outer);
    if (shell.everyBranch) shell.functions.set(name, definition);
  }
}

/** Follows a program and its arguments. One that no table lists keeps the container. */
export function invoke(words: readonly string[], shell: Shell): number {
  const [path, ...args] = words;
  if (path === undefined) return 0;
  shell.simulation.step();
  for (const arg of args) shell.simulation.mayBeSlow(arg);
  if (!isKnown(path)) throw new Keep("it runs a command that the input does not give");
  const { container } = shell.simulation.subject;
  const mounted = container.program(path);
  if (mounted !== undefined) return runScript(mounted, path, args, shell);
  const name = path.slice(path.lastIndexOf("/") + 1);
  const standard = name === path || SYSTEM_FOLDER.test(posix.dirname(path));
  const program = standard ? PROGRAMS.get(name) : undefined;
  if (program && Object.hasOwn(FILTERS, name)) shell.simulation.mayBeSlow();
  if (program) return program(args, shell, invoke);
  const client = clientNamed(name, standard);
  if (client) return check(client, args, shell);
  if (standard && NOT_FOLLOWED.test(name)) throw new Keep(`it uses ${name}, which adopt does not follow`);
  throw new Keep("it runs a command that is not known to be only a wait");
}

function check(client: Client, args: readonly string[], shell: Shell): number {
  const { simulation, streams } = shell;
  if (!args.some((arg) => GO_TEMPLATE.test(arg))) checkRendered(...args);
  const probe = client(args, {
    container: simulation.subject.container,
    variable: (name) => shell.environment(name),
    stated: (name) => (shell.get(name) === undefined ? undefined : shell.environment(name)),
    variableNames: () => [...simulation.subject.container.variableNames(), ...shell.variables.keys()],
    stdin: () => shell.read(),
    reply: (reply) => simulation.replies.add(reply),
    successCode: simulation.subject.successCode,
    instead: simulation.scenario.down?.instead,
  });
  const isUp = probe.targets.map((target) => simulation.ask(target, probe.retries)).every(Boolean);
  const code = simulation.scenario.down?.httpStatus;
  const output = isUp ? probe.up : ((code === undefined ? undefined : probe.answering?.(code)) ?? probe.down);
  const { stdout = "", stderr = "", status = isUp ? 0 : 1 } = output ?? {};
  shell.print(stderr, streams.stderr);
  shell.print(stdout);
  return isUp && probe.then?.length ? shell.subshell((child) => invoke(probe.then ?? [], child)) : status;
}
