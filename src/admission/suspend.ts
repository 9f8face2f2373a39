import { isDeepStrictEqual } from "node:util";
import { HELD } from "../api/keys.ts";
import type { KubeObject } from "../api/object.ts";
import { recordOf } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { nextPod } from "../core/binding/dependents.ts";
import { annotationsOf, jobRecord, type Marks } from "../core/held/hold-record.ts";
import { isQueued, isSuspendedByGate, maySuspend } from "../core/workloads/suspension.ts";
import { topOf } from "../core/workloads/workload.ts";
import { liveResults } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { at } from "../readiness/fields.ts";
import { evaluateDependent, refOf } from "../verdicts/evaluation.ts";
import { wantsMarker } from "./marker.ts";
import { setEntries } from "./patches.ts";
import type { Call, Patch } from "./review.ts";
import type { Subject } from "./subject.ts";

/** The CronJob controller has other Jobs to make. */
const READ_MS = 2000;
/** The field managers that send a whole manifest without server-side apply. */
const APPLIERS = /^(kubectl-client-side-apply|helm)/;
const SUSPEND = { op: "add", path: "/spec/suspend", value: true } as const;

/**
 * Suspends a new Job whose pods would be held while its `activeDeadlineSeconds` runs. It has to be now: a Job that is
 * suspended after it has started keeps its start time.
 */
export async function suspensionPatch(deps: Deps, subject: Subject, call: Call): Promise<Patch> {
  const { engine, workloads, policies, clock } = deps;
  const { namespace, object, self, situation } = subject;
  if (situation.kind !== "Job") return [];
  if (situation.update) return keepSuspended(subject);
  // A queue's webhook may claim the Job after ours has suspended it.
  if (isQueued(object)) return marks(object);
  if (!maySuspend(object)) return [];

  const deadline = Math.min(call.deadline, clock.now() + READ_MS);
  const { chain } = await workloads.liveLineage(
    namespace,
    { ...self, marked: self.marked || wantsMarker(self) },
    deadline,
  );
  const [next, inForce] = [nextPod(namespace, chain), policies.inForce(namespace)];
  const { checks } = evaluateDependent(
    deps,
    next,
    refOf(namespace, topOf(chain)),
    ({ binding }) => binding.action === "hold",
  );
  // By live reads, since one apply often replaces a dependency and its dependent together.
  const results = await liveResults(engine, checks, { deadline, allowCached: true });
  const heldBy = results.filter(isBlocked).map(({ requirement }) => requirement.source.text);
  if (heldBy.length === 0) return [];
  const record = jobRecord(
    recordOf(
      next,
      inForce,
      checks.map(({ binding }) => binding),
    ),
  );
  return [SUSPEND, ...marks(object, { heldBy, record })];
}

/**
 * The gate and a Job's author share the field `suspend`, so only the kind of request tells what the author means. An
 * apply that repeats `suspend: false` is no release by hand, and a Job that its author suspends is the author's to resume.
 */
function keepSuspended({ object, old, fieldManager = "" }: Subject): Patch {
  if (!old || !isSuspendedByGate(old) || isQueued(object)) return [];
  const { managedFields } = object.metadata ?? {};
  const applied = (Array.isArray(managedFields) ? managedFields : []).some(
    (each) => each?.manager === fieldManager && each.operation === "Apply" && at(each.fieldsV1, "f:spec", "f:suspend"),
  );
  if (at(object.spec, "suspend") !== true) return applied || APPLIERS.test(fieldManager) ? [SUSPEND] : [];
  // Patching in the value that it has already changes nothing, and is the only sign of that patch.
  return applied || (fieldManager === "kubectl-patch" && isDeepStrictEqual(object, old)) ? marks(object) : [];
}

function marks(job: KubeObject, held?: Marks): Patch {
  return [
    ...setEntries(job, ["metadata", "labels"], { [HELD]: held && "true" }),
    ...setEntries(job, ["metadata", "annotations"], annotationsOf(held)),
  ];
}
