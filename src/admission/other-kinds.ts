import { declarationOf } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { isAllowed, RELEASE_HOLDS } from "../kube/access.ts";
import { before } from "../util/timing.ts";
import { type Judge, type Judgement, replyTo } from "./judge.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";

const ACCESS_MS = 2000;
/** kubectl and Helm try eleven times, which then outlasts a rollout of the gate. */
const ROLLOUT_RETRY_SECONDS = 10;

/** Judges an object that has the label, or whose kind a chart value adds. */
export async function reviewOtherKind(deps: Deps, judge: Judge, subject: Subject, call: Call): Promise<Reply> {
  const { madeBy, title } = subject.situation;
  if (call.phase === "mutate" || madeBy === "controller" || !isChanged(subject)) return ADMITTED;
  // The API server found needs, so they are at a `templatePath` that only the next replicas know.
  if (subject.unlisted && !call.selectorDigest && !declarationOf([subject.self])) {
    const message = `the kind of ${title} is being added to extraKinds, and this replica of the gate does not know it yet`;
    return { outcome: "retry", title, message, retryAfterSeconds: ROLLOUT_RETRY_SECONDS };
  }
  return replyTo(subject, await judgeOtherKind(deps, judge, subject, call));
}

/** As `judge`, once it is known whether whoever restores an added kind may pass a policy. */
export async function judgeOtherKind(deps: Deps, judge: Judge, subject: Subject, call: Call): Promise<Judgement> {
  const { situation, byLabel } = subject;
  const mayRelease =
    situation.restored && situation.extraKind && !byLabel && (await mayReleaseHolds(deps, subject, call));
  return judge.judge({ ...subject, situation: { ...situation, mayRelease } }, call);
}

function mayReleaseHolds({ client, clock }: Deps, subject: Subject, call: Call): Promise<boolean | undefined> {
  const { username: user, uid, groups, extra } = subject.user;
  const attributes = { ...RELEASE_HOLDS, namespace: subject.namespace };
  const asking = isAllowed(client, attributes, { user, uid, groups, extra }).catch(() => false);
  return before(Math.min(call.deadline, clock.now() + ACCESS_MS), asking);
}
