import PQueue from "p-queue";
import { ApiError } from "../kube/client.ts";
import { messageOf } from "../util/log.ts";
import { backoff, pause } from "../util/timing.ts";
import type { Group, Member } from "./group.ts";
import { liftGate } from "./lift.ts";
import type { Deps } from "../engine/deps.ts";

const CONCURRENCY = 16;
/** A replica without the Lease steps in once the other has released nothing for this long... */
const PATIENCE_MS = 300;
/** ...or has left one pod waiting this long. */
const MAX_DEFERENCE_MS = 60_000;

/** Lifts the gates of pods whose fate is release, until each is seen to be free. */
export class Releaser {
  /** Called for each pod that this replica freed, with the seconds since it could have gone. */
  onRelease: (group: Group, member: Member, seconds: number) => void = () => {};
  private readonly queue = new PQueue({ concurrency: CONCURRENCY });
  /** The pods on their way out. `sent` is set once this replica has patched one. */
  private readonly leaving = new Map<string, { member: Member; sent?: boolean }>();
  private othersActedAt = 0;
  /** A replica without the Lease works from the far end. In step with the other, it would never see it act. */
  private added = 0;
  private readonly stopped = new AbortController();

  constructor(private readonly deps: Deps) {}

  get pending(): number {
    return this.leaving.size;
  }

  /** Resolves when no patch is queued or on the wire. */
  idle(): Promise<void> {
    return this.queue.onIdle();
  }

  stop(): void {
    this.stopped.abort();
    this.queue.clear();
  }

  /** Starts on whichever of the group's pods may go. */
  consider(group: Group): void {
    const ready = [...group.pods.values()].filter(
      (member) => mayGo(group, member) && this.leaving.get(member.pod.uid)?.member !== member,
    );
    for (const member of ready) this.leaving.set(member.pod.uid, { member });
    if (ready.length > 0) void this.release(group, ready, Date.now());
  }

  /** The watch shows that this pod is no longer held. */
  departed(uid: string): void {
    const leaving = this.leaving.get(uid);
    if (leaving && !leaving.sent) this.othersActedAt = Date.now();
    this.leaving.delete(uid);
  }

  private async release(group: Group, members: Member[], since: number): Promise<void> {
    const { signal } = this.stopped;
    await this.defer(since, () => members.some((member) => mayGo(group, member)));
    for (let failures = 1; members.length > 0 && !signal.aborted; failures++) {
      const errors: unknown[] = [];
      const failed: Member[] = [];
      try {
        if (members.some((member) => mayGo(group, member))) await remember(group);
        const attempt = (member: Member): Promise<unknown> =>
          this.queue
            .add(() => this.lift(group, member, since), { priority: this.deps.lease.isLeader ? 0 : ++this.added })
            .catch((error: unknown) => [errors.push(error), failed.push(member)]);
        await Promise.all(members.map(attempt));
        members = failed;
      } catch (error) {
        errors.push(error);
      }
      const [error] = errors;
      if (errors.length === 0) return;
      this.deps.log.warn("cannot release held pods", {
        namespace: group.likeness.namespace,
        pods: members.length,
        error: messageOf(error),
      });
      await pause(
        backoff(failures, 5000) + (error instanceof ApiError ? Math.min(error.retryAfterSeconds ?? 0, 10) * 1000 : 0),
        signal,
      );
    }
  }

  /** Every replica can release, but two that sent the same patches would double the API server's work. */
  private async defer(since: number, wanted: () => boolean): Promise<void> {
    while (
      !this.deps.lease.isLeader &&
      wanted() &&
      Date.now() - since < MAX_DEFERENCE_MS &&
      !this.stopped.signal.aborted
    ) {
      const left = Math.max(since, this.othersActedAt) + PATIENCE_MS - Date.now();
      if (left <= 0) return;
      await pause(left, this.stopped.signal);
    }
  }

  private async lift(group: Group, member: Member, since: number): Promise<void> {
    const { uid } = member.pod;
    // The other replica may only have been slow to begin.
    await this.defer(since, () => mayGo(group, member));
    const leaving = this.leaving.get(uid);
    if (leaving?.member !== member) return;
    // A need may have gone away again while this pod was in the queue.
    if (!mayGo(group, member)) return void this.leaving.delete(uid);
    leaving.sent = true;
    if (await liftGate(this.deps.client, member.pod)) this.onRelease(group, member, (Date.now() - since) / 1000);
  }
}

function mayGo(group: Group, member: Member): boolean {
  return member.fate?.release !== undefined && member.witnessed === true && group.pods.get(member.pod.uid) === member;
}

/** What a release rests on is stored first: a crash in between must not leave running pods whose replacements are held. */
export async function remember(group: Group): Promise<void> {
  const { dependent, likeness } = group;
  if (!dependent || dependent.top.kind === "Pod") return;
  const { revision } = likeness;
  // The policy that held it may be gone for now, as under an exemption, and would hold its replacements on its return.
  if (revision && (group.scopedToRevision || dependent.memory.get("held", revision)))
    dependent.note("started", revision);
  await dependent.memory.save();
}
