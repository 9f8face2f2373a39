import { CONTROLLERS } from "../../api/kinds.ts";
import { JOBS, PODS, sameType } from "../../api/resource.ts";
import type { ServedType } from "../../kube/served-types.ts";
import type { ObjectNeed } from "../../needs/need.ts";
import { formatSelector, matches } from "../../needs/selector.ts";
import { worst } from "../../core/binding/finding.ts";
import { runsSameImage } from "../../core/workloads/images.ts";
import { type Verdict, waiting } from "../../readiness/verdict.ts";
import { printable } from "../../util/text.ts";
import type { Context } from "./context.ts";
import { outcomeOf, podsBehind } from "./links.ts";
import { actionOnNewPods } from "./pod-creation.ts";
import type { Outcome, Reader } from "./reader.ts";
import type { Summary } from "./summary.ts";

/** The state of a need whose type is known and whose objects may be looked at. */
export function evaluateObjects(need: ObjectNeed, type: ServedType, reader: Reader, context: Context): Outcome {
  const namespace = type.namespaced && !need.allNamespaces ? (need.namespace ?? context.namespace) : undefined;
  const { name, selector, fieldSelector, tests } = need;
  const { value, problem } = reader.list({ resource: type, namespace, name, selector, fieldSelector, tests });
  const found = (value && namespace && sameType(type, JOBS) && context.recall?.(need, namespace, value)) || value || [];
  const selected = found.filter((object) => isSelected(object, need, context) && counts(object, need));
  const objects = need.sameImage ? withSameImage(selected, context.images) : selected;
  const judged =
    problem ??
    (objects.length === 0 ? ofOtherImage(selected, need, context.images) : undefined) ??
    (objects.length > 0 ? judgeAll(need, objects, type, reader, context) : judgeNone(need, found, context));
  const acts = judged.state !== "ready" && actionOnNewPods({ type, namespace, name, objects }, reader, context);
  const outcome: Outcome = acts ? { ...judged, ...acts } : judged;
  if ((outcome.state === "ready" && !context.allProviders) || tests.some(({ kind }) => kind === "delete"))
    return outcome;

  const isWorkload = namespace && [PODS, ...CONTROLLERS].some((resource) => sameType(resource, type));
  const providers = isWorkload ? [{ namespace, kind: type.kind, name, selector }] : podsBehind(objects, reader);
  return providers.length > 0 ? { ...outcome, providers } : outcome;
}

function isSelected({ labels, pod, remembered }: Summary, need: ObjectNeed, { node }: Context): boolean {
  if (need.selector && !remembered && !matches(need.selector, labels)) return false;
  if (!pod) return true;
  if (need.sameNode && pod.node !== node) return false;
  return need.priorityClasses?.includes(pod.priorityClass ?? "") ?? true;
}

function counts({ pod, verdict }: Summary, { name, tests, optional }: ObjectNeed): boolean {
  if (optional && verdict.onNoNode) return false;
  if (!pod?.finished || name !== undefined || tests.some(({ kind }) => kind === "delete")) return true;
  // An evicted pod stays until it is collected. If it counted, the need would stay unmet although its replacement is
  // ready. So a finished pod counts only for a test that it passes.
  return verdict.state === "ready";
}

