import { existsSync } from "node:fs";
import { Client } from "./client.ts";
import { chooseContext } from "./contexts.ts";
import { Credentials, type Impersonation } from "./credentials.ts";
import type { PluginOptions } from "./exec-plugin.ts";
import { agentFor, proxyFromEnvironment } from "./proxy.ts";
import { RetryingClient } from "./retrying-client.ts";
import { trustedRoots } from "./roots.ts";

export interface Connection {
  client: Client;
  /** The context's namespace; in a pod, the pod's. */
  namespace: string;
  context: string;
}

export interface ConnectOptions extends Partial<PluginOptions> {
  /** A file that must exist. */
  kubeconfig?: string;
  context?: string;
  /** Without `kubeconfig`: files to merge, of which some may not exist. */
  candidates?: readonly string[];
  /** With no current context, use the pod's service account. */
  inPod?: boolean;
  impersonate?: Impersonation;
  /** Gives a `RetryingClient`. */
  retry?: boolean;
}

/** A slow API server gets longer to answer, but one that cannot be reached at all is reported after this. */
const DIAL_MS = 10_000;

/** Loads credentials as kubectl does. Import this lazily, so that offline commands do without the library. */
export function connect(options: ConnectOptions): Connection {
  const { kubeconfig, context, candidates = [], inPod, impersonate = {}, env = {}, retry, onWarning } = options;
  const files = kubeconfig ? [kubeconfig] : candidates.filter((path) => existsSync(path));
  const chosen = files.length > 0 ? chooseContext(files, context) : undefined;
  const roots = () => trustedRoots(env);
  const config = new Credentials();
  if (chosen) config.loadFromContext(chosen, roots, { ...options, env }, () => chooseContext(files, chosen.name));
  else if (inPod && !context && !kubeconfig) config.loadFromCluster();
  else if (files.length > 0) throw new Error("it has no current context; pick one with --context");
  else throw new Error(`there is none at ${candidates.join(" or ")}; name one with --kubeconfig or KUBECONFIG`);
  config.impersonate(impersonate, chosen?.user);

  const server = new URL(config.getCurrentCluster()?.server ?? "");
  // A pod's HTTPS_PROXY is for its calls out of the cluster, so its service account never goes through it.
  const proxy = chosen && (chosen.cluster["proxy-url"] || proxyFromEnvironment(server, env));
  const agent = agentFor(server, proxy, retry ? DIAL_MS : undefined, roots);
  const gzip = !chosen?.cluster["disable-compression"];
  const client = retry ? new RetryingClient(config, agent, { gzip, onWarning }) : new Client(config, agent);
  const namespace = config.getContextObject(config.getCurrentContext())?.namespace?.trim() || "default";
  return { client, namespace, context: chosen?.name ?? "in-cluster" };
}
