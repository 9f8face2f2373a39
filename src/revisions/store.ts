import { isDeepStrictEqual } from "node:util";
import { rollsOut } from "../api/kinds.ts";
import {
  type JobRecord,
  type Memory,
  MEMORY_MAPS,
  ranWith,
  readRevision,
  revisionIn,
  type WorkloadMemory,
} from "../core/status/memory.ts";
import { type NeedsStatus, ownerOf, revisionsIn } from "../core/status/needs-status.ts";
import { type Revision, REVISION_FIELDS } from "../core/status/revision.ts";
import { isOperator } from "../core/workloads/operators.ts";
import { revisionUnder } from "../core/workloads/rollout.ts";
import type { WorkloadRef } from "../core/workloads/workload.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import { Client } from "../kube/client.ts";
import type { Clock } from "../util/clock.ts";
import { type CachedWorkloads, Inheritance, type Survivors } from "./inheritance.ts";
import { type JobNeed, jobsToRemember } from "./jobs.ts";
import { PendingMemory } from "./pending-memory.ts";
import { type StatusChange, StatusStore } from "./status-store.ts";
import { type Evidence, KEPT_REVISIONS, next, surplusRevisions } from "./transitions.ts";

/** An operator's uid is only a pod's claim, which must not reach the history of another workload. */
function idOf({ namespace, kind, name, uid }: WorkloadRef): string {
  return isOperator({ kind }) ? `${namespace}/${kind}/${name}/${uid}` : uid;
}

/** The only writer of what the gate remembers. Everything else reports evidence here. */
export class RevisionStore {
  private readonly inheritance: Inheritance;
  /** By `idOf`. Only those with changes that the watch has not brought back. */
  private readonly memories = new Map<string, { owner: WorkloadRef; memory: PendingMemory }>();
  private readonly listeners: ((owner: WorkloadRef, map: keyof Memory) => void)[] = [];

  constructor(
    client: Client,
    private readonly workloads: CachedWorkloads,
    private readonly statuses: StatusStore,
    private readonly clock: Clock,
  ) {
    this.inheritance = new Inheritance(client, workloads, statuses, (...args) => this.copy(...args));
    statuses.informer.onChange((now, was) => {
      const owner = ownerOf((now ?? was) as NeedsStatus);
      // Someone has deleted the status of a workload that is still there. Its pods must not wait for their Jobs again.
      if (was && !now && workloads.isTopmost(owner)) this.copy(was, owner, revisionsIn(was), true);
      this.dropStored(idOf(owner));
      for (const map of MEMORY_MAPS)
        if (!isDeepStrictEqual(now?.status?.[map], was?.status?.[map])) this.changed(owner, map);
    });
  }

  /** Hears of each change to a workload's memory, whether this replica made it or the watch brought it. */
  onChange(listener: (owner: WorkloadRef, map: keyof Memory) => void): void {
    this.listeners.push(listener);
  }

  /** Ask again after an `await`, rather than keep the answer. */
  read(owner: WorkloadRef): WorkloadMemory {
    return this.memoryOf(owner);
  }

  revision(owner: WorkloadRef, name: string | undefined): Revision {
    return readRevision(this.read(owner), name);
  }

  /** For what has happened. This replica goes by it at once, and it is stored by the next `save`. */
  record(owner: WorkloadRef, name: string, evidence: Evidence): void {
    const memory = this.memoryOf(owner);
    const was = readRevision(memory, name);
    this.replace(memory, name, next(was, evidence, this.now()));
    if (Object.keys(was).length === 0 || evidence.type === "created" || evidence.type === "released")
      this.prune(memory);
  }

  /**
   * For what is about to happen, and must not unless it is stored. Nothing goes by it if the write fails. The write may
   * wait long behind an earlier one, so it is made only if `stillHolds` then. Says whether it was.
   */
  async commit(owner: WorkloadRef, name: string, evidence: Evidence, stillHolds: () => boolean): Promise<boolean> {
    await this.inherit(owner);
    let holds = false;
    await this.memoryOf(owner).save(undefined, () => {
      holds = stillHolds();
      const was = this.revision(owner, name);
      const now = holds ? next(was, evidence, this.now()) : was;
      const changed = REVISION_FIELDS.filter((field) => !isDeepStrictEqual(was[field], now[field]));
      return changed.map((map) => ({ map, key: name, entry: now[map] }));
    });
    this.prune(this.memoryOf(owner));
    return holds;
  }

  /** For a revision that is gone, and was only ever seen running. */
  forget(owner: WorkloadRef, name: string): void {
    this.replace(this.memoryOf(owner), name, {});
  }

  rememberJobs(owner: WorkloadRef, needs: readonly JobNeed[], seen: Iterable<Summary>): void {
    const memory = this.memoryOf(owner);
    const was = new Map(memory.keys("jobs").map((key) => [key, memory.get("jobs", key) as JobRecord]));
    const now = jobsToRemember(was, owner.namespace, needs, seen);
    for (const key of new Set([...was.keys(), ...now.keys()])) memory.set("jobs", key, now.get(key));
  }

