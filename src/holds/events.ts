import { EVENTS, pathOf } from "../api/resource.ts";
import { referenceTo, type WorkloadRef } from "../core/workloads/workload.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { digest } from "../util/digest.ts";
import { printable } from "../util/text.ts";

export interface EventSpec {
  type: "Normal" | "Warning";
  reason: string;
  message: string;
  /** Counts a repeat of the same words. Otherwise each reason is recorded once for its subject, by whoever is first. */
  repeats?: boolean;
}

/** The Event's name follows from what it says, so replicas and restarts never write it twice. */
export async function recordEvent(
  client: Client,
  subject: WorkloadRef,
  { type, reason, message, repeats }: EventSpec,
): Promise<void> {
  const { namespace } = subject;
  const name = `${subject.name.slice(0, 200).replace(/[.-]+$/, "")}.${digest([subject.uid, reason, repeats && message])}`;
  const now = new Date().toISOString();
  try {
    await client.post(pathOf(EVENTS, namespace), {
      metadata: { name },
      involvedObject: { ...referenceTo(subject), namespace },
      type,
      reason,
      message: printable(message, 4096),
      source: { component: "kubeneeds" },
      reportingComponent: "kubeneeds",
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    if (!repeats) return;
    // An empty patch reads the count with no more rights than writing takes.
    const path = pathOf(EVENTS, namespace, name);
    const { count = 1 } = await client.patch<{ count?: number }>(path, {}, "merge");
    await client.patch(path, { count: count + 1, lastTimestamp: now }, "merge");
  }
}
