import { isDeepStrictEqual } from "node:util";
import { Backlog } from "../util/backlog.ts";
import type { NeedsStatus, Report } from "../policy/needs-status.ts";
import { isCold } from "../engine/binding-results.ts";
import type { Chores } from "./chores.ts";
import type { Dependent } from "./dependent.ts";
import { type Happening, recordEvent, type Subject } from "./events.ts";
import type { StatusStore } from "../engine/status-store.ts";
import { answersOf, cycleOf, needsOf, reportOf } from "./report.ts";
import type { Deps } from "../engine/deps.ts";

/** Changes within this long are reported as one; a workload's status is written at most once in `SPACING_MS`. */
const GATHER_MS = 50;
const SPACING_MS = 1000;
/** A workload gets this many ordinary Events at once, then one a minute. */
const EVENT_BURST = 10;
const EVENT_MS = 60_000;

interface Progress {
  timer?: NodeJS.Timeout;
  dueAt: number;
  writtenAt: number;
  /** The report that the last Events spoke of. */
  announced?: Partial<Report>;
  overdue?: boolean;
  eventsAllowedAt: number;
  cycle?: Dependent[];
}

function unmetIn({ needs = [] }: Partial<Report>, state?: string): string[] {
  return needs.filter((each) => (state ? each.state === state : each.state !== "ready")).map(({ need }) => need);
}

function explain({ needs }: Report, which: readonly string[]): string {
  const lines = needs
    .filter(({ need, state }) => state !== "ready" && which.includes(need))
    .map(({ need, state, reason }) => `${need}: ${state} (${reason})`);
  return [...new Set(lines)].join("; ");
}

/** Keeps each workload's NeedsStatus and Events in step with its needs. It writes only while holding the Lease. */
export class Reporter {
  private readonly progress = new WeakMap<Dependent, Progress>();
  /** An outage makes every workload due in the same instant. */
  private readonly due = new Backlog<Dependent>((dependent) => this.consider(dependent, this.progressOf(dependent)));
  private stopped = false;

  constructor(
    private readonly deps: Deps,
    private readonly ledger: StatusStore,
    private readonly chores: Chores,
    private readonly within: (namespace: string) => Iterable<Dependent>,
  ) {}

  stop(): void {
    this.stopped = true;
  }

  /** `later` is for a change that can wait, such as one more held pod. */
  touch(dependent: Dependent, later = 0): void {
    if (this.stopped || !this.deps.lease.isLeader) return;
    const progress = this.progressOf(dependent);
    const dueAt = Math.max(Date.now() + GATHER_MS + later, progress.writtenAt + SPACING_MS);
    if (progress.timer && progress.dueAt <= dueAt) return;
    clearTimeout(progress.timer);
    progress.dueAt = dueAt;
    const run = (): void => {
      progress.timer = undefined;
      this.due.add(dependent);
    };
    progress.timer = setTimeout(run, dueAt - Date.now()).unref();
  }

  /** The garbage collector does this too, but not for an orphaned status, nor until it has discovered the type. */
  discard(status: NeedsStatus, stillGone: () => boolean): void {
    const remove = async (): Promise<void> => {
      if (this.deps.lease.isLeader && stillGone()) await this.ledger.removeIfOwnerless(status);
    };
    if (this.deps.lease.isLeader) this.chores.add(`discard ${status.metadata?.uid}`, 0, remove);
  }

  /** A bare pod is followed only while it is held, so its status goes with the hold. */
  settleBarePod(subject: Subject, stillFree: () => boolean): void {
    const remove = async (): Promise<void> => {
      const status = this.ledger.of(subject);
      if (status && this.deps.lease.isLeader && stillFree()) await this.ledger.remove(status);
    };
    if (this.deps.lease.isLeader) this.chores.add(`discard ${subject.uid}`, 0, remove);
  }

  leftCycle(dependent: Dependent): void {
    for (const other of this.progress.get(dependent)?.cycle ?? []) if (other !== dependent) this.touch(other);
  }

  private progressOf(dependent: Dependent): Progress {
    const progress = this.progress.get(dependent) ?? { dueAt: 0, writtenAt: 0, eventsAllowedAt: 0 };
    this.progress.set(dependent, progress);
    return progress;
  }

