import { POLICIES } from "../api/resource.ts";
import type { Deps } from "../informers/deps.ts";
import { isAllowed, RELEASE_HOLDS } from "../kube/access.ts";
import { modeFor } from "../core/binding/decide.ts";
import { isMirrorPod } from "../core/workloads/makers.ts";
import { declarationOf, type ExtraKind } from "../core/workloads/workload.ts";
import { before } from "../util/timing.ts";
import { inheritsMarker, markerPatch } from "./marker.ts";
import { OwnKinds } from "./own-kinds.ts";
import { type AdmissionRequest, ADMITTED, type Call, type Reply } from "./review.ts";
import { type Subject, subjectOf } from "./subject.ts";
import { suspensionPatch } from "./suspend.ts";
import { WaitingRoom } from "./waiting-room.ts";
import { WorkloadJudge } from "./workloads.ts";

export interface AdmissionOptions {
  extraKinds: readonly ExtraKind[];
  excludedNamespaces: readonly string[];
  maxDelayed: number;
}

const ACCESS_MS = 2000;
const OWN_KINDS = ["NeedsPolicy", "NeedSet", "ReadinessRule"];

/** Sends each request to whatever judges it. The webhook entries filter first; what slips through is admitted here. */
export class Admission {
  readonly room: WaitingRoom;
  private readonly workloads: WorkloadJudge;
  private readonly ownKinds: OwnKinds;

  constructor(
    private readonly deps: Deps,
    private readonly options: AdmissionOptions,
  ) {
    this.room = new WaitingRoom(deps.engine, options.maxDelayed);
    this.workloads = new WorkloadJudge(deps, this.room);
    this.ownKinds = new OwnKinds(deps, options);
  }

  review(request: AdmissionRequest, call: Call): Reply | Promise<Reply> {
    const { operation, subResource, kind, object, namespace = "" } = request;
    if (!object || subResource || (operation !== "CREATE" && operation !== "UPDATE")) return ADMITTED;
    if (kind.group === POLICIES.group && OWN_KINDS.includes(kind.kind))
      return this.ownKinds.judge(kind.kind, object, call.deadline);

    const subject =
      namespace && !this.options.excludedNamespaces.includes(namespace) && subjectOf(request, this.options.extraKinds);
    if (!subject || isMirrorPod(subject.user, object)) return ADMITTED;
    const { situation } = subject;
    if (situation.kind !== "Pod" && situation.madeBy === "controller") {
      if (call.phase !== "mutate") return ADMITTED;
      const marked = inheritsMarker(subject.self) ? { patch: markerPatch(object, subject.old) } : {};
      return this.suspend(subject, call, { ...ADMITTED, ...marked });
    }
    if (situation.kind !== "Pod" && call.phase === "mutate")
      return situation.extraKind ? ADMITTED : this.mark(subject, call);
    return this.judge(subject, call);
  }

  private judge(subject: Subject, call: Call): Reply | Promise<Reply> {
    if (!subject.templateChanged && !subject.declarationChanged) return ADMITTED;
    const { restored, extraKind } = subject.situation;
    return restored && extraKind ? this.judgeRestored(subject, call) : this.workloads.judge(subject, call);
  }

  private async judgeRestored(subject: Subject, call: Call): Promise<Reply> {
    const { username: user, uid, groups, extra } = subject.user;
    const attributes = { ...RELEASE_HOLDS, namespace: subject.namespace };
    const asking = isAllowed(this.deps.client, attributes, { user, uid, groups, extra }).catch(() => false);
    const mayRelease = await before(Math.min(call.deadline, Date.now() + ACCESS_MS), asking);
    return this.workloads.judge({ ...subject, situation: { ...subject.situation, mayRelease } }, call);
  }

  /** A workload under `warn` is judged here too: its one entry is a mutating one. */
  private async mark(subject: Subject, call: Call): Promise<Reply> {
    const { object, old, self, situation } = subject;
    const declaration = declarationOf([self]);
    const warns = declaration && modeFor(declaration, situation) === "warn";
    const reply = warns ? await this.judge(subject, call) : { ...ADMITTED, title: situation.title };
    const restoring = situation.restored && call.matched ? await this.workloads.restorePatch(subject, call) : [];
    return this.suspend(subject, call, { ...reply, patch: [...markerPatch(object, old), ...restoring] });
  }

  private async suspend(subject: Subject, call: Call, reply: Reply): Promise<Reply> {
    const patch = await suspensionPatch(this.deps, subject, call);
    return patch.length > 0 ? { ...reply, patch: [...(reply.patch ?? []), ...patch] } : reply;
  }
}
