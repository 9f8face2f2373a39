import type { Subject } from "./signal.ts";
import { vocabulary } from "./words.ts";

/** The controller has read the spec, and has no complaint about it. */
const ACCEPTED = vocabulary("accepted admitted approved valid validated validation resolved registered");
/** The controller has written what the spec asks for, which may not be running yet. */
const WRITTEN = vocabulary("synced synchronized reconciled reconcile applied configured created updated");
/** With no word for what was synced, these say only that the controller's last pass had no error. */
const LAST_PASS = /^(synced|reconciled|reconcile(success|succeeded|complete|completed))$/;

/**
 * Whether a good condition or state shows that the object is usable, or only that its controller has begun. `nested` is
 * for an entry below the top of the status, where a parent such as a gateway reports that it uses the object.
 */
export function strengthOf(
  { isConfiguration, provisions }: Subject,
  words: readonly string[],
  { nested, isCondition }: { nested: boolean; isCondition: boolean },
): "ready" | "weak" {
  const name = words.join("");
  // `state: valid` is the operator's overall verdict, while `Valid=True` is one check among several.
  const accepted = isCondition
    ? words.some((word) => ACCEPTED.has(word)) || LAST_PASS.test(name)
    : name !== "valid" && words.some((word) => ACCEPTED.has(word));
  if (/(ready|available|healthy)$/.test(name)) return "ready";
  if (accepted) return !provisions && (isConfiguration || nested) ? "ready" : "weak";
  const written = name === "valid" || name.endsWith("uptodate") || words.some((word) => WRITTEN.has(word));
  return written && provisions ? "weak" : "ready";
}
