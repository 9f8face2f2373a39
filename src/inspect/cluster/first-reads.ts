import { CONTROLLERS } from "../../api/kinds.ts";
import { ENDPOINT_SLICES, POLICIES, SERVICES, STATUSES } from "../../api/resource.ts";
import { HOLDABLES } from "../../holds/holdables.ts";
import type { Scope } from "../../kube/list.ts";

/** What every trace reads, to be asked for all at once. The API server is slowest to list statuses, so those come first. */
export function firstReads(namespace: string | undefined): Scope[] {
  const types = [STATUSES, ...CONTROLLERS, SERVICES, ENDPOINT_SLICES, POLICIES].map((resource) => ({ resource }));
  return [...types, ...Object.values(HOLDABLES).map(({ scope }) => scope)].map((scope) => ({ ...scope, namespace }));
}
