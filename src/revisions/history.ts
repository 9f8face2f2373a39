import { isDeepStrictEqual } from "node:util";
import { type Memory, type MemoryEntry, type MemoryReader, newestFirst } from "../core/status/needs-status.ts";
import type { Workload } from "../core/workloads/workload.ts";
import { isFields } from "../readiness/fields.ts";

/** More than a workload's history holds by default. A CronJob makes revisions without end. */
export const KEPT_REVISIONS = 32;
/** A write that the watch has not brought back by then was overwritten, or fell into a relist. */
const ECHO_MS = 60_000;

interface Pending {
  map: keyof Memory;
  key: string;
  /** Undefined deletes the entry. */
  entry: unknown;
  state: "new" | "sending" | "sent";
  sentAt?: number;
  /** An earlier write of this entry by this replica has yet to arrive on the watch. */
  followsWrite: boolean;
}

/** A workload's stored memory, overlaid with what this replica has learnt and not yet seen stored. */
export class WorkloadHistory implements MemoryReader {
  private readonly pending = new Map<string, Pending>();
  private saving?: Promise<void>;

  constructor(
    private readonly stored: () => Memory | undefined,
    private readonly write: (status: object) => Promise<void>,
    private readonly onChange: (map: keyof Memory) => void = () => {},
  ) {}

  get<K extends keyof Memory>(map: K, key: string): MemoryEntry<K> | undefined {
    const pending = this.pending.size > 0 ? this.pending.get(`${map}/${key}`) : undefined;
    return (pending ? pending.entry : this.stored()?.[map]?.[key]) as MemoryEntry<K> | undefined;
  }

  keys(map: keyof Memory): string[] {
    const keys = new Set(Object.keys(this.stored()?.[map] ?? {}));
    for (const each of this.pending.values())
      if (each.map === map) keys[each.entry === undefined ? "delete" : "add"](each.key);
    return [...keys];
  }

  set<K extends keyof Memory>(map: K, key: string, entry: MemoryEntry<K> | undefined): void {
    if (isDeepStrictEqual(this.get(map, key), entry)) return;
    const earlier = this.pending.get(`${map}/${key}`);
    const followsWrite = earlier !== undefined && (earlier.state !== "new" || earlier.followsWrite);
    this.pending.set(`${map}/${key}`, { map, key, entry, state: "new", followsWrite });
    this.onChange(map);
  }

  /** A pod of this revision was let through, under these needs. Only the first counts. */
  start(revision: string, needs: string[]): void {
    if (this.get("started", revision)) return;
    this.set("startedUnder", revision, needs);
    this.set("started", revision, new Date().toISOString());
    this.prune();
  }

  /** A pod of this revision was held or refused, so its age is no evidence that it has started. */
  stop(revision: string): void {
    if (!this.get("started", revision)) this.note("held", revision);
  }

  /** This pod of the revision was refused. */
  refuse(revision: string, { owner, labels = {}, inner = {}, images = {}, marked }: Workload): void {
    if (owner?.kind === "StatefulSet" && !this.get("refusedPods", revision))
      this.set("refusedPods", revision, { labels, inner, images, marked });
    this.note("refused", revision);
  }

  /** Also drops the details that are kept beside it. */
  forget(map: "started" | "held" | "refused", revision: string): void {
    this.set(map, revision, undefined);
    if (map !== "held") this.set(map === "started" ? "startedUnder" : "refusedPods", revision, undefined);
  }

  private note(map: "held" | "refused", revision: string): void {
    if (this.get(map, revision)) return;
    this.set(map, revision, new Date().toISOString());
    this.prune();
  }

  /** Keeps the newest revisions. */
  prune(): void {
    for (const revision of this.keys("held")) if (this.get("started", revision)) this.set("held", revision, undefined);
    for (const map of ["started", "held", "refused"] as const)
      for (const revision of newestFirst(this, map).slice(KEPT_REVISIONS)) this.forget(map, revision);
    this.settle();
  }

  get idle(): boolean {
    return this.pending.size === 0 && !this.saving;
  }

  /** Whether something has yet to be stored, in one map or in any. */
  unsaved(map?: keyof Memory): boolean {
    for (const each of this.pending.values()) if (each.state !== "sent" && (map ?? each.map) === each.map) return true;
    return false;
  }

  /** Resolves once all that is known now has been stored. `report` goes into the same write. */
  async save(report?: object): Promise<void> {
    while (this.saving) await this.saving.catch(() => {});
    this.settle();
    const changes = [...this.pending.values()].filter(({ state }) => state === "new");
    if (changes.length === 0 && !report) return;
    const mark = (state: Pending["state"]): void =>
      changes.forEach((each) => Object.assign(each, { state, sentAt: Date.now() }));
    mark("sending");
    this.saving = this.write({ ...report, ...this.patch(changes) })
      .then(
        () => mark("sent"),
        (error: unknown) => {
          mark("new");
          throw error;
        },
      )
      .finally(() => (this.saving = undefined));
    await this.saving;
  }

  /** Drops the changes that the stored object has caught up with. For a time, any other replica's will do. */
  settle(): void {
    for (const [id, each] of this.pending) {
      const { map, key, entry, state, sentAt = 0 } = each;
      const stored = this.stored()?.[map]?.[key];
      if (stored !== undefined) each.followsWrite = false;
      const caughtUp = typeof entry === "string" ? stored !== undefined : isDeepStrictEqual(stored, entry);
      // Keep a pending delete while our earlier write may still arrive on the watch, or the entry would reappear.
      const expired = state === "sent" && Date.now() - sentAt > ECHO_MS;
      if ((caughtUp && !each.followsWrite) || expired) this.pending.delete(id);
    }
  }

  private patch(changes: readonly Pending[]): object {
    const patch: Record<string, Record<string, unknown>> = {};
    for (const { map, key, entry } of changes)
      (patch[map] ??= {})[key] = entry === undefined ? null : replacing(this.stored()?.[map]?.[key], entry);
    return patch;
  }
}

/** A merge patch merges nested maps, so what only the old value has must be removed by name. */
function replacing(old: unknown, value: unknown): unknown {
  if (!isFields(old) || !isFields(value)) return value ?? null;
  return Object.fromEntries(Object.keys({ ...old, ...value }).map((key) => [key, replacing(old[key], value[key])]));
}
