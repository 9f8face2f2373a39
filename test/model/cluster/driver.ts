import { setTimeout as sleep } from "node:timers/promises";
import { MAIN } from "../../sandbox/names.ts";
import { FIRST_SET, OUTAGES, PROGRESS_SECONDS, type Sequence } from "../steps.ts";
import { type Failure, Trial } from "../trial.ts";
import type { Report, Violation } from "../world.ts";
import { Actor } from "./actions.ts";
import { Unsettled } from "./controllers.ts";
import { catchUp, duringOutage, withFailingWrites } from "./gate.ts";
import { setObject } from "./manifests.ts";
import { closePorts, type Cluster, NEED_KINDS } from "./needs.ts";
import { Observer } from "./observer.ts";
import { Why } from "./reports.ts";
import { takeSnapshots } from "./snapshot.ts";

export interface DriverOptions {
  /** The script of the `kubeneeds` command. */
  main?: string;
  /** How long the cluster may take to put a step right. */
  patienceMs?: number;
  /** Rules whose violations do not end a sequence. */
  ignore?: string[];
}

export interface RunOptions {
  /** No step begins after this time, in epoch ms. */
  until?: number;
  onFailure?(failure: Failure, namespace: string): void;
}

/** A crashed replica keeps the Lease for this long, and statuses lag meanwhile. */
const LEASE_MS = 15_000;
/** The Deployment controller notices a deadline up to this late. */
const LATE_MS = 2000;
/** A round looks this often, and this far apart, before it goes on without the sequences that are still behind. */
const LOOKS = 5;
const LOOK_MS = 250;

interface Lane {
  trial: Trial;
  namespace: string;
  actor: Actor;
  observer: Observer;
  violations: Violation[];
  /** Set while a step is under way: when to stop waiting for the cluster to put it right. */
  deadline?: number;
  /** When the last step's action was done. */
  actedAt: number;
}

const isOutlasting = ({ trial, actedAt }: Lane) =>
  trial.nextStep?.do === "outlast-deadline" && Date.now() < actedAt + PROGRESS_SECONDS * 1000 + LATE_MS;

const mayMend = ({ violations }: Lane) => violations.length > 0 && !violations.some(({ final }) => final);

