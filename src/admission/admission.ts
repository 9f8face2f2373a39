import { POLICIES } from "../api/resource.ts";
import { isMirrorPod } from "../core/workloads/makers.ts";
import type { ExtraKind } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { Judge } from "./judge.ts";
import { mutateWorkload } from "./mutate-workload.ts";
import { keepOldReplicaSet } from "./old-replica-sets.ts";
import { reviewOtherKind } from "./other-kinds.ts";
import { OwnKinds } from "./own-kinds.ts";
import { reviewPod } from "./pods.ts";
import { type AdmissionRequest, ADMITTED, type Call, type Reply } from "./review.ts";
import { subjectOf } from "./subject.ts";
import { validateWorkload } from "./validate-workload.ts";
import { WaitingRoom } from "./waiting-room.ts";

export interface AdmissionOptions {
  extraKinds: readonly ExtraKind[];
  excludedNamespaces: readonly string[];
  maxDelayed: number;
}

const OWN_KINDS = ["NeedsPolicy", "NeedSet", "ReadinessRule"];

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
    if (!object || subResource || (operation !== "CREATE" && operation !== "UPDATE")) return ADMITTED;
    if (kind.group === POLICIES.group && OWN_KINDS.includes(kind.kind))
      return this.ownKinds.judge(kind.kind, object, call.deadline);

    const subject =
      namespace && !this.options.excludedNamespaces.includes(namespace) && subjectOf(request, this.options.extraKinds);
    if (!subject || isMirrorPod(subject.user, object)) return ADMITTED;
    const { situation } = subject;
    if (situation.kind === "Pod") return reviewPod(deps, judge, subject, call);
    if (situation.extraKind) return reviewOtherKind(deps, judge, subject, call);
    if (situation.kind === "ReplicaSet" && situation.madeBy === "controller")
      return keepOldReplicaSet(deps, subject, call);
    if (call.phase === "mutate") return mutateWorkload(deps, judge, subject, call);
    return validateWorkload(deps, judge, subject, call);
  }
}
