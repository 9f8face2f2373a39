// What the people in a sequence have asked for so far, and the action that each step comes to.
import { FIRST_SET, type Kind, type Need, type NeedChange, OPTIONAL, type PodChoice, type Policy } from "./steps.ts";
import { MAY_FAIL, SAME_IMAGE, type Step } from "./steps.ts";
import type { Action, Manifest, NeedUpdate, PodSeen } from "./world.ts";

export interface AppliedPolicy extends Policy {
  name: string;
  /** The steps at which it was first created, under any name, and at which its selectors, mode or scope last changed. */
  created: number;
  edited: number;
}

export interface AppliedWorkload {
  manifest: Manifest;
  previous?: Manifest;
  exists: boolean;
  /** Rises when it is deleted with its pods. */
  life: number;
}

export interface Inputs {
  step: number;
  met: Need[];
  /** The needs whose Job has failed, other than the one with `--same-image`. */
  failed: Need[];
  /** The members of the NeedSet, and the step that last changed them. */
  set: { needs: Need[]; edited: number };
  /** `down` while no replica runs. `partial` for a step in which any call to the gate may have failed. */
  outage?: "down" | "partial";
  /** The versions for which the `--same-image` Job is complete now, has completed and not failed since, or ever did. */
  migrated: { now: number[]; kept: number[]; ever: number[] };
  workloads: Partial<Record<Kind, AppliedWorkload>>;
  /** By the name that steps use, which a rename does not change. */
  policies: Record<string, AppliedPolicy>;
}

export const NO_INPUTS: Inputs = {
  step: 0,
  met: [OPTIONAL],
  failed: [],
  set: { needs: FIRST_SET, edited: 0 },
  migrated: { now: [], kept: [], ever: [] },
  workloads: {},
  policies: {},
};

export const NOTHING: Action = { do: "nothing" };

/** Gives the action, and the inputs as they are if it is not refused. */
export function plan(before: Inputs, seen: readonly PodSeen[], step: Step): { action: Action; after: Inputs } {
  if (step.do === "outage") {
    const { action, after } = plan(before, seen, step.meanwhile ?? { do: "outlast-deadline" });
    return { action, after: { ...after, outage: step.how === "stop-both" ? "down" : "partial" } };
  }
  const after = {
    ...before,
    outage: undefined,
    step: before.step + 1,
    workloads: { ...before.workloads },
    policies: { ...before.policies },
  };
  const pods = seen.filter(({ isJob }) => !isJob);
  const jobs = seen.filter(({ isJob }) => isJob);
  const action =
    "kind" in step
      ? onWorkload(after, pods, step)
      : "pod" in step
        ? onPod(after, pods, step)
        : onOther(after, jobs, step);
  return { action, after };
}

function onWorkload(inputs: Inputs, pods: readonly PodSeen[], step: Extract<Step, { kind: Kind }>): Action {
  const { kind } = step;
  const known = inputs.workloads[kind];
  const was = known?.exists ? known.manifest : undefined;
  const apply = (manifest: Manifest, previous = known?.previous): Action => {
    inputs.workloads[kind] = { manifest, previous, exists: true, life: known?.life ?? 0 };
    return { do: "apply", manifest, was };
  };
  if (step.do === "apply") {
    const { replicas = 1, strategy = "surge", declaration, deadline } = step;
    // The same version must mean the same template, or it would not name a revision.
    const { version = inputs.step, templateNeeds = kind === "Pod" ? [] : (step.templateNeeds ?? []) } =
      known?.manifest ?? {};
    return was ? NOTHING : apply({ kind, version, replicas, strategy, declaration, templateNeeds, deadline });
  }
  if (step.do === "reapply") return known ? apply(known.manifest) : NOTHING;
  if (!known || !was) return NOTHING;
  switch (step.do) {
    case "revise": {
      if (kind === "Job" || kind === "Pod") return NOTHING;
      const { declaration = was.declaration, templateNeeds = [] } = step;
      return apply({ ...was, version: inputs.step, declaration, templateNeeds }, was);
    }
    case "undo": {
      if (!known.previous) return NOTHING;
      // Only a Deployment gets its old annotations back.
      const { declaration } = kind === "Deployment" ? known.previous : was;
      return apply({ ...known.previous, replicas: was.replicas, strategy: was.strategy, declaration }, was);
    }
    case "declare":
      return apply({ ...was, declaration: step.declaration });
    case "scale":
      return apply({ ...was, replicas: step.replicas });
    case "delete-status":
      return { do: step.do, kind };
  }
  if (kind === "Pod" && step.do !== "delete") return NOTHING;
  // A new Job or CronJob adopts nothing.
  const adoptable = step.do === "orphan" && !kind.endsWith("Job");
  inputs.workloads[kind] = { ...known, exists: false, life: known.life + (adoptable ? 0 : 1) };
  if (step.do !== "restore") return { do: step.do, kind };
  return {
    do: "restore",
    kind,
    pods: pods.filter(({ held, origin }) => held && origin?.kind === kind && !origin.orphaned),
  };
}

