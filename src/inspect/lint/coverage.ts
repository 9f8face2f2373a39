import { coversNamespace, type Policy } from "../../core/policies/needs-policy.ts";
import type { Labels } from "../../needs/need.ts";
import type { Bundle } from "./bundle.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";

/** A namespace that the files do not define may have any labels. The chart always excludes kube-system. */
export function surelyCovers(policy: Policy, name: string, bundle: Bundle): boolean {
  const defined = bundle.named("", "Namespace", "", name).at(-1);
  if (name === "kube-system" || (!defined && policy.namespaceSelector.some(({ key }) => key !== NAME_LABEL)))
    return false;
  const labels: Labels = { ...defined?.object.metadata?.labels, [NAME_LABEL]: name };
  // At time 0 every exemption is active, so the result does not depend on the day.
  return coversNamespace(policy, name, labels, 0);
}
