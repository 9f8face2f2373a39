import type { Finding } from "../core/binding/finding.ts";
import { shownText } from "../needs/secrets.ts";
import { printable } from "../util/text.ts";
import type { RequestedNeed } from "./parse.ts";
import type { NeedResult } from "./types.ts";

/** A NeedSet gives a result for each member. */
export function resultsOf({ need: requested, dependent, namespace }: RequestedNeed, finding: Finding): NeedResult[] {
  const leaves = finding.parts?.length ? finding.parts : [finding];
  return leaves.map(({ need, state, reason, detail }) => ({
    need: shownText(need),
    state,
    reason,
    ...(detail && { detail }),
    ...(need !== finding.need && { via: requested.text }),
    ...(dependent && { dependent }),
    ...(namespace && { namespace }),
  }));
}

export function labelOf({ need, via, dependent, namespace }: NeedResult): string {
  const who = dependent ? `${dependent}${namespace ? ` in ${namespace}` : ""} needs ` : "";
  return printable(`${who}${need}${via ? ` (from ${via})` : ""}`, 1000);
}
