import { isDeepStrictEqual } from "node:util";
import type { Memory } from "../policy/needs-status.ts";

type Entry<K extends keyof Memory> = NonNullable<Memory[K]>[string];
type Changes = { [K in keyof Memory]?: Record<string, Entry<K> | null> };

/** More than a workload's history holds by default. A CronJob makes revisions without end. */
const KEPT_REVISIONS = 32;

/** A workload's stored memory, overlaid with what this replica has learnt and not yet seen stored. */
export class WorkloadHistory {
  /** Null forgets an entry. */
  private readonly changes: Changes = {};
  /** The changes that have been written, though the watch may not have brought them back yet. */
  private saved = "{}";
  private saving?: Promise<void>;

  constructor(
    private readonly stored: () => Memory | undefined,
    private readonly write: (changes: object) => Promise<void>,
  ) {}

  get<K extends keyof Memory>(map: K, key: string): Entry<K> | undefined {
    const changed = this.changes[map]?.[key];
    return (changed === undefined ? this.stored()?.[map]?.[key] : (changed ?? undefined)) as Entry<K> | undefined;
  }

  keys(map: keyof Memory): string[] {
    return Object.keys({ ...this.stored()?.[map], ...this.changes[map] }).filter(
      (key) => this.get(map, key) !== undefined,
    );
  }

  /** Whether that changed anything. */
  set<K extends keyof Memory>(map: K, key: string, entry: Entry<K> | undefined): boolean {
    if (isDeepStrictEqual(this.get(map, key), entry)) return false;
    this.changes[map] = { ...this.changes[map], [key]: entry ?? null };
    return true;
  }

  /** Keeps the newest revisions. */
  prune(): void {
    for (const revision of this.keys("held")) if (this.get("started", revision)) this.set("held", revision, undefined);
    for (const map of ["started", "held"] as const) {
      const newestFirst = this.keys(map).sort((a, b) => (this.get(map, b) ?? "").localeCompare(this.get(map, a) ?? ""));
      for (const revision of newestFirst.slice(KEPT_REVISIONS)) this.set(map, revision, undefined);
    }
    this.settle();
  }

  get unsaved(): boolean {
    this.settle();
    const pending = JSON.stringify(this.changes);
    return pending !== "{}" && pending !== this.saved;
  }

  /** Resolves once all that is known now has been stored. */
  async save(): Promise<void> {
    while (this.saving) await this.saving;
    if (!this.unsaved) return;
    const pending = JSON.stringify(this.changes);
    this.saving = this.write(this.patch()).finally(() => (this.saving = undefined));
    await this.saving;
    this.saved = pending;
  }

  /** A merge patch merges nested maps, so the labels of a Job's earlier run have to be removed by name. */
  private patch(): object {
    const jobs = Object.entries(this.changes.jobs ?? {}).map(([key, job]): [string, unknown] => {
      const old = Object.keys(this.stored()?.jobs?.[key]?.labels ?? {}).map((label) => [label, null]);
      return [key, job && old.length > 0 ? { ...job, labels: { ...Object.fromEntries(old), ...job.labels } } : job];
    });
    return { ...this.changes, ...(jobs.length > 0 && { jobs: Object.fromEntries(jobs) }) };
  }

  /** Drops the changes that the stored object has caught up with. For a revision, any time will do. */
  settle(): void {
    const wasSaved = JSON.stringify(this.changes) === this.saved;
    for (const map of Object.keys(this.changes) as (keyof Memory)[]) {
      const entries = this.changes[map] ?? {};
      for (const [key, entry] of Object.entries(entries)) {
        const stored = this.stored()?.[map]?.[key] ?? null;
        const caughtUp = typeof entry === "string" ? stored !== null : isDeepStrictEqual(stored, entry);
        // A forgetting stands while our own earlier write of that entry may still be on its way back.
        const racing = entry === null && (this.saving !== undefined || this.saved.includes(`"${key}":{`));
        if (caughtUp && !racing) delete entries[key];
      }
      if (Object.keys(entries).length === 0) delete this.changes[map];
    }
    if (wasSaved) this.saved = JSON.stringify(this.changes);
  }
}
