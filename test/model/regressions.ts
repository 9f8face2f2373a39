// The regression sequences. They say nothing of the right outcome: the oracle judges them as it does any other.
import type { Kind, Need, Policy, Sequence, Step, Strategy } from "./steps.ts";

const meet = (need: Need): Step => ({ do: "set-need", need, met: true });
const lose = (need: Need): Step => ({ do: "set-need", need, met: false });
const policy = (more: Partial<Policy> = {}): Step => ({
  do: "create-policy",
  name: "p",
  policy: { needs: ["flags"], mode: "hold", scope: "revision", ...more },
});
const plain: Step = { do: "apply", kind: "Deployment" };
const annotated: Step = { ...plain, declaration: { needs: ["settings"] } };
const inInit: Step = { ...plain, declaration: { needs: ["settings"], mode: "init" } };
const job: Step = { ...annotated, kind: "Job", deadline: true };
const cronJob: Step[] = [{ ...job, kind: "CronJob" }, { do: "run-cronjob" }];

const evict: Step = { do: "evict", pod: "running" };
const restart: Step = { do: "restart-node", pod: "running" };
const next = (kind: Kind): Step => ({ do: "revise", kind, declaration: { needs: ["migrate"] } });
const running = (kind: Kind, strategy: Strategy): Step[] => [
  meet("settings"),
  { ...annotated, kind, strategy, replicas: 2 },
];

/** The running release depends neither on the next release nor on the gate. */
const RUNNING_RELEASE: Record<string, Step[]> = {
  "of a Deployment with no surge waits for the next one's migration": [
    ...running("Deployment", "no-surge"),
    next("Deployment"),
    evict,
    meet("migrate"),
  ],
  "of a Recreate Deployment waits for it": [...running("Deployment", "recreate"), next("Deployment"), meet("migrate")],
  "of a StatefulSet waits for it": [...running("StatefulSet", "no-surge"), next("StatefulSet"), meet("migrate")],
  "of a DaemonSet waits for it": [...running("DaemonSet", "no-surge"), next("DaemonSet"), meet("migrate")],
  "of a DaemonSet waits for a need on its nodes after a policy's timeout": [
    { do: "apply", kind: "DaemonSet" },
    policy({ expires: true }),
    { do: "revise", kind: "DaemonSet", declaration: { needs: ["agent"] } },
    meet("agent"),
  ],
  "loses a pod after the next one's Job has failed": [
    meet("migrate"),
    { ...plain, declaration: { needs: ["migrate"] } },
    lose("migrate"),
    evict,
  ],
  "is rolled back to one that found no optional Job": [
    { ...plain, declaration: { needs: ["hook"] } },
    { do: "revise", kind: "Deployment" },
    lose("hook"),
    { do: "undo", kind: "Deployment" },
  ],
  "loses a pod after the next one's need has joined its NeedSet": [
    meet("settings"),
    { ...plain, declaration: { needs: [], set: true } },
    { do: "edit-set", needs: ["settings", "flags"] },
    { do: "revise", kind: "Deployment" },
    evict,
  ],
  "loses its NeedsStatus and a pod, after its Job is gone": [
    { ...plain, declaration: { needs: ["schema"] } },
    meet("schema"),
    { do: "revise", kind: "Deployment" },
    lose("schema"),
    { do: "delete-status", kind: "Deployment" },
    evict,
  ],
  "loses a pod while the gate is down": [
    ...running("Deployment", "surge"),
    { do: "outage", how: "stop-both", meanwhile: { do: "evict", pod: "running" } },
  ],
  "is yet to start, and is scaled while the gate is down": [
    policy(),
    plain,
    { do: "outage", how: "stop-both", meanwhile: { do: "scale", kind: "Deployment", replicas: 3 } },
  ],
  "is yet to start, and is scaled while one replica hangs": [
    policy(),
    plain,
    { do: "outage", how: "hang-one", meanwhile: { do: "scale", kind: "Deployment", replicas: 8 } },
  ],
  "is yet to start, and its need is met only while the gate cannot write": [
    policy(),
    plain,
    { do: "fail-writes", need: "flags" },
    { do: "scale", kind: "Deployment", replicas: 2 },
  ],
  "of a CronJob is held, and the next one mends it": [...cronJob, { do: "revise", kind: "CronJob" }],
};

