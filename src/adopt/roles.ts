import { listAt, textAt } from "../readiness/fields.ts";
import { printable } from "../util/text.ts";
import { podSpecOf, type Input } from "./input.ts";
import { converted, type Draft } from "./proposals.ts";

/** The Roles of each service account whose pods lose a container that asked the API server. */
export function rolesOf(drafts: readonly Draft[], { bundle }: Input): string[] {
  const accounts = new Set(
    drafts
      .filter((draft) => converted(draft).some(({ usesApi }) => usesApi))
      .map(({ workload }) => `${workload.namespace}/${textAt(podSpecOf(workload), "serviceAccountName") || "default"}`),
  );
  const roles = bundle.items.flatMap(({ kind, object, namespace }) => {
    if (!kind.endsWith("RoleBinding")) return [];
    const isBound = (subject: unknown) =>
      textAt(subject, "kind") === "ServiceAccount" &&
      accounts.has(`${textAt(subject, "namespace") || namespace}/${textAt(subject, "name")}`);
    const role = `${textAt(object, "roleRef", "kind").toLowerCase()}/${textAt(object, "roleRef", "name")}`;
    return listAt(object, "subjects").some(isBound)
      ? printable(role.startsWith("role/") ? `${role} -n ${namespace}` : role)
      : [];
  });
  return [...new Set(roles)];
}