function onPod(inputs: Inputs, pods: readonly PodSeen[], step: Extract<Step, PodChoice>): Action {
  // The Job controller waits ten seconds before it replaces a deleted pod.
  const slow = (pod: PodSeen) => step.do === "evict" && pod.chain.includes("Job");
  // A Job's pod has `restartPolicy: Never`, so its container does not run again.
  const runsAgain = (pod: PodSeen) => pod.hasContainer && !pod.gated && !pod.neverRestarts;
  const suits = (pod: PodSeen) => (step.do === "restart-node" ? runsAgain(pod) : !slow(pod));
  const inState = (held: boolean) => pods.filter((pod) => pod.held === held && suits(pod));
  const anyWillDo = step.do === "evict" || (step.do === "relabel" && step.how === "detach");
  const preferred = inState(step.pod === "held");
  const candidates = preferred.length === 0 && anyWillDo ? inState(step.pod !== "held") : preferred;
  const pod = candidates[(step.index ?? 0) % candidates.length];
  if (!pod) return NOTHING;
  if (step.do === "evict" && pod.origin?.kind === "Pod") return onWorkload(inputs, pods, { do: "delete", kind: "Pod" });
  if (step.do === "restart-node")
    return { do: step.do, pods: pods.filter((each) => suits(each) && each.node === pod.node) };
  if (step.do === "copy") return { do: "copy", how: step.how, pod, name: `copy-${inputs.step}` };
  return step.do === "relabel" ? { do: "relabel", how: step.how, pod } : { do: step.do, pod };
}

/** Undefined if it is that way already. */
function setNeed(inputs: Inputs, { need, met }: NeedChange): NeedUpdate | undefined {
  const version = Math.max(0, ...Object.values(inputs.workloads).map(({ manifest }) => manifest.version));
  if (need === SAME_IMAGE) {
    const { kept, ever } = inputs.migrated;
    inputs.migrated = met
      ? { now: [version], kept: [...kept, version], ever: [...ever, version] }
      : { now: [], kept: kept.filter((other) => other !== version), ever };
  } else if (met === inputs.met.includes(need)) return undefined;
  else {
    const others = (needs: Need[]) => needs.filter((other) => other !== need);
    inputs.met = met ? [...inputs.met, need] : others(inputs.met);
    inputs.failed = !met && MAY_FAIL.includes(need) ? [...inputs.failed, need] : others(inputs.failed);
  }
  return { need, met, version };
}

function onOther(
  inputs: Inputs,
  suspended: readonly PodSeen[],
  step: Exclude<Step, { kind: Kind } | PodChoice | { do: "outage" }>,
): Action {
  const now = inputs.step;
  if (step.do === "outlast-deadline") return NOTHING;
  if (step.do === "resume-job") {
    const pod = suspended[(step.index ?? 0) % suspended.length];
    return pod ? { do: step.do, pod } : NOTHING;
  }
  if (step.do === "run-cronjob") return inputs.workloads.CronJob?.exists ? { ...step, job: `run-${now}` } : NOTHING;
  if (step.do === "fail-writes") return inputs.met.includes(step.need) ? NOTHING : { do: "blink", need: step.need };
  if (step.do === "edit-set") {
    inputs.set = { needs: step.needs, edited: now };
    return step;
  }
  if (step.do === "set-need") {
    const update = setNeed(inputs, step);
    return update ? { do: step.do, ...update } : NOTHING;
  }
  const was = inputs.policies[step.name];
  const apply = (policy: AppliedPolicy, remove?: string): Action => {
    inputs.policies[step.name] = policy;
    return { do: "policies", apply: policy, remove };
  };
  const name = `${step.name}${now}`;
  if (step.do === "create-policy") return was ? NOTHING : apply({ ...step.policy, name, created: now, edited: now });
  if (!was) return NOTHING;
  if (step.do === "edit-policy") return apply({ ...was, ...step.change, edited: step.change.needs ? was.edited : now });
  if (step.do === "rename-policy") return apply({ ...was, name, edited: now }, was.name);
  delete inputs.policies[step.name];
  return { do: "policies", remove: was.name };
}
