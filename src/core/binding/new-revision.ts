import type { Settings } from "../declarations/requirement.ts";
import type { Policy } from "../policies/needs-policy.ts";
import type { Workload } from "../workloads/workload.ts";
import { type Binding, bindings } from "./bindings.ts";
import { appliedDependent, nextPod } from "./dependents.ts";

/** Whether an unmet need stops a dependent for as long as it is unmet, which is what a deadlock takes. */
export function waitsForGood({ mode, onTimeout, timeoutMs }: Settings): boolean {
  return mode !== "warn" && !(["hold", "init"].includes(mode) && onTimeout === "release" && timeoutMs);
}

/** What a topmost workload or its pods would have to pass if it were created anew: one binding for each source. */
export function newRevisionBindings(namespace: string, workload: Workload, policies: readonly Policy[]): Binding[] {
  const created = { ...workload, marked: true };
  const all = [nextPod(namespace, [created]), appliedDependent(namespace, [created])]
    .flatMap((dependent) => bindings(dependent, { all: policies, since: () => 0 }))
    .filter(({ action }) => action !== "notice");
  return [...new Map(all.map((binding) => [binding.requirement.source.text, binding])).values()];
}
