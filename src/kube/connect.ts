import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { Client } from "./client.ts";

export interface Connection {
  client: Client;
  /** The context's namespace; in a pod, the pod's. */
  namespace: string;
}

/** Loads credentials as kubectl does. Import this lazily: the Kubernetes library takes half a second to load. */
export function connect({ kubeconfig, context }: { kubeconfig?: string; context?: string }): Connection {
  const config = new KubeConfig();
  if (kubeconfig) config.loadFromFile(kubeconfig);
  else config.loadFromDefault(undefined, true);
  if (context) {
    if (!config.getContextObject(context)) throw new Error(`the kubeconfig has no context "${context}"`);
    config.setCurrentContext(context);
  }
  const namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? "default";
  return { client: new Client(config), namespace };
}
