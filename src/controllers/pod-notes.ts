import { getOne } from "../kube/list.ts";
import { PODS } from "../api/resource.ts";
import { printable } from "../util/text.ts";
import { isBlocked, notesOf, problemsOf } from "../policy/decide.ts";
import { CONDITION } from "../api/keys.ts";
import { isGated, type Pod } from "../policy/pod.ts";
import { type Answer, isCold } from "../engine/binding-results.ts";
import type { Chores } from "./chores.ts";
import { type Happening, recordEvent } from "./events.ts";
import type { Group, Member } from "./group.ts";
import { type Condition, type PodName, setCondition } from "./lift.ts";
import type { Deps } from "../engine/deps.ts";

function explain(answers: readonly Answer[]): string {
  const blocked = answers.filter(isBlocked);
  return printable([...blocked.flatMap(problemsOf), ...notesOf(blocked)].join("; "), 4000);
}

/** Leaves out counts and operators' messages, which would rewrite every held pod each time they moved. */
function explainBriefly(answers: readonly Answer[]): string {
  return explain(
    answers.map((answer) => ({ ...answer, unmet: answer.unmet.map((finding) => ({ ...finding, detail: undefined })) })),
  );
}

/** Says on each held pod why it is held, with a condition and Events. */
export class PodNotes {
  /** What last held each group, for a pod that is released before its first Event is written. */
  private readonly heldFor = new WeakMap<Group, string>();

  constructor(
    private readonly deps: Deps,
    private readonly chores: Chores,
  ) {}

  held(group: Group): void {
    if (!isExplainable(group)) return;
    this.heldFor.set(group, explain(group.answers));
    if (!this.deps.lease.isLeader) return;
    const message = explainBriefly(group.answers);
    for (const member of group.pods.values()) this.check(group, member, message);
  }

  check(group: Group, member: Member, message = explainBriefly(group.answers)): void {
    const { note, uid, key } = member.pod;
    const stale = note?.message !== message || note.reason !== reasonOf(group, member);
    if (stale && member.fate && !member.fate.release && this.deps.lease.isLeader) {
      // A relabelled pod is in another group, for which the chore of its old one cannot stand.
      this.chores.add(`held ${uid} ${key}`, note ? 0 : 1, () => this.writeHeld(group, member));
    }
  }

  releasedByHand(pod: PodName, resourceVersion?: string): Promise<void> {
    const condition = { status: "True", reason: "ReleasedByHand", message: "Its gate was removed by hand" } as const;
    return setCondition(this.deps.client, pod, condition, resourceVersion);
  }

  /** A pod left the watch while still blocked. A tenant may have freed it, and the stock roles cannot write its status. */
  vanished(held: PodName): void {
    const { client, lease } = this.deps;
    const { namespace, name, uid } = held;
    if (!lease.isLeader) return;
    this.chores.add(`vanished ${uid}`, 1, async () => {
      // The scheduler and the kubelet write to a pod that was just freed, and so does whoever freed it, in better words.
      for (let attempt = 0; attempt < 5; attempt++) {
        const pod = await getOne<Pod>(client, { resource: PODS, namespace, name });
        const condition = pod?.status?.conditions?.find(({ type }) => type === CONDITION);
        if (pod?.metadata?.uid !== uid || isGated(pod) || condition?.status !== "False") return;
        await this.releasedByHand(held, pod.metadata.resourceVersion);
      }
    });
  }

  released(group: Group, { pod, fate }: Member): void {
    const { client } = this.deps;
    const heldFor = this.heldFor.get(group);
    const timedOut = fate?.release === "timeout";
    const happening: Happening = timedOut
      ? {
          type: "Warning",
          reason: "ReleasedOnTimeout",
          message: `Released at its timeout, still needing ${explain(group.answers)}`,
        }
      : { type: "Normal", reason: "Released", message: "Released: no need holds it any more" };
    const { reason, message } = happening;
    this.chores.add(`released ${pod.uid}`, 2, async () => {
      const subject = { ...pod, kind: "Pod" };
      await setCondition(client, pod, { status: "True", reason, message });
      if (!pod.note)
        await recordEvent(client, subject, {
          type: "Normal",
          reason: "Held",
          message: `Held for ${heldFor ?? "its needs"}`,
        });
      await recordEvent(client, subject, happening);
    });
  }

  private async writeHeld(group: Group, member: Member): Promise<void> {
    const { client, lease } = this.deps;
    const { pod, fate } = member;
    if (!lease.isLeader || fate?.release || group.pods.get(pod.uid) !== member || !isExplainable(group)) return;
    const condition: Condition = {
      status: "False",
      reason: reasonOf(group, member),
      message: explainBriefly(group.answers),
    };
    if (pod.note?.message === condition.message && pod.note.reason === condition.reason) return;
    const needs = explain(group.answers);
    const record = (type: Happening["type"], reason: string, message: string): Promise<void> =>
      recordEvent(client, { ...pod, kind: "Pod" }, { type, reason, message });
    if (!pod.note) await record("Normal", "Held", `Held for ${needs}`);
    if (fate?.overdue) await record("Warning", "HoldTimedOut", `Still held after its timeout, for ${needs}`);
    if (hasFailed(group)) await record("Warning", "NeedFailed", `A need has failed: ${needs}`);
    await setCondition(client, pod, condition, pod.resourceVersion);
  }
}

/** An owner or a cache that has yet to arrive is not worth a write. */
function isExplainable({ answers, lineage }: Group): boolean {
  return !lineage.lost && answers.some(isBlocked) && !answers.some(({ findings }) => findings.some(isCold));
}

function hasFailed({ answers }: Group): boolean {
  return answers.some(({ unmet }) => unmet.some(({ state }) => state === "failed"));
}

function reasonOf(group: Group, { fate }: Member): string {
  if (fate?.overdue) return "HoldTimedOut";
  return hasFailed(group) ? "NeedFailed" : "Held";
}