  /** Only what has something to write takes a place in the queue. */
  private consider(dependent: Dependent, progress: Progress): void {
    const report = this.current(dependent, progress);
    if (!report) return;
    const overdue = isOverdue(dependent) && !progress.overdue;
    const unannounced = !isDeepStrictEqual(unmetIn(progress.announced ?? report), unmetIn(report));
    if (this.isStored(dependent, report) && !dependent.memory.unsaved && !overdue && !unannounced) return;
    const urgent = report.heldPods > 0 || report.state === "failed" || dependent.memory.unsaved;
    this.chores.add(`report ${dependent.subject.uid}`, urgent ? 3 : 0, () => this.write(dependent, progress));
  }

  private current(dependent: Dependent, progress: Progress): Report | undefined {
    if (!this.deps.lease.isLeader || dependent.gone) return undefined;
    const answers = answersOf(dependent);
    if (answers.some(({ findings }) => findings.some(isCold))) return undefined;
    const cycle = cycleOf(dependent, this.within);
    const members = cycle?.map(({ to }) => to);
    const [was = [], now = []] = [progress.cycle, members];
    progress.cycle = members;
    if (was.length !== now.length || was.some((member, index) => member !== now[index])) {
      for (const other of [...was, ...now]) if (other !== dependent) this.touch(other);
    }
    return reportOf(dependent, needsOf(answers), cycle);
  }

  private isStored(dependent: Dependent, report: Report): boolean {
    const { state, waitingFor, heldPods, needs, cycle } = this.ledger.of(dependent.subject)?.status ?? {};
    return isDeepStrictEqual({ state, waitingFor, heldPods, needs, cycle }, report);
  }

  private async write(dependent: Dependent, progress: Progress): Promise<void> {
    const report = this.current(dependent, progress);
    if (!report) return;
    progress.writtenAt = Date.now();
    progress.announced ??= this.ledger.of(dependent.subject)?.status ?? {};
    dependent.memory.prune();
    if (!this.isStored(dependent, report))
      await this.ledger.write(dependent.subject, { ...report, cycle: report.cycle ?? null });
    await dependent.memory.save();
    // A bare pod has Events of its own.
    if (dependent.top.kind !== "Pod") await this.announce(dependent, report, progress);
    else if (report.cycle && report.cycle !== progress.announced.cycle)
      await this.announceCycle(dependent, report.cycle);
    if (dependent.top.kind === "Pod") progress.announced = report;
  }

  private record({ subject }: Dependent, type: Happening["type"], reason: string, message: string): Promise<void> {
    return recordEvent(this.deps.client, subject, { type, reason, message, repeats: true });
  }

  private announceCycle(dependent: Dependent, cycle: string): Promise<void> {
    return this.record(dependent, "Warning", "NeedsCycle", `Its needs form a cycle: ${cycle}`);
  }

  private async announce(dependent: Dependent, report: Report, progress: Progress): Promise<void> {
    const was = progress.announced ?? {};
    const unmet = unmetIn(report);
    const failed = unmetIn(report, "failed").filter((need) => !unmetIn(was, "failed").includes(need));
    const newCycle = report.cycle !== was.cycle ? report.cycle : undefined;
    const overdue = isOverdue(dependent);
    if (overdue && !progress.overdue)
      await this.record(
        dependent,
        "Warning",
        "HoldTimedOut",
        `Pods are still held after the timeout, for ${explain(report, unmet)}`,
      );
    progress.overdue = overdue;

    const changed = !isDeepStrictEqual(unmetIn(was), unmet);
    if (changed || failed.length > 0 || newCycle) {
      const allowedAt = Math.max(progress.eventsAllowedAt, Date.now() - EVENT_BURST * EVENT_MS) + EVENT_MS;
      if (allowedAt > Date.now() && failed.length === 0) return this.touch(dependent, allowedAt - Date.now());
      progress.eventsAllowedAt = Math.min(allowedAt, Date.now());
    }
    if (failed.length > 0)
      await this.record(dependent, "Warning", "NeedFailed", `A need has failed: ${explain(report, failed)}`);
    if (newCycle) await this.announceCycle(dependent, newCycle);
    if (changed && unmet.length > 0)
      await this.record(dependent, "Normal", "NeedsUnmet", `Waiting for ${explain(report, unmet)}`);
    if (changed && unmet.length === 0) await this.record(dependent, "Normal", "NeedsMet", "No need is unmet");
    progress.announced = report;
  }
}

function isOverdue({ groups }: Dependent): boolean {
  return [...groups].some(({ pods }) => [...pods.values()].some(({ fate }) => fate?.overdue && !fate.release));
}
