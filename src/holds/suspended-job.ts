import { HELD, TIMED_OUT } from "../api/keys.ts";
import { JOBS } from "../api/resource.ts";
import { heldJobOf } from "../core/held/held-pod.ts";
import { jobRecord } from "../core/held/hold-record.ts";
import type { Holdable } from "./holdable.ts";
import { patchHeld, setCondition, setMarks, WITHOUT_MARKS } from "./patches.ts";

/** A Job that the gate created suspended, so that its deadline does not run. Its pods are checked once it is resumed. */
export const suspendedJob: Holdable = {
  scope: { resource: JOBS, labelSelector: `${HELD}=true` },
  read: heldJobOf,
  release(client, job, options) {
    const annotations = { ...WITHOUT_MARKS.annotations, ...(options?.timedOut && { [TIMED_OUT]: "true" }) };
    const spec = { suspend: job.gated ? false : undefined };
    return patchHeld(client, job, { metadata: { ...WITHOUT_MARKS, annotations }, spec }, options);
  },
  marksOf: ({ heldBy, record }) => ({ heldBy, record: jobRecord(record) }),
  setMarks,
  setCondition,
  startsRevision: true,
  countsAsPod: true,
};
