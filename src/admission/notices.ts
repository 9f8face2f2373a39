import { isDeepStrictEqual } from "node:util";
import { templatePath } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { CONTROLLER_REVISIONS, REPLICA_SETS, type Resource } from "../api/resource.ts";
import type { Deps } from "../informers/deps.ts";
import { listAll } from "../kube/list.ts";
import { formatSelector, fromLabels } from "../needs/selector.ts";
import { type BindingResult, resultOf } from "../core/binding/binding-result.ts";
import { bindings, type Dependent } from "../core/binding/bindings.ts";
import { nextPod, revisionHistory } from "../core/binding/dependents.ts";
import { isHashed, observedWorkload, templateDigest } from "../core/workloads/rollout.ts";
import { controllerOf, type Workload } from "../core/workloads/workload.ts";
import { at } from "../readiness/fields.ts";
import { before } from "../util/timing.ts";
import type { Bound } from "./binder.ts";
import type { Subject } from "./subject.ts";

type Sources = Pick<Deps, "client" | "workloads" | "statuses">;

/** Leaves in each notice only the needs that will bind the workload's next pod, so that no warning foretells a hold in vain. */
export async function withTrueNotices(
  deps: Sources,
  subject: Subject,
  { policies, owner }: Bound,
  results: readonly BindingResult[],
  deadline: number,
): Promise<BindingResult[]> {
  const pod = await nextPodOf(deps, subject, policies.all.length > 0, deadline);
  const bound = bindings(pod, policies, revisionHistory(owner && deps.statuses.history(owner), pod.revision));
  return results.map((result) => {
    if (result.action !== "notice") return result;
    const { needs = [] } =
      bound.find(({ requirement }) => requirement.source.text === result.requirement.source.text) ?? {};
    const texts = new Set(needs.map(({ text }) => text));
    return resultOf(
      result.binding,
      result.findings.filter(({ need }) => texts.has(need.text)),
    );
  });
}

/** An update may keep the present revision or, as `kubectl rollout undo` does, go back to an earlier one. */
async function nextPodOf(
  { client, workloads }: Sources,
  subject: Subject,
  governed: boolean,
  deadline: number,
): Promise<Dependent> {
  const { namespace, object, self, situation } = subject;
  const fresh = nextPod(namespace, [self]);
  if (!situation.update || self.kind === "CronJob") return fresh;
  const labelSelector = formatSelector(fromLabels(self.podLabels ?? {}));
  const revisions = async (resource: Resource): Promise<KubeObject[]> => {
    const listing = listAll(client, { resource, namespace, labelSelector }).catch(() => undefined);
    return (await before(deadline, listing))?.filter((each) => controllerOf(each)?.uid === self.uid) ?? [];
  };
  if (self.kind === "Deployment") {
    const template = templateDigest(object);
    const isSame = (set: Workload): boolean => set.template === template;
    // The cache leaves out a ReplicaSet with no pods and no history. Only a policy may spare that one, for its age.
    const set =
      workloads.childrenOf(namespace, self).find(isSame) ??
      (governed ? await revisions(REPLICA_SETS) : []).map(observedWorkload).find(isSame);
    return set ? nextPod(namespace, [set, self], set.uid) : fresh;
  }
  if (!isHashed(self.kind)) return { ...nextPod(namespace, [self], self.uid), born: bornOf(object) };

  const path = templatePath(self.kind);
  const template = { ...(at(object, ...path) as object), $patch: "replace" };
  const revision = (await revisions(CONTROLLER_REVISIONS)).find((each) =>
    isDeepStrictEqual(at(each, "data", ...path), template),
  );
  if (!revision) return fresh;
  const { name, labels } = revision.metadata ?? {};
  const hash = self.kind === "StatefulSet" ? name : labels?.["controller-revision-hash"];
  return { ...nextPod(namespace, [self], `${self.uid}.${hash}`, hash), born: bornOf(revision) };
}

function bornOf({ metadata }: KubeObject): number {
  return Date.parse(metadata?.creationTimestamp ?? "");
}
