import { existsSync } from "node:fs";
import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { Client } from "./client.ts";
import { KubeConfig } from "./kube-config.ts";
import { chooseContext } from "./contexts.ts";

export interface Connection {
  client: Client;
  /** The context's namespace; in a pod, the pod's. */
  namespace: string;
}

export interface ConnectOptions {
  /** A file that must exist. */
  kubeconfig?: string;
  context?: string;
  /** Without `kubeconfig`: files to merge, of which some may not exist. */
  candidates?: readonly string[];
  /** With no file at all, use the pod's service account. */
  inPod?: boolean;
}

class Credentials extends KubeConfig {
  groups: string[] = [];
  private turn: Promise<unknown> = Promise.resolve();

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    const apply = () => super.applyToHTTPSOptions(options);
    // One at a time, or requests that start together would each run the plugin, and each open a login page.
    await (this.getCurrentUser()?.exec ? (this.turn = this.turn.then(apply, apply)) : apply());
    const headers = (options.headers ??= {}) as OutgoingHttpHeaders;
    // A token file usually ends in a newline, which no header may hold.
    if (typeof headers.Authorization === "string") headers.Authorization = headers.Authorization.trim();
    if (this.groups.length > 0) headers["Impersonate-Group"] = this.groups;
  }
}

/** Loads credentials as kubectl does. Import this lazily, so that offline commands do without the library. */
export function connect({ kubeconfig, context, candidates = [], inPod }: ConnectOptions): Connection {
  const config = new Credentials();
  const files = kubeconfig ? [kubeconfig] : candidates.filter((path) => existsSync(path));
  if (files.length > 0) {
    const chosen = chooseContext(files, context);
    config.loadFromString(JSON.stringify(chosen));
    config.groups = chosen.users?.[0]?.user?.["as-groups"] ?? [];
  } else if (inPod && !context) config.loadFromCluster();
  else throw new Error(`there is none at ${candidates.join(" or ")}; name one with --kubeconfig or KUBECONFIG`);
  const namespace = config.getContextObject(config.getCurrentContext())?.namespace?.trim() || "default";
  return { client: new Client(config), namespace };
}
