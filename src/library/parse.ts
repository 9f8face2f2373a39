import { isDnsLabel } from "../needs/names.ts";
import type { Need as ParsedNeed } from "../needs/need.ts";
import { parseNeeds as parseText } from "../needs/parse.ts";
import { quoted } from "../util/text.ts";
import { InputError } from "./errors.ts";
import type { Need, Needs, Problem } from "./types.ts";

/** @internal A need that `check` or `wait` was asked about. */
export interface RequestedNeed extends Omit<Need, "text"> {
  need: ParsedNeed;
}

/** Reads needs as `check` and `wait` do, and gives each in its canonical spelling. Throws an `InputError`. */
export function parseNeeds(needs: Needs): Need[] {
  return requestedNeeds(needs).map(({ need, ...rest }) => ({ text: need.text, ...rest }));
}

/** @internal */
export function requestedNeeds(needs: Needs): RequestedNeed[] {
  const requested: RequestedNeed[] = [];
  const problems: Problem[] = [];
  for (const [index, item] of (Array.isArray(needs) ? needs : [needs]).entries()) {
    const { text, namespace, dependent, images }: Partial<Need> =
      typeof item === "string" ? { text: item } : { ...item };
    if (typeof text !== "string") throw new InputError('give needs as text, such as "service/db", or as a list');
    checkNamespace(namespace);
    const parsed = parseText(text, "caller");
    const origin = { ...(dependent && { dependent }), ...(namespace && { namespace }), ...(images && { images }) };
    requested.push(...parsed.needs.map((need) => ({ need, ...origin })));
    problems.push(...parsed.errors.map((error) => (typeof needs === "string" ? error : { ...error, line: index + 1 })));
  }
  if (problems.length > 0) throw new InputError(problems);
  return requested;
}

/** @internal */
export function checkNamespace(namespace: string | undefined): void {
  if (namespace !== undefined && !isDnsLabel(namespace))
    throw new InputError(`${quoted(String(namespace))} is not a namespace; use lower-case letters, digits and "-"`);
}
