import { HELD } from "../api/keys.ts";
import { checksOf, liveResult } from "../engine/evaluation/checks.ts";
import type { Deps } from "../informers/deps.ts";
import { bindings, recordOf } from "../core/binding/bindings.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { nextPod } from "../core/binding/dependents.ts";
import { annotationsOf, jobRecord, type Marks } from "../core/held/hold-record.ts";
import { isQueued, maySuspend } from "../core/workloads/suspension.ts";
import { topOf } from "../core/workloads/workload.ts";
import { wantsMarker } from "./marker.ts";
import { setEntries } from "./patches.ts";
import type { Call, Patch } from "./review.ts";
import type { Subject } from "./subject.ts";

/** The CronJob controller has other Jobs to make. */
const PATIENCE_MS = 2000;

/**
 * Suspends a new Job whose pods would be held while its `activeDeadlineSeconds` runs. It has to be now: a Job that is
 * suspended after it has started keeps its start time.
 */
export async function suspensionPatch(
  { engine, workloads, policies, statuses, tenancy }: Deps,
  { namespace, object, self, situation }: Subject,
  call: Call,
): Promise<Patch> {
  if (situation.kind !== "Job" || situation.update) return [];
  const marks = (held?: Marks): Patch => [
    ...setEntries(object, ["metadata", "labels"], { [HELD]: held && "true" }),
    ...setEntries(object, ["metadata", "annotations"], annotationsOf(held)),
  ];
  // A queue's webhook may claim the Job after ours has suspended it.
  if (isQueued(object)) return marks(undefined);
  if (!maySuspend(object)) return [];

  const deadline = Math.min(call.deadline, Date.now() + PATIENCE_MS);
  const { chain } = await workloads.liveLineage(
    namespace,
    { ...self, marked: self.marked || wantsMarker(self) },
    deadline,
  );
  const history = chain.length > 1 ? statuses.history({ ...topOf(chain), namespace }) : undefined;
  const [next, inForce] = [nextPod(namespace, chain), policies.inForce(namespace)];
  const holding = bindings(next, inForce).filter(({ action }) => action === "hold");
  // By live reads, since one apply often replaces a dependency and its dependent together.
  const results = await Promise.all(
    checksOf(holding, tenancy, history).map((check) => liveResult(engine, check, { deadline, allowCached: true })),
  );
  const heldBy = results.filter(isBlocked).map(({ requirement }) => requirement.source.text);
  if (heldBy.length === 0) return [];
  const record = jobRecord(recordOf(next, inForce, holding));
  return [{ op: "add", path: "/spec/suspend", value: true }, ...marks({ heldBy, record })];
}
