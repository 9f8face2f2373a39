import type { OwnerReference } from "../../api/object.ts";
import { isDnsSubdomain } from "../../needs/names.ts";

// An operator's pods are reported under the custom resource that controls them. The gate may not read that object, and
// anyone can write an ownerReference, so it decides how pods are grouped and never whether a revision has started.

type Operator = Pick<OwnerReference, "kind" | "name" | "uid"> & { type: Pick<OwnerReference, "apiVersion" | "kind"> };

/** As `kubectl get -o name` prints it: `cluster.postgresql.cnpg.io`. No built-in workload's kind has a dot. */
export function operatorKind({ kind, group }: { kind: string; group: string }): string {
  return `${kind.toLowerCase()}.${group}`;
}

export function isOperator({ kind }: { kind: string }): boolean {
  return kind.includes(".");
}

/** Undefined unless the reference could name a custom resource, whose group always has a dot. */
export function operatorIn(controller: OwnerReference | undefined): Operator | undefined {
  const { apiVersion = "", kind = "", name = "", uid = "" } = controller ?? {};
  const [group = "", version] = apiVersion.split("/");
  const qualified = operatorKind({ kind, group });
  if (!version || !group.includes(".") || !uid) return undefined;
  if (![qualified, name].every(isDnsSubdomain)) return undefined;
  return { kind: qualified, name, uid, type: { apiVersion, kind } };
}
