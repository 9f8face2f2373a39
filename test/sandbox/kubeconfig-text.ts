import { stringify } from "yaml";

/** A kubeconfig with one context. */
export function kubeconfigText(cluster: object, user?: object): string {
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "only",
    contexts: [{ name: "only", context: { cluster: "only", ...(user && { user: "only" }) } }],
    clusters: [{ name: "only", cluster }],
    users: user ? [{ name: "only", user }] : [],
  });
}
