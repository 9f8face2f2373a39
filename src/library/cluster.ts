import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import type { Connection } from "../kube/connect.ts";
import type { Environment } from "../kube/environment.ts";
import { describeError } from "../util/errors.ts";
import { InputError } from "./errors.ts";
import type { ClusterOptions } from "./types.ts";

/** The entry points fill in `env`, so that nothing below them reads the process's. */
export type WithEnvironment<T> = T & { env: Environment };

/**
 * Loads the Kubernetes client and the kubeconfig. The connection's `namespace` is the context's. Close the client after
 * use. The gate turns `retry` off: it has its own backoff, and an admission cannot wait.
 */
export async function openConnection(options: WithEnvironment<ClusterOptions>, retry = true): Promise<Connection> {
  const { connect } = await import("../kube/connect.ts");
  const { env, kubeconfig, context, as, asGroups, asUid, interactive, onWarning } = options;
  const home = kubeFolder(env);
  try {
    return connect({
      kubeconfig,
      context,
      candidates: env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : home ? [join(home, "config")] : [],
      kuberc: home && join(home, "kuberc"),
      inPod: Boolean(env.KUBERNETES_SERVICE_HOST),
      impersonate: { user: as, groups: asGroups, uid: asUid },
      env,
      interactive,
      onWarning,
      retry,
    });
  } catch (error) {
    throw new InputError(`cannot load the kubeconfig: ${describeError(error)}`);
  }
}

function kubeFolder({ HOME }: Environment): string | undefined {
  try {
    return join(HOME || homedir(), ".kube");
  } catch {
    // A container's user may have neither HOME nor an entry in /etc/passwd.
    return undefined;
  }
}