const SEQUENCES: Record<string, Step[]> = {
  "an old revision loses a pod while the new one waits": [
    meet("settings"),
    { ...annotated, replicas: 2 },
    { do: "revise", kind: "Deployment", declaration: { needs: ["migrate"] } },
    { do: "evict", pod: "running" },
  ],
  "an old revision loses a pod after the new image's migration has failed": [
    { ...plain, declaration: { needs: ["schema"] } },
    meet("schema"),
    { do: "revise", kind: "Deployment" },
    lose("schema"),
    { do: "evict", pod: "running" },
    meet("schema"),
  ],
  "a held StatefulSet is orphaned": [
    { ...annotated, kind: "StatefulSet" },
    { do: "orphan", kind: "StatefulSet" },
    meet("settings"),
  ],
  "a held pod is relabelled": [annotated, { do: "relabel", how: "detach", pod: "held" }, meet("settings")],
  "held pods are restored before their owner": [
    annotated,
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    meet("settings"),
  ],
  "an annotation's need goes away while a policy holds the pod": [
    meet("settings"),
    policy(),
    annotated,
    lose("settings"),
    meet("flags"),
    meet("settings"),
  ],
  "a policy is renamed": [policy(), plain, { do: "rename-policy", name: "p" }, meet("flags")],
  "a refusing policy selects another namespace too": [
    policy({ mode: "reject-pods" }),
    plain,
    { do: "edit-policy", name: "p", change: { reach: "wider" } },
  ],
  "a held pod is labelled to match the Service that its policy needs": [
    policy({ needs: ["db"] }),
    plain,
    { do: "relabel", how: "provide", pod: "held" },
    meet("db"),
  ],
  "a running workload is orphaned and applied again": [
    meet("settings"),
    { ...annotated, declaration: { needs: ["settings"], scope: "revision" } },
    lose("settings"),
    { do: "orphan", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    { do: "evict", pod: "running" },
  ],
  "restored pods are adopted and start, and one is then evicted": [
    policy(),
    plain,
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    meet("flags"),
    lose("flags"),
    { do: "evict", pod: "running" },
  ],
  "a restored pod is adopted, and evicted once its policy has been renamed": [
    policy(),
    plain,
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    { do: "rename-policy", name: "p" },
    { do: "evict", pod: "held" },
  ],
  "an orphaned ReplicaSet's held pod is adopted by a Deployment that no longer has its need": [
    annotated,
    { do: "declare", kind: "Deployment" },
    policy(),
    { do: "orphan", kind: "Deployment" },
    { do: "evict", pod: "running" },
    { do: "reapply", kind: "Deployment" },
  ],
  "a DaemonSet that started under warn loses a pod under hold": [
    { do: "apply", kind: "DaemonSet", declaration: { needs: ["flags"], mode: "warn" }, templateNeeds: ["flags"] },
    { do: "declare", kind: "DaemonSet", declaration: { needs: ["flags"], scope: "revision" } },
    { do: "evict", pod: "running" },
  ],
  "a policy arrives after a restored pod was adopted": [
    annotated,
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    policy({ mode: "reject-pods" }),
    { do: "evict", pod: "held" },
  ],
  "an old revision's held pod is orphaned while the new one waits": [
    meet("settings"),
    annotated,
    { do: "revise", kind: "Deployment", declaration: { needs: ["settings", "migrate"] } },
    lose("settings"),
    { do: "evict", pod: "running" },
    { do: "orphan", kind: "Deployment" },
    meet("settings"),
  ],
  "a held pod is copied by kubectl debug": [annotated, { do: "copy", how: "debug", pod: "held" }, meet("settings")],
  "a policy refuses a Deployment's pods, whose controller then backs off": [
    policy({ mode: "reject-pods" }),
    plain,
    meet("settings"),
    meet("flags"),
  ],
  "the old revision's pods are held while the new one's are refused": [
    policy({ needs: ["schema"], mode: "reject-pods", scope: "pod" }),
    { ...plain, replicas: 2, declaration: { needs: ["migrate"], mode: "reject-pods", scope: "revision" } },
    meet("schema"),
    { do: "outage", how: "crash-both" },
    { do: "revise", kind: "Deployment", declaration: { needs: ["migrate"] }, templateNeeds: ["schema"] },
  ],
  "a policy arrives while a Job is suspended": [job, policy(), meet("settings"), meet("flags")],
  "a Job is resumed before it wants a pod, and is scaled up in an outage": [
    { ...job, replicas: 0, declaration: { needs: ["settings"], scope: "revision" } },
    meet("settings"),
    lose("settings"),
    { do: "scale", kind: "Job", replicas: 1 },
  ],
  "an old revision that is older than its policy loses two pods": [
    { do: "apply", kind: "Deployment", replicas: 2 },
    { do: "revise", kind: "Deployment", templateNeeds: ["settings"] },
    { do: "create-policy", name: "q", policy: { needs: ["flags"], mode: "hold", scope: "pod" } },
    { do: "evict", pod: "running" },
    { do: "evict", pod: "running" },
  ],
  "a restored pod is adopted, and then a delay policy arrives": [
    { do: "apply", kind: "Deployment", replicas: 1, declaration: { needs: ["settings"] } },
    { do: "restore", kind: "Deployment" },
    { do: "apply", kind: "Deployment", replicas: 1, declaration: { needs: ["flags"] } },
    { do: "create-policy", name: "q", policy: { needs: ["flags"], mode: "delay", scope: "pod" } },
    meet("flags"),
  ],
  "a StatefulSet's pod of an earlier template is refused for its image": [
    { do: "apply", kind: "StatefulSet", replicas: 2, declaration: { needs: ["schema"] } },
    { do: "create-policy", name: "q", policy: { needs: ["schema"], mode: "reject-pods", scope: "revision" } },
    { do: "revise", kind: "StatefulSet", declaration: { needs: ["migrate"] } },
    { do: "evict", pod: "running" },
    meet("schema"),
  ],
  "a Job that a policy suspended is resumed by hand": [
    policy(),
    { ...job, declaration: undefined },
    { do: "resume-job" },
    meet("flags"),
  ],
  "a Job is suspended for a first probe, and its pods would be refused": [
    policy({ needs: ["port"] }),
    meet("port"),
    { ...job, declaration: { needs: ["flags"], mode: "reject-pods" } },
    meet("flags"),
  ],
  "a DaemonSet's pods are refused for a need on their node": [
    { do: "apply", kind: "DaemonSet", declaration: { needs: ["agent"], mode: "reject-pods" } },
    meet("agent"),
  ],
  "a refused Deployment is orphaned after its policy was renamed": [
    policy({ mode: "reject-pods" }),
    plain,
    { do: "rename-policy", name: "p" },
    { do: "orphan", kind: "Deployment" },
  ],
  "a refused DaemonSet is orphaned, and applied again after its policy was renamed": [
    policy({ mode: "reject-pods" }),
    { do: "apply", kind: "DaemonSet" },
    { do: "orphan", kind: "DaemonSet" },
    { do: "rename-policy", name: "p" },
    { do: "reapply", kind: "DaemonSet" },
  ],
  "a held pod of a Job that has started outlives that Job's history": [
    meet("migrate"),
    { do: "apply", kind: "Job", replicas: 2, declaration: { needs: ["migrate", "flags"] } },
    { do: "release", pod: "held" },
    { do: "orphan", kind: "Job" },
    { do: "reapply", kind: "Job" },
    lose("migrate"),
    meet("flags"),
  ],
  "a revision whose Job never ran gets a pod under the next one's needs, and is orphaned": [
    { ...plain, replicas: 3, strategy: "no-surge", declaration: { needs: ["db", "migrate"], mode: "reject-pods" } },
    { do: "revise", kind: "Deployment", declaration: { needs: ["hook"], mode: "delay" } },
    { do: "orphan", kind: "Deployment" },
  ],
  "a restored pod is adopted, and its revision is superseded before it starts": [
    annotated,
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    { do: "revise", kind: "Deployment", declaration: { needs: ["flags"], mode: "reject-pods" } },
  ],
  "a pod leaves a revision that was superseded before it started": [
    annotated,
    { do: "revise", kind: "Deployment", declaration: { needs: ["flags"] } },
    { do: "relabel", how: "detach", pod: "held" },
    meet("flags"),
    meet("settings"),
  ],
  "a revision's first pods pass a policy unchecked, and one is evicted": [
    policy({ needs: ["hook"] }),
    { do: "apply", kind: "StatefulSet", replicas: 0 },
    lose("hook"),
    { do: "outage", how: "crash-both", meanwhile: { do: "scale", kind: "StatefulSet", replicas: 2 } },
    evict,
  ],
  "a pod that waits in init is restored": [inInit, { do: "restore", kind: "Deployment" }, meet("settings")],
  "a pod that waits in init is copied": [inInit, { do: "copy", how: "manifest", pod: "held" }, meet("settings")],
  "a pod that waits in init is debugged": [inInit, { do: "copy", how: "debug", pod: "held" }, meet("settings")],
  "a node restarts while a need of its pod in init is gone": [
    inInit,
    meet("settings"),
    lose("settings"),
    restart,
    meet("settings"),
  ],
  "a bare pod in init passed a policy's Job, which fails before its node restarts": [
    policy({ needs: ["hook"], scope: "pod" }),
    meet("settings"),
    { ...inInit, kind: "Pod" },
    lose("hook"),
    restart,
  ],
  "a bare pod in init has started, and a Job joins its NeedSet before its node restarts": [
    { do: "apply", kind: "Pod", declaration: { needs: [], set: true, mode: "init" } },
    meet("settings"),
    { do: "edit-set", needs: ["migrate"] },
    restart,
  ],
  "a pod in init outlives its workload and its Job, and its node restarts": [
    policy({ needs: ["flags"] }),
    meet("flags"),
    { do: "apply", kind: "StatefulSet", declaration: { needs: ["hook", "flags"], mode: "init" } },
    { do: "relabel", how: "detach", pod: "running" },
    lose("hook"),
    { do: "delete", kind: "StatefulSet" },
    restart,
  ],
  "a StatefulSet whose pod runs in init is orphaned twice": [
    meet("settings"),
    { ...inInit, kind: "StatefulSet" },
    { do: "orphan", kind: "StatefulSet" },
    { do: "apply", kind: "StatefulSet", declaration: { needs: ["cleanup"], mode: "init" } },
    { do: "orphan", kind: "StatefulSet" },
    { do: "reapply", kind: "StatefulSet" },
  ],
  "a deleted DaemonSet's pod in init runs again, and the DaemonSet is applied under a new policy": [
    meet("settings"),
    { ...inInit, kind: "DaemonSet" },
    { do: "relabel", how: "detach", pod: "running" },
    { do: "delete", kind: "DaemonSet" },
    policy(),
    restart,
    { do: "reapply", kind: "DaemonSet" },
  ],
  "a pod in init is freed by an edit, is orphaned, and its node restarts": [
    inInit,
    { do: "declare", kind: "Deployment" },
    { do: "orphan", kind: "Deployment" },
    restart,
  ],
  "a policy gives up on a pod whose own hold has a timeout": [
    { ...annotated, deadline: true },
    policy({ needs: ["flags"], expires: true, scope: "pod" }),
    { do: "outlast-deadline" },
  ],
  "a StatefulSet's needs are edited in mid-rollout, by a client that waits two seconds": [
    { do: "apply", kind: "StatefulSet", declaration: { needs: ["flags"] }, templateNeeds: ["cleanup"] },
    meet("flags"),
    { do: "revise", kind: "StatefulSet", declaration: { needs: ["flags"], scope: "revision" } },
    { do: "declare", kind: "StatefulSet", declaration: { needs: ["cleanup"], mode: "reject-pods" } },
  ],
  "a pod's node restarts after its workload has left the mode init for delay": [
    { do: "apply", kind: "StatefulSet", declaration: { needs: ["settings"], mode: "init" } },
    meet("settings"),
    { do: "declare", kind: "StatefulSet", declaration: { needs: ["settings"], mode: "delay" } },
    { do: "set-need", need: "settings", met: false },
    { do: "restart-node", pod: "running" },
  ],
  "a StatefulSet goes back to a template that had no marker, with a need unmet": [
    { do: "apply", kind: "StatefulSet", replicas: 1 },
    { do: "declare", kind: "StatefulSet", declaration: { needs: ["flags"] } },
    { do: "revise", kind: "StatefulSet", declaration: { needs: ["schema"] } },
    { do: "undo", kind: "StatefulSet" },
  ],
  "restored pods' need is met for a moment, while status writes fail": [
    { do: "apply", kind: "Deployment", replicas: 2, declaration: { needs: ["settings"], scope: "revision" } },
    { do: "restore", kind: "Deployment" },
    { do: "reapply", kind: "Deployment" },
    { do: "outage", how: "stop-both", meanwhile: { do: "scale", kind: "Deployment", replicas: 3 } },
    { do: "fail-writes", need: "settings" },
  ],
  "an orphaned ReplicaSet's NeedSet has gained a Job, which completes and is run again": [
    { do: "edit-set", needs: ["hook"] },
    { do: "apply", kind: "Deployment", replicas: 2, strategy: "no-surge", declaration: { needs: ["hook"], set: true } },
    { do: "edit-set", needs: ["hook", "cleanup"] },
    { do: "set-need", need: "hook", met: false },
    { do: "revise", kind: "Deployment" },
    meet("cleanup"),
    { do: "orphan", kind: "Deployment" },
    { do: "set-need", need: "cleanup", met: false },
  ],
  "a policy keeps a rollout whose annotation says stop-first": [
    { do: "apply", kind: "Deployment", replicas: 2, strategy: "no-surge" },
    policy({ needs: ["db"] }),
    { do: "revise", kind: "Deployment", declaration: { needs: ["settings"], updateMode: "stop-first" } },
  ],
  "a DaemonSet has had no pod yet, and only its need on a node is unmet when a replica hangs": [
    policy({ needs: ["cleanup"], mode: "reject-pods", scope: "revision" }),
    { do: "apply", kind: "DaemonSet", declaration: { needs: ["cleanup", "agent"] } },
    { do: "outage", how: "hang-one", meanwhile: { do: "set-need", need: "cleanup", met: true } },
  ],
  "a Deployment with no needs adopts a ReplicaSet whose pods are refused": [
    { do: "apply", kind: "Deployment", declaration: { needs: ["db"], mode: "reject-pods" } },
    policy({ needs: ["db"], scope: "pod" }),
    { do: "orphan", kind: "Deployment" },
    { do: "apply", kind: "Deployment", replicas: 2, strategy: "surge" },
  ],
  "a kept rollout's old pod waits again after its node restarts": [
    meet("settings"),
    { do: "apply", kind: "DaemonSet", declaration: { needs: ["settings"], mode: "init" } },
    { do: "revise", kind: "DaemonSet", declaration: { needs: ["settings", "flags"], mode: "init" } },
    { do: "set-need", need: "settings", met: false },
    { do: "restart-node", pod: "running" },
    meet("settings"),
  ],
  "a StatefulSet that is older than its policy is applied again, and lacks a pod": [
    { do: "apply", kind: "StatefulSet", replicas: 2 },
    policy({ mode: "reject-pods" }),
    { do: "orphan", kind: "StatefulSet" },
    { do: "relabel", how: "detach", pod: "running" },
    { do: "reapply", kind: "StatefulSet" },
  ],
  "a CronJob's Job is suspended, and the next one need not be": [...cronJob, meet("settings"), { do: "run-cronjob" }],
  "a CronJob's suspended Job is orphaned": [...cronJob, { do: "orphan", kind: "CronJob" }, meet("settings")],
  "a rollout's hold has a timeout, and outlasts the progress deadline": [
    { ...plain, deadline: true },
    { do: "revise", kind: "Deployment", declaration: { needs: ["settings"] } },
    { do: "outlast-deadline" },
  ],
  "a hold with no timeout outlasts the progress deadline": [
    { ...plain, templateNeeds: ["settings"], deadline: true },
    { do: "outlast-deadline" },
    meet("settings"),
  ],
};

export const REGRESSIONS: Sequence[] = [
  ...Object.entries(SEQUENCES).map(([name, steps]) => ({ name, steps })),
  ...Object.entries(RUNNING_RELEASE).map(([name, steps]) => ({ name: `the present release ${name}`, steps })),
];
