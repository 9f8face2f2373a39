import { type Inputs, NO_INPUTS, NOTHING, plan } from "./inputs.ts";
import { check } from "./oracle/checks.ts";
import type { Certainty } from "./oracle/claims.ts";
import { History, NOTHING_SEEN } from "./oracle/history.ts";
import { mustStop } from "./oracle/requests.ts";
import { noteStarts } from "./oracle/starts.ts";
import { formatSteps, type Sequence, type Step } from "./steps.ts";
import type { Action, Seen, Violation } from "./world.ts";

export interface Failure extends Sequence {
  /** What the last of its steps left wrong. */
  violations: Violation[];
}

/** One sequence under way. For each step a driver calls `begin`, `answered`, `judge` as often as it likes, and `end`. */
export class Trial {
  failure?: Failure;
  /** How many steps had something to act on. */
  acted = 0;
  private history = new History(NO_INPUTS, NOTHING_SEEN);
  private judged = this.history;
  private action = NOTHING;
  private inputs: Inputs = NO_INPUTS;
  private stops: Certainty = "no";
  private wrongAnswer: Violation[] = [];

  constructor(readonly sequence: Sequence) {}

  /** Undefined once it has failed or finished. */
  get nextStep(): Step | undefined {
    return this.failure ? undefined : this.sequence.steps[this.history.inputs.step];
  }

  /** True between the two halves of an outage of both replicas. The driver brings the gate back before it goes on. */
  get awaitsGate(): boolean {
    return !this.failure && this.history.inputs.outage === "down";
  }

  /** Gives the action, and whether the gate is to refuse or delay it. */
  begin(): { action: Action; stops: Certainty } {
    const { inputs, seen } = this.history;
    const { action, after } = this.awaitsGate
      ? { action: NOTHING, after: { ...inputs, outage: "partial" as const } }
      : plan(inputs, seen.pods, this.nextStep!);
    this.action = action;
    this.inputs = after;
    this.stops = mustStop(action, this.history, after);
    if (action.do !== "nothing") this.acted++;
    return { action, stops: this.stops };
  }

  /** Takes the gate's message, if it refused or delayed the request. */
  answered(refusal: string | undefined): void {
    const text = refusal === undefined ? "the request was admitted with unmet needs" : `refused: ${refusal}`;
    const wrong = this.stops === (refusal === undefined ? "yes" : "no");
    this.wrongAnswer = wrong ? [{ rule: "wrong admission", text, final: true }] : [];
    // A restore has deleted the workload by the time that a pod of it is refused.
    if (refusal === undefined || this.action.do === "restore") return;
    this.action = NOTHING;
    this.inputs = { ...this.history.inputs, step: this.inputs.step };
  }

  judge(seen: Seen): Violation[] {
    this.judged = this.history.after(this.action, this.inputs, seen);
    noteStarts(this.judged, this.history, this.action);
    return this.wrongAnswer.length > 0 ? this.wrongAnswer : check(this.action, this.history, this.judged);
  }

  /** Takes the violations that remain when the driver has waited enough. */
  end(violations: Violation[]): void {
    if (violations.length > 0) {
      this.failure = { ...this.sequence, steps: this.sequence.steps.slice(0, this.inputs.step), violations };
      return;
    }
    this.judged.noteStops();
    this.history = this.judged;
  }
}

export function describeFailure({ name, steps, violations }: Failure): string {
  return [name, ...violations.map(({ rule, text }) => `  ${rule}: ${text}`), formatSteps(steps)].join("\n");
}