function judgeNone(need: ObjectNeed, found: readonly Summary[], context: Context): Outcome {
  const { name, selector, tests, optional, sameNode } = need;
  if (tests.some(({ kind }) => kind === "delete")) return { state: "ready", reason: "gone" };
  const leftOut = found.find((object) => isSelected(object, need, context));
  if (leftOut?.verdict.onNoNode) return { state: "ready", reason: "optional, and runs on no node" };
  if (optional) return { state: "ready", reason: "optional, and nothing matches" };
  if (leftOut) return { state: "missing", reason: "only finished pods match" };
  if (name === undefined) {
    // As in `pods -l app=web,job/migrate`. A real label's prefix is a domain.
    const stray = selector?.find(({ key, operator }) => operator === "Exists" && /^[a-z]+\//.test(key));
    const hint = stray ? `; ${stray.key} is read as a label, unless a space follows the comma` : "";
    return { state: "missing", reason: `nothing matches${sameNode ? " on this node" : ""}${hint}` };
  }
  const [other] = found;
  if (!other) return { state: "missing", reason: "not found" };
  if (!selector || matches(selector, other.labels))
    return { state: "missing", reason: "it is on another node, or of another priority class" };
  const has = selector.map(({ key }) =>
    other.labels && Object.hasOwn(other.labels, key) ? `${key}=${other.labels[key]}` : `no ${key}`,
  );
  return {
    state: "waiting",
    reason: `it does not carry the labels ${formatSelector(selector)}`,
    detail: printable(`it has ${has.join(", ")}`, 200),
  };
}

function judgeAll(
  need: ObjectNeed,
  objects: readonly Summary[],
  type: ServedType,
  reader: Reader,
  { trust }: Context,
): Outcome {
  const outcomes = objects.map((object) => ({
    ...outcomeOf(object, type, reader, trust),
    name: need.allNamespaces && object.namespace ? `${object.namespace}/${object.name}` : object.name,
  }));
  const ready = outcomes.filter(({ state }) => state === "ready").length;
  const { name, ...decisive } = worst(outcomes) as (typeof outcomes)[number];
  if (need.name !== undefined) return { ...decisive, ...imagesOfAnyRun(need, objects[0], decisive) };

  const leaving = need.tests.some(({ kind }) => kind === "delete");
  const tally = leaving ? `${objects.length} left` : `${ready} of ${need.min ?? objects.length} ready`;
  if (ready >= (need.min ?? objects.length)) return { state: "ready", reason: "enough are ready", detail: tally };
  if (decisive.state === "ready") return { state: "waiting", reason: "too few exist", detail: tally };
  const detail = `${printable(name)}${decisive.detail ? `, ${decisive.detail}` : ""}; ${tally}`;
  // With --min, others can make up for one that has failed.
  return { ...decisive, state: need.min && decisive.state === "failed" ? "waiting" : decisive.state, detail };
}

/** Where nothing ties a met need to one run of its Job, the apply warns if that run was another release's. */
function imagesOfAnyRun(need: ObjectNeed, job: Summary | undefined, { state }: Outcome): Pick<Outcome, "jobImages"> {
  const isPlain = !need.sameImage && !need.selector;
  return state === "ready" && isPlain && job?.images && !job.images.hashed ? { jobImages: job.images.containers } : {};
}

/** The Jobs that count for `--same-image`. A Job that exists takes the place of a remembered Job of the same name. */
function withSameImage(jobs: readonly Summary[], podImages: readonly string[] = []): Summary[] {
  const same = jobs.filter(({ images }) => images && runsSameImage(images, podImages));
  const live = new Set(same.filter(({ remembered }) => !remembered).map(({ name }) => name));
  return same.filter(({ name, remembered }) => !remembered || !live.has(name));
}

/**
 * Where Jobs were selected and none has the image. This waits even if that Job failed, or the need is optional: it is
 * another release's, and this release's is yet to come.
 */
function ofOtherImage(
  jobs: readonly Summary[],
  { optional }: ObjectNeed,
  podImages: readonly string[] = [],
): Verdict | undefined {
  const job = jobs.find(({ remembered }) => !remembered) ?? (optional ? undefined : jobs[0]);
  if (!job) return undefined;
  const reason = job.remembered ? "it ran another image, and was deleted since" : "it has another image";
  if (!job.images || job.images.hashed) return waiting(reason);
  const show = (images: readonly string[]) => printable(images.join(", "), 180);
  const { containers, initContainers = [] } = job.images;
  return waiting(reason, `the Job has ${show([...containers, ...initContainers])}; the pod has ${show(podImages)}`);
}
