// Runs a sequence through the gate's pure functions, with no cluster.
import type { Need as ParsedNeed } from "../../../src/needs/need.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import type { Binding } from "../../../src/core/binding/bindings.ts";
import type { Finding } from "../../../src/core/binding/finding.ts";
import { coversNamespace, type Policy, readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { isHeld } from "../../cluster/support/cluster.ts";
import type { Json } from "../../sandbox/api.ts";
import { policyObject, runOf, templateOf, workloadObject } from "../cluster/manifests.ts";
import { needNamed, PROVIDER } from "../cluster/needs.ts";
import { backupOf, copyOf, RELABELLINGS } from "../cluster/pods.ts";
import { podsAndTemplates } from "../cluster/seen.ts";
import { type Need, SAME_IMAGE, type Sequence } from "../steps.ts";
import { type Failure, Trial } from "../trial.ts";
import type { Action, NeedUpdate, Seen } from "../world.ts";
import { Gate, mark, NAMESPACE } from "./gate.ts";
import { Kubernetes } from "./kubernetes.ts";

const MARKER = "kubeneeds.io/inherited";
const { selector } = parseNeeds(`pods -l ${PROVIDER}=true`).needs[0] as Extract<ParsedNeed, { kind: "object" }>;

class Simulation {
  readonly kubernetes: Kubernetes = new Kubernetes(
    (pod) => this.gate.review(pod, { madeBy: "controller" }) === undefined,
    (pod) => this.gate.created(pod),
  );
  readonly policies = { all: [] as Policy[], since: ({ name }: Policy) => this.applied.get(name)!.since };
  private readonly gate: Gate = new Gate(this);
  private readonly applied = new Map<string, { policy: Policy; since: number }>();
  private readonly met = new Set<Need>();
  private readonly migrated = new Set<string>();
  /** The uid of each kind's last workload, if that was orphaned. */
  private readonly orphaned = new Map<string, string>();

  find(parsed: ParsedNeed, { images = [] }: Binding): Finding {
    const need = needNamed(parsed.text);
    const met = need === SAME_IMAGE ? images.some((image) => this.migrated.has(image)) : this.met.has(need);
    const providers = need === "db" ? [{ namespace: NAMESPACE, kind: "Pod", selector }] : undefined;
    return { need: parsed, state: met ? "ready" : "waiting", reason: "as the sequence set it", providers };
  }

  /** Gives the gate's message if it refuses the action. */
  perform(action: Action): string | undefined {
    const { kubernetes, gate } = this;
    kubernetes.now += 2000;
    const pod = "pod" in action && kubernetes.find("Pod", action.pod.name);
    const workload = "kind" in action && kubernetes.find(action.kind, "app");
    switch (action.do) {
      case "apply":
        return this.apply(action);
      case "run-cronjob":
        return this.create(runOf(kubernetes.find("CronJob", "app"), action.job), "operator");
      case "copy":
        // Finding the original of a copy that has no annotations takes the caches, so only the cluster tries that.
        return this.create(copyOf(pod, action.name), "user");
      case "restore": {
        const backups = action.pods.map(({ name }) => backupOf(kubernetes.find("Pod", name)));
        kubernetes.remove(workload);
        return backups.map((backup) => this.create(backup, "user")).find(Boolean);
      }
      case "orphan":
        this.orphaned.set(action.kind, workload.metadata.uid);
        return void kubernetes.remove(workload, { orphan: true });
      case "delete":
      case "evict":
        return void kubernetes.remove(pod || workload);
      case "release":
        return void gate.reconcile(pod, { byHand: true });
      case "resume-job":
        return void mark(kubernetes.find("Job", action.pod.name));
      case "relabel":
        return void Object.assign(pod.metadata.labels, RELABELLINGS[action.how].labels);
      case "policies":
        return void this.changePolicies(action);
      case "set-need":
      case "restart-gate":
        this.setNeed(action.do === "set-need" ? action : action.meanwhile);
    }
  }

  settle(): Seen {
    const { kubernetes, gate } = this;
    const attempts = kubernetes.settle(() => {
      for (const maker of kubernetes.snapshot.of("ReplicaSet", "StatefulSet")) gate.noteRunning(maker);
      const held = kubernetes.snapshot.of("Pod", "Job").filter((each) => isHeld(each) || each.spec.suspend);
      return held.filter((each) => gate.reconcile(each)).length > 0;
    });
    return { ...podsAndTemplates(kubernetes.snapshot), attempts };
  }

  private create(object: Json, madeBy: "user" | "operator"): string | undefined {
    const refusal = this.gate.review(object, { madeBy });
    if (refusal === undefined) this.kubernetes.add(object);
    return refusal;
  }

  private apply({ manifest, was }: Extract<Action, { do: "apply" }>): string | undefined {
    const { kind, version, declaration, templateNeeds } = manifest;
    const object = workloadObject(NAMESPACE, manifest);
    const old = this.kubernetes.find(kind, "app");
    const sameTemplate = version === was?.version;
    // The mutating webhook's part, which the cluster tests.
    const { metadata } = templateOf(object);
    const followed =
      declaration && (["hold", "reject-pods"].includes(declaration.mode ?? "hold") || templateNeeds.length > 0);
    if (kind !== "Pod" && (sameTemplate ? templateOf(old).metadata.annotations?.[MARKER] : followed))
      metadata.annotations = { ...metadata.annotations, [MARKER]: "true" };
    if (!old) {
      const refusal = this.create(object, "user");
      const former = refusal === undefined && this.orphaned.get(kind);
      if (former && this.orphaned.delete(kind))
        this.gate.inherit(former, this.kubernetes.find(kind, "app").metadata.uid);
      return refusal;
    }
    const unchanged = sameTemplate && JSON.stringify(declaration) === JSON.stringify(was?.declaration);
    const refusal = unchanged ? undefined : this.gate.review(object, { madeBy: "user", update: true, sameTemplate });
    if (refusal !== undefined) return refusal;
    const marks = Object.entries(old.metadata.annotations ?? {}).filter(
      ([key]) => !/\/(needs|mode|scope|timeout)$/.test(key),
    );
    old.metadata.annotations = { ...Object.fromEntries(marks), ...object.metadata.annotations };
    if (kind !== "Pod") old.spec = { ...object.spec, suspend: old.spec.suspend };
  }

  private changePolicies({ apply, remove }: Extract<Action, { do: "policies" }>): void {
    const covers = (policy: Policy) =>
      coversNamespace(policy, NAMESPACE, { "kubernetes.io/metadata.name": NAMESPACE }, 0);
    if (apply) {
      const policy = readPolicy(policyObject(NAMESPACE, apply));
      const was = this.applied.get(policy.name);
      const since = was?.policy.reach === policy.reach && covers(was.policy) ? was.since : this.kubernetes.now;
      this.applied.set(policy.name, { policy, since });
    }
    this.applied.delete(`${NAMESPACE}-${remove}`);
    this.policies.all = [...this.applied.values()].map(({ policy }) => policy).filter(covers);
  }

  private setNeed(update: NeedUpdate | undefined): void {
    if (!update) return;
    const change = update.met ? "add" : "delete";
    this.met[change](update.need);
    if (update.need === SAME_IMAGE) this.migrated[change](`app:${update.version}`);
  }
}

export function simulate(sequence: Sequence): Failure | undefined {
  const [trial, simulation] = [new Trial(sequence), new Simulation()];
  while (trial.nextStep) {
    trial.answered(simulation.perform(trial.begin().action));
    trial.end(trial.judge(simulation.settle()));
  }
  return trial.failure;
}
