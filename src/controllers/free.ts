import { type Client, hasCode } from "../kube/client.ts";
import type { HeldPod } from "../policy/held-pod.ts";
import { recordEvent } from "./events.ts";
import { liftGate, setCondition } from "./lift.ts";

/**
 * Frees a pod whatever its needs say, with the caller's credentials, and says so on the pod.
 * False if the pod is gone. `onTrouble` hears of a note that could not be left: the pod is free all the same.
 */
export async function freePod(
  client: Client,
  pod: HeldPod,
  message: string,
  onTrouble: (error: unknown) => void,
): Promise<boolean> {
  if (!(await liftGate(client, pod))) return false;
  const reason = "ReleasedByHand";
  await Promise.all([
    recordEvent(client, pod, { type: "Warning", reason, message }).catch(onTrouble),
    // The stock roles cannot write a pod's status. The gate then turns the condition.
    setCondition(client, pod, { status: "True", reason, message }).catch(
      (error: unknown) => hasCode(error, 403) || onTrouble(error),
    ),
  ]);
  return true;
}
