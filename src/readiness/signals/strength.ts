import { namesPrerequisite } from "./prerequisites.ts";
import { saysReconciled } from "./reasons.ts";
import type { Subject } from "./signal.ts";
import { hasAny, vocabulary, wordsOf } from "./words.ts";

/** The controller has read the spec, and has no complaint about it. */
const ACCEPTED = vocabulary("accepted admitted approved valid validated validation verified resolved registered");
/** The controller has written what the spec asks for, which may not be running yet. */
const WRITTEN = vocabulary(
  "synced synchronized reconciled reconcile applied configured created updated enforced realized",
);
/** What a controller prepares before it starts a server, or runs beside one. */
const SUPPORT = /^(config|secret|cert|tls|credential|rbac|storage|volume|pvc|network|dns|metrics|monitoring|proxy)/;

interface Source {
  /** Below the top of the status, where a parent such as a gateway reports that it uses the object. */
  nested: boolean;
  /** The first word of the condition's type or the field's name. */
  topic?: string;
  /** Set for a condition, even if empty. */
  reason?: string;
}

/** Whether a good state or reason tells what the controller did, rather than how the result is doing. */
export function saysWritten(text: string): boolean {
  return saysReconciled(text) || hasAny(wordsOf(text), WRITTEN) || /deployed|installed/i.test(text);
}

/** Whether a good condition or state shows that the object is usable, or only that its controller has begun. */
export function strengthOf(
  { kind, isConfiguration, isRun, provisions }: Subject,
  words: readonly string[],
  { nested, topic = "", reason }: Source,
): "ready" | "weak" {
  const name = words.join("");
  if (namesPrerequisite([topic, ...words]) || /^finalizers?$/.test(topic)) return "weak";
  const support = SUPPORT.exec(topic)?.[0];
  if (provisions && support && !kind.toLowerCase().includes(support)) return "weak";
  if (/(ready|available|healthy)$/.test(name)) return "ready";
  const accepted = hasAny(words, ACCEPTED);
  // `state: valid` is the operator's overall verdict, while `Valid=True` is one check among several.
  const onlySeen =
    reason === undefined ? accepted && name !== "valid" : accepted || saysReconciled(name === "synced" ? reason : name);
  if (onlySeen) return !provisions && (isConfiguration || nested) ? "ready" : "weak";
  const written = name === "valid" || name.endsWith("uptodate") || hasAny(words, WRITTEN);
  return written && (provisions || (isRun && reason !== undefined)) ? "weak" : "ready";
}
