import type { Function as FunctionNode, SyntaxNode } from "unbash";
import type { Container } from "../container.ts";
import { Keep, NeverPasses } from "../keep.ts";
import { keyOf, type Address, type Target } from "../target.ts";
import type { Scripts } from "./parse.ts";
import { Replies } from "./values.ts";

const MAX_STEPS = 200_000;
const LONG_TEXT = 2048;
/** A script that still tries after this many failures, or this many steps, is taken to try for ever. */
const MAX_TRIES = 128;
const MAX_STEPS_RETRYING = 10_000;
/** Many scripts check once more after the loop. One that checks a third time wants a streak, which a need cannot say. */
const MAX_SUCCESSES = 2;

/** What all simulations of one container share. */
export interface Subject {
  container: Container;
  scripts: Scripts;
  steps: number;
  /** Whether a timer will stop the simulations. */
  timed: boolean;
  /** The HTTP status of a page that is up. */
  successCode: number;
  /** Requests for pages that are no known health checks, on any branch. */
  unusual: Address[];
}

export interface Scenario {
  /** Take every branch once, whatever the conditions say, to see that no command has an effect. */
  everyBranch?: boolean;
  /** The one target that is down, how often the script asks for it when it is up, and the HTTP status or the state that it shows. */
  down?: { key: string; asked: number; httpStatus?: number; instead?: string };
  /** The outcome of each condition that the input does not decide. One that is not listed is false. */
  choices: Map<string, boolean>;
}

/** Ends a simulation in which the script keeps waiting. */
export class StillWaiting {}

/** Ends a simulation that could run for long, so that the container is read again under a time limit. */
export class NeedsTimer {}

/** One pass over a script under one scenario. Nothing is run: commands are looked up in tables. */
export class Simulation {
  readonly replies = new Replies();
  readonly targets: Target[] = [];
  readonly asked = new Map<string, number>();
  readonly sleeps = new Map<SyntaxNode | undefined, number>();
  /** For each function that was defined and not called, a way to call it. */
  readonly uncalled = new Map<FunctionNode, () => void>();
  /** The command being read. */
  command?: SyntaxNode;
  /** Whether the script asked again for the target that is down, or used a tool that does. */
  retried = false;
  /** Whether a variable or the clock has moved since the last failure, so that the next turn of a loop may differ. */
  changed = false;
  backgroundJobs = 0;
  depth = 0;
  private seconds = 0;
  private stepsRetrying = 0;
  private readonly successes = new Map<string, number>();

  constructor(
    readonly subject: Subject,
    readonly scenario: Scenario,
  ) {}

  step(cost = 1): void {
    if (this.retried && (this.stepsRetrying += cost) > MAX_STEPS_RETRYING) throw new StillWaiting();
    if ((this.subject.steps += cost) > MAX_STEPS) throw new Keep("it does not end, or is too long to follow");
  }

  /** Call this before matching a script's own pattern or a long text, which the limit on steps would not stop. */
  mayBeSlow(text?: string): void {
    if (!this.subject.timed && (text === undefined || text.length > LONG_TEXT)) throw new NeedsTimer();
  }

  choose(condition: string): boolean {
    const { choices } = this.scenario;
    if (!choices.has(condition)) choices.set(condition, false);
    return choices.get(condition) === true;
  }

  sleep(seconds: number): void {
    this.seconds += seconds;
    if (seconds > 0) this.sleeps.set(this.command, (this.sleeps.get(this.command) ?? 0) + 1);
  }

  clock(): number {
    this.changed = true;
    return Math.floor(this.seconds);
  }

  /** Records a check of a target, and says whether it is up. `retries` is for a tool that waits by itself. */
  ask(target: Target, retries = false): boolean {
    const { down, everyBranch } = this.scenario;
    if (target.check === "http" && target.unusualPath) {
      target.command = this.command && this.subject.scripts.commands.get(this.command);
      this.subject.unusual.push(target);
    }
    if (everyBranch) return true;
    const key = keyOf(target);
    const count = (this.asked.get(key) ?? 0) + 1;
    this.asked.set(key, count);
    this.targets.push(target);
    if (!down) this.succeed(target);
    if (key !== down?.key) return true;
    this.retried ||= (retries && down.httpStatus === undefined) || count > down.asked;
    if (count > down.asked + (this.changed ? MAX_TRIES : 1)) throw new StillWaiting();
    this.changed = false;
    return false;
  }

  private succeed(target: Target): void {
    const check = `${this.command?.pos} ${JSON.stringify(target)}`;
    const count = (this.successes.get(check) ?? 0) + 1;
    if (count > MAX_SUCCESSES)
      throw new NeverPasses("it goes on checking after a success, so it waits for something else");
    this.successes.set(check, count);
  }
}