  /** The rollout that was released by hand under these labels has come to its end. */
  endReleases(owner: WorkloadRef, labels: readonly string[]): void {
    const memory = this.memoryOf(owner);
    for (const old of memory.keys("endedReleases"))
      if (!labels.includes(old)) memory.set("endedReleases", old, undefined);
    for (const label of labels) memory.set("endedReleases", label, memory.get("endedReleases", label) ?? this.now());
  }

  /** Whether something has yet to be stored, in one map or in any. */
  unsaved(owner: WorkloadRef, map?: keyof Memory): boolean {
    return this.memoryOf(owner).unsaved(map);
  }

  /** Stores a workload's memory, with whatever it inherits. `more` goes into the same write. */
  async save(owner: WorkloadRef, more?: StatusChange): Promise<void> {
    await this.inherit(owner);
    await this.memoryOf(owner).save(more);
  }

  /** Copies in what other records hold of a topmost workload's revisions. Undefined if that takes no read. */
  inherit(heir: WorkloadRef): Promise<void> | undefined {
    if (rollsOut(heir.kind)) this.recognizeRollbacks(heir);
    return this.inheritance.inherit(heir);
  }

  survivors(status: NeedsStatus): Promise<Survivors> {
    return this.inheritance.survivors(status);
  }

  /** Moves the Jobs that a pod's own status remembers to that of the operator's resource which now stands for it. */
  async handOver(status: NeedsStatus, operator: WorkloadRef): Promise<void> {
    this.copy(status, operator, [], true);
    if (this.unsaved(operator)) await this.save(operator);
  }

  /** The workloads of which this replica knows more than is stored. */
  pending(): WorkloadRef[] {
    for (const id of this.memories.keys()) this.dropStored(id);
    return [...this.memories.values()].map(({ owner }) => owner);
  }

  /** Drops what this replica had yet to store for each workload of this name that is `gone`. */
  discard({ namespace, kind, name }: Omit<WorkloadRef, "uid">, gone: (owner: WorkloadRef) => boolean): void {
    for (const [id, { owner }] of this.memories)
      if (owner.name === name && owner.kind === kind && owner.namespace === namespace && gone(owner))
        this.memories.delete(id);
  }

  /**
   * A rollback makes a revision anew if `revisionHistoryLimit` has had its ReplicaSet deleted, or if its template had no
   * marker because it was running already when it got its needs. It is the same revision still.
   */
  private recognizeRollbacks(owner: WorkloadRef): void {
    for (const { name, digest } of this.workloads.templatesOf(owner.namespace, owner)) {
      const memory = this.read(owner);
      if (memory.get("started", name) ?? memory.get("startedUnder", name)) continue;
      const { started, startedUnder: needs } = readRevision(memory, ranWith(memory, digest));
      // If it was already waiting when the revision with the same template started, it is no rollback to that one.
      const held = memory.get("held", name);
      if (needs && !(held && started && held < started))
        this.record(owner, name, started ? { type: "created", needs, unchecked: false } : { type: "running", needs });
    }
  }

  private copy({ status }: NeedsStatus, heir: WorkloadRef, revisions: readonly string[], withJobs: boolean): void {
    for (const name of revisions)
      this.record(heir, revisionUnder(heir.uid, name), { type: "inherited", from: revisionIn(status, name) });
    const memory = this.memoryOf(heir);
    for (const [key, job] of Object.entries((withJobs && status?.jobs) || {}))
      if (!memory.get("jobs", key)) memory.set("jobs", key, job);
    for (const [label, at] of Object.entries(status?.endedReleases ?? {})) memory.set("endedReleases", label, at);
  }

  private replace(memory: PendingMemory, name: string, revision: Revision): void {
    for (const field of REVISION_FIELDS) memory.set(field, name, revision[field]);
  }

  private prune(memory: PendingMemory): void {
    const names = new Set(REVISION_FIELDS.flatMap((field) => memory.keys(field)));
    if (names.size <= KEPT_REVISIONS) return;
    const all = new Map([...names].map((name) => [name, readRevision(memory, name)]));
    for (const name of surplusRevisions(all)) this.replace(memory, name, {});
    memory.dropStored();
  }

  private memoryOf(owner: WorkloadRef): PendingMemory {
    const known = this.memories.get(idOf(owner));
    if (known?.owner.namespace === owner.namespace) return known.memory;
    const memory: PendingMemory = new PendingMemory({
      stored: () => this.statuses.of(owner)?.status,
      write: (change) => this.statuses.write(owner, change),
      onChange: (map) => {
        // Another may have been made for this workload while a write of this one was under way.
        const other = this.memories.get(idOf(owner))?.memory;
        if (other && other !== memory) memory.absorb(other);
        this.memories.set(idOf(owner), { owner, memory });
        this.changed(owner, map);
      },
      clock: this.clock,
    });
    return memory;
  }

  private dropStored(id: string): void {
    const memory = this.memories.get(id)?.memory;
    memory?.dropStored();
    if (memory?.idle) this.memories.delete(id);
  }

  private changed(owner: WorkloadRef, map: keyof Memory): void {
    for (const listener of this.listeners) listener(owner, map);
  }

  private now(): string {
    return new Date(this.clock.now()).toISOString();
  }
}
