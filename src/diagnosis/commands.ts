import type { Resource } from "../api/resource.ts";

/** A right, in the terms of a SelfSubjectAccessReview. */
export interface Right {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  namespace?: string;
}

/** Something to type next. */
export interface Command {
  purpose: string;
  args: string[];
  /** What it takes. `why` leaves out a command that its user may not run. */
  right?: Right;
}

export function rightTo(verb: string, { group, plural }: Resource, namespace?: string, subresource?: string): Right {
  return { verb, group, resource: plural, subresource, namespace };
}

/** The command runs in the namespace of its right. */
export function kubectl(purpose: string, right: Right, ...args: string[]): Command {
  return { purpose, right, args: ["kubectl", ...args, ...(right.namespace ? ["-n", right.namespace] : [])] };
}
