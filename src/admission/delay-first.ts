import { MUTATING_WEBHOOKS } from "../api/resource.ts";
import type { Deps } from "../informers/deps.ts";
import { groupOf } from "../readiness/fields.ts";
import { type Judge, replyTo } from "./judge.ts";
import { judgeOtherKind } from "./other-kinds.ts";
import { ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject } from "./subject.ts";

/** The API server may not have heard yet of a configuration this young. `created` is in whole seconds. */
const UNHEARD_MS = 2000;

/**
 * Keeps a request open before the API server calls any other webhook, so that an object can wait for the webhook that
 * must admit it. The entries that call this fail open, and a later entry judges the object again.
 */
export async function delayFirst(deps: Deps, judge: Judge, subject: Subject, call: Call): Promise<Reply> {
  const { madeBy, title } = subject.situation;
  if (madeBy === "controller" || !isChanged(subject)) return ADMITTED;
  const known = mutatorsOf(deps, subject, deps.clock.now() - UNHEARD_MS);
  const judgement = await judgeOtherKind(deps, judge, subject, call);
  const { outcome, mode } = judgement.decision;
  // The API server lists the mutating webhooks once, as a request arrives. After a wait it would skip a new one, or
  // call one with its old caBundle.
  if (outcome === "admit" && judgement.waited && mutatorsOf(deps, subject) !== known) {
    const message = `the needs of ${title} are met, but a mutating webhook changed while it waited; send it again`;
    return { outcome: "retry", mode, title, message, retryAfterSeconds: 1 };
  }
  // No later entry is called for a labelled object under `warn`.
  return outcome !== "admit" || subject.byLabel ? replyTo(subject, judgement) : ADMITTED;
}

/** Names the versions of the mutating webhook configurations that may be called for an object, less the gate's own. */
function mutatorsOf({ engine }: Deps, { object }: Subject, createdBefore = Infinity): string {
  const { value = [] } = engine.caches.peek({ resource: MUTATING_WEBHOOKS }) ?? {};
  return value
    .filter(({ created, labels }) => created < createdBefore && labels?.["app.kubernetes.io/name"] !== "kubeneeds")
    .filter(({ mutator }) => mutator?.groups.some((group) => group === "*" || group === groupOf(object)))
    .map(({ uid, mutator }) => `${uid} ${mutator?.generation}`)
    .sort()
    .join();
}
