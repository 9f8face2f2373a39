import { addTo } from "../../util/maps.ts";
import { isPolicy } from "../declarations/requirement.ts";
import type { Judged, Situation } from "./action.ts";
import { describe, type Finding, isCold, wouldBeMissed } from "./finding.ts";

/** The API server allows 4,096 characters of warnings in all. The rest is left for advice. */
const BUDGET = 3300;

type Wording = (finding: Finding) => string;

const nameAndState: Wording = ({ need, state }) => `${need.text}: ${state}`;
const withoutDetail: Wording = (finding) => describe({ ...finding, detail: undefined });
/** `missing` and `waiting` end by themselves. The other states take someone's action, so they keep their reason. */
const brief: Wording = (finding) =>
  finding.state === "missing" || finding.state === "waiting" ? nameAndState(finding) : describe(finding);

/** The warnings for an admitted request: one line for a hold, and one for each need that is let through unmet. */
export function unmetWarnings(blocked: readonly Judged[], situation: Situation): string[] {
  const fits = (lines: readonly string[]): boolean => lines.join("").length <= BUDGET;
  const total = blocked.reduce((sum, { unmet }) => sum + unmet.length, 0);
  const wordings: [Wording, Wording][] = [
    [describe, total > 1 ? brief : describe],
    [withoutDetail, nameAndState],
    [nameAndState, nameAndState],
  ];
  for (const [passed, held] of wordings) {
    const lines = linesOf(blocked, situation, passed, held);
    if (fits(lines)) return lines;
  }
  for (let most = total >> 1; ; most >>= 1) {
    const some = blocked.map((source) => ({ ...source, unmet: source.unmet.slice(0, most) }));
    const left = total - some.reduce((sum, { unmet }) => sum + unmet.length, 0);
    const lines = linesOf(some, situation, nameAndState, nameAndState);
    if (fits(lines) || most === 0)
      return left > 0 ? [...lines, `and ${left} more; "kubeneeds why" lists them all`] : lines;
  }
}

function linesOf(blocked: readonly Judged[], situation: Situation, passed: Wording, held: Wording): string[] {
  const { title } = situation;
  const lines: string[] = [];
  const holds = new Map<string, string[]>();
  for (const source of blocked) {
    const { requirement, action, unmet } = source;
    const { errors, message } = requirement;
    const lead = leadOf(source, situation);
    if (action === "warn") {
      const tag = isPolicy(requirement) ? ` [${requirement.source.text}]` : "";
      lines.push(...errors.map((error) => `${title} has a malformed declaration: ${error}${tag}`));
      lines.push(...unmet.map((finding) => `${lead} ${passed(finding)}${tag}`));
      if (message) lines.push(`${requirement.source.text}: ${message}`);
    } else {
      const tag = isPolicy(requirement) ? ` [${requirement.source.text}]${message ? ` ${message}` : ""}` : "";
      addTo(holds, lead, [...errors, ...unmet.map(held)].join(", ") + tag);
    }
  }
  return [...[...holds].map(([lead, sources]) => `${lead} ${sources.join("; ")}`), ...lines];
}

function leadOf({ requirement: { mode }, action, unmet }: Judged, { title, kind, restored }: Situation): string {
  if (action === "hold") return `${title} is held for`;
  if (action === "warn" && mode !== "warn")
    return restored ? `${title} is admitted as restored, and needs` : `${title} would be delayed for`;
  if (action === "warn" || kind === "Pod") return `${title} needs`;
  const certain = unmet.length === 0 || !unmet.every(isCold);
  return `new pods of ${title} ${certain ? "will" : "may"} be ${mode === "reject-pods" || wouldBeMissed(unmet) ? "refused" : "held"} for`;
}
