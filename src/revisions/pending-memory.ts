import { isDeepStrictEqual } from "node:util";
import type { Memory, MemoryEntry, WorkloadMemory } from "../core/status/memory.ts";
import type { Clock } from "../util/clock.ts";
import { replacing } from "../util/json.ts";
import type { StatusChange } from "./status-store.ts";

/** A write that the watch has not brought back by then was overwritten, or fell into a relist. */
const ECHO_MS = 60_000;

export interface Entry {
  map: keyof Memory;
  key: string;
  /** Undefined deletes the entry. */
  entry: unknown;
}

interface Pending extends Entry {
  state: "new" | "sending" | "sent";
  sentAt?: number;
  /** An earlier write of this entry by this replica has yet to arrive on the watch. */
  followsWrite: boolean;
}

export interface MemorySource {
  stored(): Memory | undefined;
  write(change: StatusChange): Promise<void>;
  onChange(map: keyof Memory): void;
  clock: Pick<Clock, "now">;
}

/** A workload's stored memory, overlaid with what this replica has learnt and not yet seen stored. */
export class PendingMemory implements WorkloadMemory {
  private readonly pending = new Map<string, Pending>();
  private saving?: Promise<void>;

  constructor(private readonly source: MemorySource) {}

  get<K extends keyof Memory>(map: K, key: string): MemoryEntry<K> | undefined {
    const pending = this.pending.size > 0 ? this.pending.get(`${map}/${key}`) : undefined;
    return (pending ? pending.entry : this.source.stored()?.[map]?.[key]) as MemoryEntry<K> | undefined;
  }

  keys(map: keyof Memory): string[] {
    const keys = new Set(Object.keys(this.source.stored()?.[map] ?? {}));
    for (const each of this.pending.values())
      if (each.map === map) keys[each.entry === undefined ? "delete" : "add"](each.key);
    return [...keys];
  }

  set(map: keyof Memory, key: string, entry: unknown, state: Pending["state"] = "new"): void {
    if (isDeepStrictEqual(this.get(map, key), entry)) return;
    const earlier = this.pending.get(`${map}/${key}`);
    const followsWrite = earlier !== undefined && (earlier.state !== "new" || earlier.followsWrite);
    this.pending.set(`${map}/${key}`, { map, key, entry, state, sentAt: this.source.clock.now(), followsWrite });
    this.source.onChange(map);
  }

  absorb(other: PendingMemory): void {
    for (const [id, each] of other.pending) if (!this.pending.has(id)) this.pending.set(id, each);
  }

  get idle(): boolean {
    return this.pending.size === 0 && !this.saving;
  }

  /** Whether something has yet to be stored, in one map or in any. */
  unsaved(map?: keyof Memory): boolean {
    for (const each of this.pending.values()) if (each.state !== "sent" && (map ?? each.map) === each.map) return true;
    return false;
  }

  /**
   * Resolves once all that is known now has been stored. The `proposed` entries are asked for when this write's turn has
   * come, and can be read only once they are stored too.
   */
  async save(more?: StatusChange, proposed?: () => readonly Entry[]): Promise<void> {
    while (this.saving) await this.saving.catch(() => {});
    const tentative = proposed?.() ?? [];
    this.dropStored();
    const changes = [...this.pending.values()].filter(({ state }) => state === "new");
    if (changes.length + tentative.length === 0 && !more) return;
    const mark = (state: Pending["state"]): void =>
      changes.forEach((each) => Object.assign(each, { state, sentAt: this.source.clock.now() }));
    mark("sending");
    this.saving = this.source
      .write({ ...more, status: { ...more?.status, ...this.patch([...changes, ...tentative]) } })
      .then(
        () => {
          mark("sent");
          for (const { map, key, entry } of tentative) this.set(map, key, entry, "sent");
        },
        (error: unknown) => {
          mark("new");
          throw error;
        },
      )
      .finally(() => (this.saving = undefined));
    await this.saving;
  }

  /** Drops the changes that the stored object has caught up with. Two replicas' times of one event differ, and either will do. */
  dropStored(): void {
    for (const [id, each] of this.pending) {
      const { map, key, entry, state, sentAt = 0 } = each;
      const stored = this.source.stored()?.[map]?.[key];
      if (stored !== undefined) each.followsWrite = false;
      const caughtUp = typeof entry === "string" ? stored !== undefined : isDeepStrictEqual(stored, entry);
      // Keep a pending delete while our earlier write may still arrive on the watch, or the entry would reappear.
      const expired = state === "sent" && this.source.clock.now() - sentAt > ECHO_MS;
      if ((caughtUp && !each.followsWrite) || expired) this.pending.delete(id);
    }
  }

  private patch(changes: readonly Entry[]): object {
    const patch: Record<string, Record<string, unknown>> = {};
    for (const { map, key, entry } of changes)
      (patch[map] ??= {})[key] = replacing(this.source.stored()?.[map]?.[key], entry);
    return patch;
  }
}
