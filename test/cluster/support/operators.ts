import { apply, crd, pod, ref, unique, waitFor } from "./index.ts";

/** An object of a new type, which the gate has no right to read. */
export async function customResource(ns, kind) {
  const group = `${unique("operator")}.example.com`;
  await apply(crd(group, kind));
  const owner = await waitFor(() => apply(ref(`${group}/v1`, kind, ns, "db")));
  return { owner, title: `${kind.toLowerCase()}.${group}/db` };
}

export function ownedPod({ apiVersion, kind, metadata: { namespace, name, uid } }, podName, options) {
  const made = pod(namespace, podName, options);
  made.metadata.ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  return made;
}
