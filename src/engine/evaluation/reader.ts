import type { Resource } from "../../api/resource.ts";
import { hasCode } from "../../kube/client.ts";
import type { ServedTypes } from "../../kube/served-types.ts";
import type { Address, Selector, Test } from "../../needs/need.ts";
import type { Finding } from "../../core/binding/finding.ts";
import { messageOf } from "../../util/log.ts";
import { printable } from "../../util/text.ts";
import type { Summary } from "./summary.ts";

export interface Query {
  resource: Resource;
  namespace?: string;
  name?: string;
  /** Ignored beside a name. */
  selector?: Selector;
  /** The API server alone can apply this, so each one takes a watch of its own. */
  fieldSelector?: string;
  /** Judge each object by these, instead of its default test. */
  tests?: readonly Test[];
  /** Background to a need, such as a pod's node: a cache in good health will do, even for a live look. */
  background?: boolean;
  /** Follows from a query that was counted against the tenant's cap already. */
  free?: boolean;
}

export interface ApiVersion {
  group: string;
  version: string;
}

/** A finding, before it is tied to its need. */
export type Outcome = Omit<Finding, "need">;

/** An answer, or the finding that stands in its place. */
export type Reading<T> = { value: T; problem?: undefined } | { value?: undefined; problem: Outcome };

/** Where `evaluate` gets its facts. Answers come at once: what has not arrived yet is `COLD`. */
export interface Reader {
  /** `suffices` tells a live reader whether what discovery said last will do. */
  types(suffices: (served: ServedTypes) => boolean): Reading<ServedTypes>;
  list(query: Query): Reading<readonly Summary[]>;
  /** Whether an API's discovery path answers. */
  probe(api: ApiVersion): Outcome;
  /** Whether an address answers. A reader without this dials nothing, and such needs are `unknown`. */
  dial?(address: Address): Outcome;
  /** Whether a time, in epoch ms, has come. A reader of files has no clock, and takes every time to be past. */
  hasPassed?(time: number): boolean;
}

export const COLD: Outcome = { state: "unknown", reason: "not read yet", obstacle: "cold" };

export function capped(reason: string): Outcome {
  return { state: "unknown", reason, obstacle: "capped" };
}

export function unreachable(error: unknown): Outcome {
  return {
    state: "unknown",
    reason: "no contact with the API server",
    detail: printable(messageOf(error), 200),
    obstacle: "unreachable",
  };
}

/** What a failed read of `resource` means for a need. */
export function problemOf(error: unknown, resource: Resource): Outcome {
  if (hasCode(error, 404)) return { state: "missing", reason: "the type is not served" };
  if (hasCode(error, 405)) return { state: "unknown", reason: "this type cannot be listed" };
  return hasCode(error, 403) ? forbidden(resource) : unreachable(error);
}

export function forbidden({ group, plural }: Resource): Outcome {
  const rule = `{apiGroups: ["${group}"], resources: ["${plural}"], verbs: [get, list, watch]}`;
  return { state: "unknown", reason: `forbidden to read it; add the RBAC rule ${rule}`, obstacle: "forbidden" };
}
