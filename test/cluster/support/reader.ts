import { as, create, waitFor, ref, unique } from "./index.ts";

/** A user whose only rights are get and list on some resources of one namespace, like an init container's. */
export async function readerOf(namespace: string, resources: string[]) {
  const reader = as(unique("reader"));
  const rbac = (kind: string) => ref("rbac.authorization.k8s.io/v1", kind, namespace, reader.user);
  await create({ ...rbac("Role"), rules: [{ apiGroups: ["*"], resources, verbs: ["get", "list"] }] });
  await create({
    ...rbac("RoleBinding"),
    roleRef: { kind: "Role", name: reader.user },
    subjects: [{ kind: "User", name: reader.user }],
  });
  await waitFor(() => reader.list(ref("v1", "Pod", namespace)));
  return reader;
}
