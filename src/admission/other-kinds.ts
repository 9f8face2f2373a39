import type { Deps } from "../informers/deps.ts";
import { isAllowed, RELEASE_HOLDS } from "../kube/access.ts";
import { before } from "../util/timing.ts";
import { Judge, replyTo } from "./judge.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";

const ACCESS_MS = 2000;

/** Judges an object of a kind that a chart value adds. */
export async function reviewOtherKind(deps: Deps, judge: Judge, subject: Subject, call: Call): Promise<Reply> {
  if (call.phase === "mutate" || subject.situation.madeBy === "controller" || !isChanged(subject)) return ADMITTED;
  const mayRelease = subject.situation.restored && (await mayReleaseHolds(deps, subject, call));
  const whole = { ...subject, situation: { ...subject.situation, mayRelease } };
  return replyTo(whole, await judge.judge(whole, call));
}

function mayReleaseHolds({ client, clock }: Deps, subject: Subject, call: Call): Promise<boolean | undefined> {
  const { username: user, uid, groups, extra } = subject.user;
  const attributes = { ...RELEASE_HOLDS, namespace: subject.namespace };
  const asking = isAllowed(client, attributes, { user, uid, groups, extra }).catch(() => false);
  return before(Math.min(call.deadline, clock.now() + ACCESS_MS), asking);
}
