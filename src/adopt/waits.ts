import { OutOfTime, runFor } from "../readiness/time-limit.ts";
import type { Container } from "./container.ts";
import { Keep, NeverPasses, unusualPage } from "./keep.ts";
import { invoke } from "./shell/command.ts";
import { interpret } from "./shell/interpreter.ts";
import { Scripts } from "./shell/parse.ts";
import { Shell } from "./shell/shell.ts";
import { NeedsTimer, Simulation, StillWaiting, type Subject } from "./shell/simulation.ts";
import { keyOf, type Address, type Target } from "./target.ts";

/** Each condition that the input does not decide doubles the number of ways through a script. */
const MAX_WAYS = 32;
/** Stops a script's own backtracking pattern, which the limits on sizes and steps do not. */
const MAX_MS = 2000;

export interface Waits {
  /** For a container that stays, those that were seen before the reason came up. */
  targets: Target[];
  /** Whether it ends with success after some failed tries, where a need goes on waiting. */
  givesUp: boolean;
  kept?: Keep;
}

/**
 * What a container waits for, if it does nothing else. Its script is simulated: along every branch, where no command
 * may do work; with all targets up, when it must succeed; and with each target down in turn, when it must wait.
 */
export function readWaits(container: Container): Waits {
  const waits = readWith(container, 200);
  // Some health endpoints answer 204, and a script may compare the status with that.
  const other = waits.kept && /\b204\b/.test(container.commandLine) ? readWith(container, 204) : waits;
  return other.kept ? waits : other;
}

function readWith(container: Container, successCode: number, timed = false): Waits {
  const subject: Subject = { container, scripts: new Scripts(), steps: 0, timed, successCode, unusual: [] };
  const first = new Simulation(subject, { choices: new Map() });
  try {
    // Starting a timer takes longer than reading an ordinary script.
    return timed ? runFor(MAX_MS, () => simulateAll(first)) : simulateAll(first);
  } catch (thrown) {
    if (thrown instanceof NeedsTimer) return readWith(container, successCode, true);
    const tooLong = thrown instanceof OutOfTime || thrown instanceof RangeError;
    const kept = tooLong ? new Keep("it is too long to follow") : thrown;
    if (!(kept instanceof Keep)) throw thrown;
    if (kept instanceof NeverPasses) kept.message = awaitedUnreadyValue(first) ?? kept.message;
    kept.command ??= container.commandLine;
    return { targets: first.targets, givesUp: false, kept };
  }
}

/** No simulated field is ever `false` or Pending, so a script that waits for such a value seems never to end. */
function awaitedUnreadyValue({ targets }: Simulation): string | undefined {
  const [value] = targets.flatMap((target) => (target.check === "object" && target.unreadyValue) || []);
  return (
    value && `it waits for a field to be "${value}", which adopt takes to mean not ready; write that need yourself`
  );
}

function simulateAll(first: Simulation): Waits {
  const { subject } = first;
  const status = simulate(first);
  simulate(new Simulation(subject, { everyBranch: true, choices: new Map() }));
  const waits = everyWay(first, status);
  checkAllRead(subject.scripts);
  // A page that is no health check may do work. If the script waits for it, the provider's probe decides that later.
  const awaited = new Set(subject.unusual.length > 0 ? waits.targets.map((target) => JSON.stringify(target)) : []);
  const other = subject.unusual.find((page) => !awaited.has(JSON.stringify(page)));
  if (other) throw unusualPage(other);
  for (const target of waits.targets)
    if (target.check === "http" && subject.container.isOutside(target.host)) target.accepts ??= accepted(target, first);
  return waits;
}

/** Whether the script also goes on when a page answers with an error or a redirect, where the gate's probe would not. */
function accepted({ host }: Address, up: Simulation): Address["accepts"] {
  const passes = (httpStatus: number) => {
    const down = { key: host, asked: up.asked.get(host) ?? 0, httpStatus };
    const run = new Simulation(up.subject, { down, choices: new Map(up.scenario.choices) });
    return simulate(run) === 0 && !run.retried;
  };
  const errors = [400, 401, 403, 404, 405, 500, 503].map(passes);
  if (errors.includes(true)) return errors.includes(false) ? "some errors" : "any answer";
  return [301, 302, 303, 307, 308].some(passes) ? "a redirect" : undefined;
}