/** Runs sequences side by side, each in its own namespace, in rounds that share lists, a sentinel and a `why`. */
export class ClusterDriver {
  /** How many steps had something to act on, in all runs so far. */
  steps = 0;
  private readonly why: Why;
  /** A progress deadline may pass before this time, in epoch ms, because a crash left no leader to stop it. */
  private leaderlessUntil = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: DriverOptions = {},
  ) {
    this.why = new Why(cluster.sandbox, options.main ?? MAIN);
  }

  run = async (sequences: Sequence[], { until = Infinity, onFailure }: RunOptions = {}) => {
    try {
      const sentinels = await this.cluster.namespace();
      const lanes = await Promise.all(sequences.map((sequence) => this.open(sequence)));
      const isGoing = ({ trial, deadline }: Lane) => deadline !== undefined || (trial.nextStep && Date.now() < until);
      for (let going; (going = lanes.filter(isGoing)).length > 0;) {
        const idle = going.filter(({ deadline }) => deadline === undefined);
        // A sequence that is to take the gate away waits until no other is in the middle of something else.
        const ordinary = idle.filter(({ trial }) => trial.nextStep?.do !== "outage");
        if (ordinary.length === 0 && idle.length === going.length) await this.outage(going);
        else await this.actTogether(ordinary.filter((lane) => !isOutlasting(lane)));
        await this.settle(
          going.filter(({ deadline }) => deadline !== undefined),
          sentinels,
        );
        for (const { trial, namespace } of going) if (trial.failure) onFailure?.(trial.failure, namespace);
      }
      for (const { trial } of lanes) this.steps += trial.acted;
      return lanes.map(({ trial }) => trial.failure);
    } finally {
      await this.cluster.cleanUp();
      await closePorts();
    }
  };

  private async open(sequence: Sequence): Promise<Lane> {
    const { cluster, why } = this;
    const namespace = await cluster.namespace();
    for (const { prepare } of Object.values(NEED_KINDS)) await prepare?.(cluster, namespace);
    await cluster.create(setObject(namespace, FIRST_SET));
    const [actor, observer] = [new Actor(cluster, namespace), new Observer(cluster, why, namespace)];
    return { trial: new Trial(sequence), namespace, actor, observer, violations: [], actedAt: 0 };
  }

  private async actTogether(lanes: Lane[]): Promise<void> {
    const act = () => Promise.all(lanes.map((lane) => this.act(lane)));
    const failing = lanes.filter(({ trial }) => trial.nextStep?.do === "fail-writes").map(({ namespace }) => namespace);
    await (failing.length > 0 ? withFailingWrites(this.cluster, failing, act) : act());
  }

  private async act(lane: Lane): Promise<void> {
    const { trial, actor, observer } = lane;
    const outage = trial.awaitsGate || trial.nextStep?.do === "outage";
    try {
      const { action, stops } = trial.begin();
      trial.answered(await actor.perform(action, stops));
      observer.nextStep(outage);
      lane.actedAt = Date.now();
      lane.deadline = Date.now() + (this.options.patienceMs ?? 30_000);
    } catch (error) {
      trial.end([{ rule: "never settled", text: `the step failed: ${(error as Error).message}` }]);
    }
  }

  private async outage(lanes: Lane[]): Promise<void> {
    const began = Date.now();
    const asksFor = (how: string) =>
      lanes.filter(({ trial: { nextStep } }) => nextStep?.do === "outage" && nextStep.how === how);
    await duringOutage(
      this.cluster,
      OUTAGES.findLast((how) => asksFor(how).length > 0)!,
      async () => {
        let watching = asksFor("stop-both");
        await Promise.all(lanes.map((lane) => this.act(lane)));
        while ((watching = watching.filter(({ deadline }) => deadline !== undefined)).length > 0) {
          await sleep(2 * LOOK_MS);
          for (const lane of await this.judge(watching)) this.endUnlessMending(lane, Date.now());
        }
      },
    );
    await Promise.all(lanes.filter(({ trial }) => trial.awaitsGate).map((lane) => this.act(lane)));
    for (const lane of lanes) lane.deadline &&= lane.deadline + (Date.now() - began) + LEASE_MS;
    this.leaderlessUntil = Date.now() + LEASE_MS + PROGRESS_SECONDS * 1000;
  }

  /** Waits for what must happen, has the gate catch up, and then looks once more for what must not. */
  private async settle(lanes: Lane[], sentinels: string): Promise<void> {
    let behind = lanes;
    for (let look = 0; look < LOOKS && behind.length > 0; look++) {
      await sleep(LOOK_MS);
      behind = (await this.judge(behind)).filter(mayMend);
    }
    if (lanes.length === 0) return sleep(LOOK_MS);
    await catchUp(this.cluster, sentinels);
    const caughtUp = Date.now();
    const due = lanes.filter((lane) => !behind.includes(lane) || caughtUp > lane.deadline!);
    if (due.length === 0) return;
    for (const lane of await this.judge(due, await this.why.everywhere())) this.endUnlessMending(lane, caughtUp);
    // Kubernetes records creation in whole seconds, so no two steps of a sequence share one.
    const next = Math.max(Math.ceil(caughtUp / 1000) * 1000, ...lanes.map(({ actor }) => actor.staleUntil));
    await sleep(Math.max(next - Date.now(), 0));
  }

  private endUnlessMending(lane: Lane, now: number): void {
    if (mayMend(lane) && now <= lane.deadline!) return;
    lane.trial.end(lane.violations);
    lane.deadline = undefined;
  }

  private async judge(lanes: Lane[], why?: (namespace: string) => Report[]): Promise<Lane[]> {
    const snapshotOf = await takeSnapshots(this.cluster);
    const one = async (lane: Lane) => {
      const { trial, observer, namespace } = lane;
      try {
        const seen = {
          ...(await observer.observe(snapshotOf(namespace), this.leaderlessUntil)),
          why: why?.(namespace),
        };
        lane.violations = trial.judge(seen).filter(({ rule }) => !this.options.ignore?.includes(rule));
      } catch (error) {
        const { message, stack } = error as Error;
        lane.violations = [{ rule: "never settled", text: error instanceof Unsettled ? message : String(stack) }];
      }
    };
    await Promise.all(lanes.map(one));
    return lanes;
  }
}
