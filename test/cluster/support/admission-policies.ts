import { eventually } from "../../sandbox/eventually.ts";
import { configMap } from "./builders.ts";
import { type clusterOf, unique } from "./cluster.ts";
import { ref } from "./objects.ts";

/**
 * Waits until the API server's admission policies can read NeedsStatuses, which may take it 30 s from its start. The
 * chart's policies fail open in silence, so this asks one of its own, whose parameter does not exist.
 */
export async function untilPoliciesReadStatuses(cluster: ReturnType<typeof clusterOf>): Promise<void> {
  const name = unique("probe");
  const named = (kind: string) => ref("admissionregistration.k8s.io/v1", kind, undefined, name);
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] };
  const policy = {
    ...named("ValidatingAdmissionPolicy"),
    spec: {
      paramKind: { apiVersion: "kubeneeds.io/v1alpha1", kind: "NeedsStatus" },
      matchConstraints: { resourceRules: [{ ...rule, resourceNames: [name] }] },
      validations: [{ expression: "true" }],
    },
  };
  const binding = {
    ...named("ValidatingAdmissionPolicyBinding"),
    spec: { policyName: name, validationActions: ["Deny"], paramRef: { name, parameterNotFoundAction: "Deny" } },
  };
  await eventually(async () => void (await cluster.apply(policy, binding)));
  const probe = async () => {
    const { message } = await cluster.tryCreate(configMap("default", name), { dryRun: true });
    if (!message.includes("no params found")) throw new Error(`the policy cannot read statuses: ${message}`);
  };
  await eventually(probe, { timeoutMs: 60_000 });
  await cluster.remove(binding, policy);
}
