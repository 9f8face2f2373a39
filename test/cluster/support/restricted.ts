import { create, patch, ref } from "./index.ts";

/** What a container needs in order to pass the `restricted` level of Pod Security. */
export const RESTRICTED = {
  runAsNonRoot: true,
  runAsUser: 1000,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

/** Enforces that level. A LimitRange makes each container Guaranteed, and a quota has room for exactly one. */
export async function restrict(namespace: string): Promise<void> {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await patch(ref("v1", "Namespace", undefined, namespace), { metadata: { labels } });
  const amounts = { cpu: "100m", memory: "64Mi" };
  const limits = [{ type: "Container", min: amounts, default: amounts }];
  await create({ ...ref("v1", "LimitRange", namespace, "limits"), spec: { limits } });
  const hard = { "limits.cpu": amounts.cpu, "limits.memory": amounts.memory };
  await create({ ...ref("v1", "ResourceQuota", namespace, "limits"), spec: { hard } });
}
