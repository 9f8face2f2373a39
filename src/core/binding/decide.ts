import { printable } from "../../util/text.ts";
import { holdsPods, isPolicy, type Mode, modeFor } from "../declarations/requirement.ts";
import type { Judged, Situation } from "./action.ts";
import { describe, hasFailed, isCold, wouldBeMissed } from "./finding.ts";
import { unmetWarnings } from "./unmet-warnings.ts";

export interface Decision {
  /** `retry` is a refusal that rests only on probes which have yet to answer. */
  outcome: "admit" | "refuse" | "retry" | "delay";
  /** The mode that had the last word. */
  mode?: Mode;
  /** Unless admitted: everything that is unmet, from every source. */
  message?: string;
  /** The sources that hold an admitted pod. */
  heldBy: string[];
  warnings: string[];
  /** What `warn` let through, for the audit log. */
  overlooked: string[];
}

export function isBlocked({ requirement, unmet }: Pick<Judged, "requirement" | "unmet">): boolean {
  return unmet.length > 0 || requirement.errors.length > 0;
}

/** One line for each problem of one source. */
export function problemsOf({ requirement, unmet }: Pick<Judged, "requirement" | "unmet">): string[] {
  const lines = [...requirement.errors, ...unmet.map(describe)];
  return isPolicy(requirement) ? lines.map((line) => `${line} [${requirement.source.text}]`) : lines;
}

/** The policies' own words, for those that are unmet. */
export function notesOf(blocked: readonly Pick<Judged, "requirement">[]): string[] {
  return blocked.flatMap(({ requirement: { source, message } }) => (message ? `${source.text}: ${message}` : []));
}

/** For a held pod's condition and Events. */
export function explainHold(results: readonly Pick<Judged, "requirement" | "unmet">[]): string {
  const blocked = results.filter(isBlocked);
  return printable([...blocked.flatMap(problemsOf), ...notesOf(blocked)].join("; "), 4000);
}

/** Without counts and operators' messages, which would rewrite every held pod each time they moved. */
export function withoutDetails(
  results: readonly Pick<Judged, "requirement" | "unmet">[],
): Pick<Judged, "requirement" | "unmet">[] {
  return results.map(({ requirement, unmet }) => ({
    requirement,
    unmet: unmet.map((each) => ({ ...each, detail: undefined })),
  }));
}

function refuses({ requirement, action, unmet }: Judged, { madeBy, restored }: Situation): boolean {
  // Waiting cannot mend a failed need. Nor a malformed line, which its author should hear about now.
  if (action === "delay" && unmet.some(hasFailed)) return true;
  // Only an administrator can allow an address, so a hold on it would not end by itself.
  const denied = unmet.some(
    ({ need, obstacle }) => obstacle === "denied" && requirement.needs.some(({ text }) => text === need.text),
  );
  const malformed = (requirement.errors.length > 0 || denied) && !isPolicy(requirement) && madeBy !== "controller";
  return action === "refuse" || (malformed && !restored && requirement.mode !== "warn" && !requirement.ownerless);
}

/** kubectl and Helm repeat a request that is told to retry. A controller would sleep on it, and has a backoff of its own. */
function refusalOf(blocked: readonly Judged[], situation: Situation): "refuse" | "retry" {
  const final = blocked.some(
    (source) => refuses(source, situation) && (source.requirement.errors.length > 0 || !source.unmet.every(isCold)),
  );
  return final || situation.madeBy !== "user" ? "refuse" : "retry";
}

/** The mode changes the delivery, never the finding. */
export function decide(judged: readonly Judged[], situation: Situation): Decision {
  const blocked = judged.filter(isBlocked);
  const refusal = blocked.find((source) => refuses(source, situation));
  const stop = refusal ?? blocked.find(({ action }) => action === "delay");
  const decisive = stop ?? blocked.find(({ action }) => action === "hold") ?? blocked[0] ?? judged[0];
  const mode = decisive && modeFor(decisive.requirement, situation);
  if (blocked.length === 0) return { outcome: "admit", mode, heldBy: [], warnings: [], overlooked: [] };
  if (stop) {
    const lines = blocked.flatMap(problemsOf).map((line) => `  - ${line}`);
    const message = [headline(stop, situation), ...lines, ...notesOf(blocked)].join("\n");
    const outcome = refusal ? refusalOf(blocked, situation) : "delay";
    return { outcome, mode, message, heldBy: [], warnings: [], overlooked: [] };
  }
  return {
    outcome: "admit",
    mode,
    heldBy: blocked.filter(({ action }) => action === "hold").map(({ requirement }) => requirement.source.text),
    warnings: unmetWarnings(blocked, situation),
    overlooked: blocked.filter(({ action }) => action === "warn").flatMap(problemsOf),
  };
}

function headline({ requirement, action, unmet }: Judged, { title, kind, update, gateable }: Situation): string {
  if (requirement.errors.length > 0 && !isPolicy(requirement)) return `${title} has a malformed declaration:`;
  if (action === "delay") return `${title} is waiting for its needs:`;
  if (gateable && holdsPods(requirement.mode) && wouldBeMissed(unmet))
    return `${title} has unmet needs, and a held pod would miss one that acts only as pods are created:`;
  const pinned = kind === "Pod" && !update && !gateable && holdsPods(requirement.mode);
  return `${title} has unmet needs${pinned ? ", and a pod with spec.nodeName cannot be held" : ""}:`;
}
