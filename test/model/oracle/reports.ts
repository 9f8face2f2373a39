// NeedsStatus and `why` must agree with what happened to the pods.
import { type Need, PROBED, SAME_IMAGE, SAME_NODE } from "../steps.ts";
import { nextPodOf, type Report, titleOf, type Violation } from "../world.ts";
import { ANNOTATION, beforeTimeouts, blocks, union, unmetIn } from "./claims.ts";
import type { History } from "./history.ts";
import { declared } from "./rules.ts";

type Reporter = "NeedsStatus" | "why";

/** These are checked only where they stop a pod: an idle address is probed rarely, and an image or a node is a pod's. */
const isPrompt = (need: Need) => need !== PROBED && need !== SAME_IMAGE && need !== SAME_NODE;

function problemsOf(reporter: Reporter, top: string, report: Report | undefined, now: History): string[] {
  const { met, workloads } = now.inputs;
  const held = now.seen.pods.filter((pod) => pod.top === top && pod.held);
  const attempts = now.seen.attempts.filter((attempt) => attempt.top === top);
  const refused = attempts.filter((attempt) => attempt.refused);
  const kept = now.seen.kept.map(({ next }) => next).filter((next) => next.top === top);
  const stuck = held.length + refused.length + kept.length > 0;
  const truth = `${held.length} held, ${refused.length} refused and ${kept.length} kept`;
  if (!report) return stuck ? [`says nothing, with ${truth}`] : [];

  // A rollout may count as waiting while it rests, since it could go on with the gate down.
  const resting = Object.values(now.seen.templates)
    .filter((template) => titleOf(template.kind) === top && now.isResting(template))
    .map(nextPodOf)
    .filter((next) => blocks(beforeTimeouts(now.claimsOn(next)), met) !== "no");
  const possible = [...attempts, ...resting];
  const holding = held.flatMap((pod) => now.claimsOn(pod));
  const awaiting = [
    ...kept.flatMap((pod) => now.claimsOn(pod)),
    ...refused.flatMap((attempt) => now.claimsOn(attempt).filter(({ mode }) => mode === "reject-pods")),
  ];
  const allowed = unmetIn(
    "some",
    beforeTimeouts([...holding, ...awaiting, ...possible.flatMap((each) => now.claimsOn(each))]),
    met,
  );
  const listed = report.needs.filter((each) => !each.met).map(({ need, source }) => `${need} [${source}]`);
  // A workload's own needs are listed whether or not they stop a pod.
  const isOwn = (text: string) => text.endsWith(`[${ANNOTATION}]`);
  const { manifest } =
    Object.values(workloads).find(({ exists, manifest }) => exists && top === titleOf(manifest.kind)) ?? {};
  const own =
    manifest && manifest.kind !== "Pod" ? declared(manifest.declaration, manifest.templateNeeds, now.inputs).needs : [];
  // A Job that a revision does not need again may be shown as met, or as it is.
  const done = now.jobsDoneFor(manifest?.kind ?? [...held, ...attempts][0]?.origin?.kind);
  const isPlain = (need: Need) => isPrompt(need) && !done.includes(need);
  const ownUnmet =
    reporter === "why"
      ? []
      : own.filter((need) => isPlain(need) && !met.includes(need)).map((need) => `${need} [${ANNOTATION}]`);
  // `why` names a need once, even if two sources have it.
  const isSame = (a: string, b: string) => (reporter === "why" ? a.split(" ")[0] === b.split(" ")[0] : a === b);
  const mayWait = stuck || possible.length > 0 || (reporter === "NeedsStatus" && listed.some(isOwn));
  return [
    ...(report.heldPods === held.length ? [] : [`counts ${report.heldPods} held, with ${truth}`]),
    ...(stuck && (!report.waiting || listed.length === 0) ? [`names nothing unmet, with ${truth}`] : []),
    ...(report.waiting && !mayWait ? [`says that it waits, with ${truth}`] : []),
    ...report.needs
      .filter((each) => (each.met ? isPlain : isPrompt)(each.need) && each.met !== met.includes(each.need))
      .map(({ need }) => `is wrong about ${need}`),
    // A pod that is yet to be made has no node, so a report may leave out its need on one.
    ...union([...unmetIn("every", holding, met), ...unmetIn("every", awaiting, [...met, SAME_NODE])], ownUnmet)
      .filter((need) => !listed.some((each) => isSame(each, need)))
      .map((need) => `leaves out ${need}`),
    ...listed.filter((need) => !isOwn(need) && !allowed.includes(need)).map((need) => `blames ${need}`),
  ];
}

export function checkReports(now: History): Violation[] {
  const { pods, attempts, kept, statuses, why, backoffs = [] } = now.seen;
  const check = (rule: Reporter, reports: Report[] | undefined): Violation[] =>
    union(
      reports ? [...pods, ...attempts, ...kept.map(({ next }) => next), ...reports].map(({ top }) => top) : [],
    ).flatMap((top) =>
      problemsOf(
        rule,
        top,
        reports?.find((report) => report.top === top),
        now,
      ).map((text) => ({ rule, text: `of ${top} ${text}` })),
    );
  const silent = backoffs.filter(({ said }) => !/refus|back(s|ing)? ?off/i.test(said));
  return [
    ...check("NeedsStatus", statuses),
    ...check("why", why),
    ...silent.map(({ top, said }): Violation => ({
      rule: "why",
      text: `of ${top}, whose controller was backing off, said "${said}"`,
      final: true,
    })),
  ];
}