/** A state that ends the script's wait for an object, as Failed does in `complete || failed`, and would not meet the need. */
function otherEnding(key: string, up: Simulation): string | undefined {
  const waits = up.targets.filter((target) => target.check === "object" && keyOf(target) === key);
  if (waits.length === 0) return undefined;
  const passes = (instead: string) => {
    const down = { key, asked: up.asked.get(key) ?? 0, instead };
    return simulate(new Simulation(up.subject, { down, choices: new Map(up.scenario.choices) })) === 0;
  };
  const isAwaited = (state: string) => JSON.stringify(waits).toLowerCase().includes(`=${state.toLowerCase()}`);
  const ending = ["Failed", "Succeeded"].find((state) => !isAwaited(state) && passes(state));
  // A script that goes on in any state gives up after some tries, or asks only that the field be set.
  return ending && !passes("Other") ? ending : undefined;
}

/** The container's exit status, or undefined if it is still waiting. */
function simulate(simulation: Simulation): number | undefined {
  try {
    const status = new Shell(simulation, interpret).subshell((shell) =>
      invoke(simulation.subject.container.argv(), shell),
    );
    if (simulation.scenario.everyBranch) for (const call of simulation.uncalled.values()) call();
    return status;
  } catch (thrown) {
    if (thrown instanceof StillWaiting) return undefined;
    throw thrown;
  }
}

function checkAllRead({ commands, visited }: Scripts): void {
  for (const [node, command] of commands) {
    if (!visited.has(node)) throw Object.assign(new Keep("it has a command that adopt could not follow"), { command });
  }
}

/** Whatever a file or a Secret turns out to hold, the script must wait for the same things. */
function everyWay(first: Simulation, firstStatus: number | undefined): Waits {
  const ways = [{ run: first, status: firstStatus, fixed: 0 }];
  let result: Waits | undefined;
  for (const { run, status, fixed } of ways) {
    const choices = [...run.scenario.choices];
    for (const [index, [condition]] of choices.entries()) {
      if (index < fixed) continue;
      if (ways.length === MAX_WAYS)
        throw new Keep("too much of it depends on files or values that are not in the input");
      const other = new Simulation(run.subject, { choices: new Map([...choices.slice(0, index), [condition, true]]) });
      ways.push({ run: other, status: simulate(other), fixed: index + 1 });
    }
    // A script may refuse to run in an image that lacks its tools.
    if (status !== 0 && choices.some(([condition, holds]) => !holds && condition.startsWith("command -v"))) continue;
    const waits = waitsOf(run, status);
    if (result && signature(result) !== signature(waits))
      throw new Keep("what it waits for depends on a file or a value that is not in the input");
    result ??= waits;
  }
  if (!result) throw new NeverPasses("it fails even when all that it checks is up");
  return result;
}

function signature({ targets }: Waits): string {
  const names = targets.map((target) => (target.check === "object" ? JSON.stringify(target) : target.host));
  return [...new Set(names)].sort().join("\n");
}

function waitsOf(up: Simulation, status: number | undefined): Waits {
  const unsure = up.scenario.choices.size > 0;
  if (up.targets.length === 0 || status !== 0) {
    if (unsure) throw new Keep("it depends on a file or a value that is not in the input");
    throw status === 0
      ? new Keep("it waits for nothing")
      : new NeverPasses("it fails even when all that it checks is up");
  }
  if (up.backgroundJobs > 0) throw new Keep("it leaves a command running in the background");
  const delays = new Map(up.sleeps);
  let givesUp = false;
  for (const [key, asked] of up.asked) {
    const down = new Simulation(up.subject, { down: { key, asked }, choices: new Map(up.scenario.choices) });
    if (simulate(down) === 0) {
      if (!down.retried || [...down.asked.keys()].some((other) => !up.asked.has(other)))
        throw new Keep("it also goes on when one of the things that it checks is down");
      givesUp = true;
    }
    const ending = otherEnding(key, up);
    if (ending) throw new Keep(`it also goes on once what it waits for has ${ending}, which would not meet the need`);
    // All ports of a host are down together here, so a second port that is tried only after a failure is an alternative.
    const isOtherPort = (target: Target) =>
      target.check !== "object" &&
      target.host === key &&
      !up.targets.some((other) => other.check !== "object" && other.host === key && other.port === target.port);
    if (down.targets.some(isOtherPort) && up.subject.container.isOutside(key))
      throw new Keep("it needs any one of several ports, which a need cannot say");
    // A pause between tries is repeated while a target is down. Any other sleep is a delay.
    for (const [node, count] of delays) if ((down.sleeps.get(node) ?? 0) > count) delays.delete(node);
  }
  for (const node of delays.keys()) {
    const command = node && up.subject.scripts.commands.get(node);
    throw Object.assign(new Keep("it also sleeps for a fixed time, which a need cannot say"), { command });
  }
  return { targets: up.targets, givesUp };
}
