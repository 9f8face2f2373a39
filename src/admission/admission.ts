import { POLICIES } from "../api/resource.ts";
import { canTakeContainer } from "../core/workloads/init-container.ts";
import { isMirrorPod } from "../core/workloads/makers.ts";
import { declarationOf, type ExtraKind } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { delayFirst } from "./delay-first.ts";
import type { InitOptions } from "./init-container.ts";
import { Judge } from "./judge.ts";
import { mutateWorkload } from "./mutate-workload.ts";
import { isStop, keepOldPods } from "./old-pods.ts";
import { reviewOtherKind } from "./other-kinds.ts";
import { OwnKinds } from "./own-kinds.ts";
import { reviewPod } from "./pods.ts";
import { type AdmissionRequest, ADMITTED, type Call, type Reply } from "./review.ts";
import { isChanged, type Subject, subjectOf } from "./subject.ts";
import { validateWorkload } from "./validate-workload.ts";
import { WaitingRoom } from "./waiting-room.ts";

export interface AdmissionOptions {
  extraKinds: readonly ExtraKind[];
  excludedNamespaces: readonly string[];
  maxDelayed: number;
  /** Absent if there is no image that every namespace can pull. */
  init?: InitOptions;
}

const OWN_KINDS = ["NeedsPolicy", "NeedSet", "ReadinessRule"];

const NO_INIT_IMAGE =
  "mode init needs an image that every namespace can pull, and the gate's own takes a pull secret; " +
  "set the chart value init.image to any image with sh, or use mode hold";

/** A controller's pods are held instead of refused, so that what already runs is still replaced. */
function asksForInit(subject: Subject): boolean {
  const { madeBy, extraKind } = subject.situation;
  return madeBy === "user" && !extraKind && isChanged(subject) && declarationOf([subject.self])?.mode === "init";
}

/** Sends each request to the function for its case. The webhook entries filter first; what slips through is admitted here. */
export class Admission {
  readonly room: WaitingRoom;
  private readonly judge: Judge;
  private readonly ownKinds: OwnKinds;

  constructor(
    private readonly deps: Deps,
    private readonly options: AdmissionOptions,
  ) {
    this.room = new WaitingRoom(deps.engine, deps.clock, options.maxDelayed);
    this.judge = new Judge(deps, this.room);
    this.ownKinds = new OwnKinds(deps, options);
  }

  review(request: AdmissionRequest, call: Call): Reply | Promise<Reply> {
    const { deps, judge } = this;
    const { operation, subResource, kind, object, namespace = "" } = request;
    if (subResource) return ADMITTED;
    if (isStop(request)) return keepOldPods(deps, request, call);
    if (!object || (operation !== "CREATE" && operation !== "UPDATE")) return ADMITTED;
    if (call.phase !== "delay" && kind.group === POLICIES.group && OWN_KINDS.includes(kind.kind))
      return this.ownKinds.judge(kind.kind, object, call.deadline);

    const subject = !this.options.excludedNamespaces.includes(namespace) && subjectOf(request, this.options.extraKinds);
    if (!subject || isMirrorPod(subject.user, object)) return ADMITTED;
    const { situation } = subject;
    if (call.phase === "delay") return delayFirst(deps, judge, subject, call);
    const { init } = this.options;
    if (!init && asksForInit(subject))
      return { outcome: "refused", mode: "init", title: situation.title, message: NO_INIT_IMAGE };
    if (situation.kind === "Pod") {
      situation.takesContainer = init !== undefined && !situation.update && canTakeContainer(object);
      return reviewPod(deps, judge, subject, call, init);
    }
    if (situation.extraKind) return reviewOtherKind(deps, judge, subject, call);
    if (situation.kind === "ReplicaSet" && situation.madeBy === "controller") return ADMITTED;
    if (call.phase === "mutate") return mutateWorkload(deps, judge, subject, call);
    return validateWorkload(deps, judge, subject, call);
  }
}
