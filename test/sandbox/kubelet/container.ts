import type { V1Container, V1EnvVarSource, V1Pod } from "@kubernetes/client-node";

/** Kubernetes' rule: `$$` is a dollar, and an unknown name stays as written. */
export function expand(text: string, env: Record<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (whole, name?: string) => {
    if (name === undefined) return "$";
    return Object.hasOwn(env, name) ? String(env[name]) : whole;
  });
}

/** The container's arguments and environment, with `address` as the pod's IP. */
export function render(pod: V1Pod, container: V1Container, address: string) {
  if (container.command || container.envFrom) throw new Error("the sandbox does not support command or envFrom");
  const env: Record<string, string> = {};
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    env[name] = valueFrom ? resolve(valueFrom, pod, container, address) : expand(value, env);
  }
  return { env, args: (container.args ?? []).map((arg) => expand(arg, env)) };
}

function resolve(source: V1EnvVarSource, pod: V1Pod, container: V1Container, address: string): string {
  if (source.resourceFieldRef) {
    const { resource, divisor = "0" } = source.resourceFieldRef;
    const [bound, name = ""] = resource.split(".") as ["limits" | "requests", string];
    const amount = container.resources?.[bound]?.[name] ?? (bound === "limits" ? NODE_CAPACITY[name] : "0");
    return String(Math.ceil(thousandths(amount ?? "0") / (thousandths(divisor) || 1000)));
  }
  const fields: Record<string, string | undefined> = {
    "metadata.name": pod.metadata?.name,
    "metadata.namespace": pod.metadata?.namespace,
    "metadata.uid": pod.metadata?.uid,
    "spec.nodeName": pod.spec?.nodeName,
    "spec.serviceAccountName": pod.spec?.serviceAccountName,
    "status.podIP": address,
    "status.hostIP": address,
  };
  const value = fields[source.fieldRef?.fieldPath ?? ""];
  if (value === undefined) throw new Error(`the sandbox does not support valueFrom ${JSON.stringify(source)}`);
  return value;
}

/** Room for any benchmark. */
export const NODE_CAPACITY: Record<string, string> = { cpu: "1000", memory: "4Ti", pods: "100000" };

function thousandths(quantity: string): number {
  const [, digits, prefix = "", binary] = /^([\d.]+)([mkKMGT]?)(i?)$/.exec(quantity) ?? [];
  if (prefix === "m") return Number(digits);
  return 1000 * Number(digits) * (binary ? 1024 : 1000) ** (prefix ? "KMGT".indexOf(prefix.toUpperCase()) + 1 : 0);
}

/** A port given by number or by name. */
export function portOf(container: V1Container | undefined, port: number | string | undefined): number | undefined {
  return typeof port === "string" ? container?.ports?.find(({ name }) => name === port)?.containerPort : port;
}
