import { type Random, seeded } from "../soak/random.ts";
import { checksPods, holdsPods } from "./oracle/claims.ts";
import type { Declaration, Kind, Meanwhile, Mode, Need, NeedChange, Outage, PodChoice, Policy } from "./steps.ts";
import { NEEDS, OPTIONAL, SAME_IMAGE, SAME_NODE, type Sequence, type Source, type Step } from "./steps.ts";

type Weighted<T> = [weight: number, value: T][];

const KIND: Weighted<Kind> = [
  [6, "Deployment"],
  [3, "StatefulSet"],
  [2, "DaemonSet"],
  [1, "Job"],
  [1, "CronJob"],
  [1, "Pod"],
];
const MODE: Weighted<Mode> = [
  [12, "hold"],
  [4, "reject-pods"],
  [1, "reject"],
  [1, "delay"],
  [1, "warn"],
];
const SCALABLE: Kind[] = ["Deployment", "StatefulSet", "Job"];
const POLICY_KINDS = [["Deployment", "CronJob"], ["ReplicaSet", "StatefulSet", "Job"], ["DaemonSet"], ["Pod"]];

/** Keeps a rough idea of what exists, so that most steps have something to act on. */
class Generator {
  private readonly kinds: Kind[];
  private readonly needs: Need[];
  private readonly met = new Set<Need>([OPTIONAL]);
  private readonly workloads = new Map<Kind, "applied" | "revised" | "gone">();
  private readonly policies = new Set<string>();
  /** The needs of each workload and policy, as last written. */
  private readonly asked = new Map<string, Need[]>();
  private readonly withDeadline = new Set<Kind>();
  private readonly queued: Step[] = [];
  private askedForInit = false;
  private ranInInit = false;

  /** Only some sequences use their NeedSet, so that those do it often. */
  private readonly usesSet: boolean;
  /** How many in four of its holds are in mode `init`. Some sequences keep to one mode, and some change between them. */
  private readonly initQuarters: number;

  constructor(private readonly random: Random) {
    this.kinds = [...new Set([this.weighted(KIND), ...(this.oneIn(4) ? [this.weighted(KIND)] : [])])];
    const left = NEEDS.filter((need) => need !== SAME_NODE);
    this.needs = Array.from({ length: this.oneIn(3) ? 3 : 2 }, () => left.splice(random(left.length), 1)[0]!);
    this.usesSet = this.oneIn(4);
    this.initQuarters = this.pick([0, 0, 2, 2, 4]);
    if (this.usesSet) this.queued.push({ do: "edit-set", needs: this.someNeeds() });
  }

  next(): Step {
    const step = this.choose();
    if ("declaration" in step) this.asked.set(step.kind, step.declaration?.needs ?? []);
    if (step.do === "create-policy") this.asked.set(step.name, step.policy.needs);
    if (step.do === "edit-policy" && step.change.needs) this.asked.set(step.name, step.change.needs);
    if (step.do === "delete-policy") this.asked.delete(step.name);
    if ("declaration" in step && step.declaration?.mode === "init") this.askedForInit = true;
    this.ranInInit ||= this.askedForInit && !this.waiting;
    if (step.do === "revise") this.met.delete(SAME_IMAGE);
    return step;
  }

  /** Whether a new pod is likely to wait. */
  private get waiting(): boolean {
    return [...this.asked.values()].flat().some((need) => !this.met.has(need));
  }

  private choose(): Step {
    const queued = this.queued.shift();
    if (queued) return queued;
    const kind = this.pick(this.kinds);
    const state = this.workloads.get(kind);
    const maySuspend = kind.endsWith("Job") && this.withDeadline.has(kind) && this.waiting;
    const blinking = this.needs.find((need) => need === "settings" || need === "flags");
    return this.weighted<() => Step>([
      [maySuspend ? 3 : 0, () => ({ do: "resume-job", index: this.random(2) })],
      [this.waiting ? 7 : 5, () => ({ do: "set-need", ...this.needChange() })],
      [this.policies.size === 0 ? 5 : 4, () => this.policyStep()],
      [this.usesSet ? 3 : 0, () => ({ do: "edit-set", needs: this.someNeeds() })],
      [state && this.waiting && blinking ? 1 : 0, () => ({ do: "fail-writes", need: blinking! })],
      [state ? 0 : 14, () => this.apply(kind)],
      [state === "gone" ? 8 : 0, () => (this.oneIn(4) ? this.apply(kind) : this.reapply(kind))],
      [state && state !== "gone" ? 8 : 0, () => this.workloadStep(kind)],
      [state ? (this.waiting ? 6 : 1) : 0, () => this.podStep()],
      [this.ranInInit ? 7 : 0, () => this.restart()],
      [this.askedForInit && !this.ranInInit ? 8 : 0, () => this.turn(false)],
    ])();
  }

  outage(how: Outage): Step {
    const scalable = this.kinds.find((kind) => SCALABLE.includes(kind));
    const meanwhile = this.weighted<() => Meanwhile | undefined>([
      [1, () => undefined],
      [2, () => ({ do: "set-need", ...this.needChange() })],
      [3, () => ({ do: "evict", pod: this.oneIn(3) ? "held" : "running", index: this.random(3) })],
      [scalable ? 3 : 0, () => ({ do: "scale", kind: scalable!, replicas: 3 })],
    ])();
    return { do: "outage", how, meanwhile };
  }

  /** A pod waits again only if a need has gone since it started. */
  private restart(): Step {
    const restart: Step = { do: "restart-node", pod: "running", index: this.random(3) };
    if (this.waiting || this.oneIn(4)) return restart;
    this.queued.push(restart);
    return this.turn(true);
  }

  /** Takes away a need that is asked for and met, or meets one that is not. */
  private turn(isMet: boolean): Step {
    const asked = [...this.asked.values()].flat().filter((need) => this.met.has(need) === isMet);
    return { do: "set-need", ...this.needChange(asked.length > 0 ? asked : undefined) };
  }

  private apply(kind: Kind): Step {
    this.workloads.set(kind, "applied");
    if (kind === "CronJob") this.queued.push({ do: "run-cronjob" });
    const declaration = this.oneIn(4) ? undefined : this.declaration(kind);
    const replicas = this.pick([0, 1, 1, 1, 2, 2, 2, 2]);
    const deadline = (kind === "Deployment" || kind.endsWith("Job")) && this.oneIn(2);
    this.withDeadline[deadline ? "add" : "delete"](kind);
    const strategy = this.pick(["surge", "no-surge", "recreate"]);
    return {
      do: "apply",
      kind,
      replicas,
      strategy,
      declaration,
      ...this.templateNeeds(),
      ...(deadline && { deadline }),
    };
  }

  private reapply(kind: Kind): Step {
    if (this.workloads.get(kind) === "gone") this.workloads.set(kind, "applied");
    return { do: "reapply", kind };
  }

  private workloadStep(kind: Kind): Step {
    const rolls = kind !== "Job" && kind !== "Pod";
    const end = (how: "delete" | "orphan" | "restore") => (): Step => {
      this.workloads.set(kind, "gone");
      return { do: how, kind };
    };
    const revise = (): Step => {
      this.workloads.set(kind, "revised");
      // The old revision is at risk when it loses a pod in the middle of the rollout.
      if (this.oneIn(2)) this.queued.push(kind === "CronJob" ? { do: "run-cronjob" } : { do: "evict", pod: "running" });
      return {
        do: "revise",
        kind,
        ...(!this.oneIn(3) && { declaration: this.declaration(kind) }),
        ...this.templateNeeds(),
      };
    };
    return this.weighted<() => Step>([
      [rolls ? 6 : 0, revise],
      [this.workloads.get(kind) === "revised" ? 3 : 0, () => ({ do: "undo", kind })],
      [4, () => ({ do: "declare", kind, declaration: this.oneIn(5) ? undefined : this.declaration(kind) })],
      [SCALABLE.includes(kind) ? 3 : 0, () => ({ do: "scale", kind, replicas: this.random(3) })],
      [kind === "CronJob" ? 5 : 0, () => ({ do: "run-cronjob" })],
      [kind === "Pod" ? 0 : 3, end("orphan")],
      [kind === "Pod" ? 0 : 2, end("restore")],
      [1, end("delete")],
      [1, () => ({ do: "delete-status", kind })],
      [1, () => this.reapply(kind)],
    ])();
  }

  private podStep(): Step {
    const held: PodChoice = { pod: "held", index: this.random(3) };
    const any: PodChoice = { ...held, pod: this.oneIn(4) ? "held" : "running" };
    return this.weighted<Step>([
      [8, { do: "evict", ...any }],
      [2, { do: "relabel", how: "detach", ...held }],
      [1, { do: "relabel", how: "detach", ...any }],
      [this.needs.includes("db") ? 2 : 0, { do: "relabel", how: "provide", ...held }],
      [this.policies.size > 0 ? 1 : 0, { do: "relabel", how: "deselect", ...held }],
      [2, { do: "copy", how: this.pick(["debug", "manifest"]), ...held }],
      [1, { do: "release", ...held }],
    ]);
  }

  private policyStep(): Step {
    const name = this.policies.size > 0 && !this.oneIn(4) ? this.pick([...this.policies]) : this.pick(["p", "q"]);
    const policy: Policy = {
      ...this.source(),
      mode: this.weighted(MODE),
      scope: this.pick(["pod", "revision"]),
    };
    const kinds = this.pick(POLICY_KINDS);
    if (!this.policies.has(name)) {
      this.policies.add(name);
      return { do: "create-policy", name, policy: { ...policy, ...(this.oneIn(6) && { kinds }) } };
    }
    const edit = (change: Partial<Policy>): Step => ({ do: "edit-policy", name, change });
    const step = this.weighted<Step>([
      [2, edit({ needs: this.someNeeds() })],
      [2, edit({ mode: policy.mode })],
      [2, edit({ scope: policy.scope })],
      [4, edit({ reach: this.pick(["wider", "wider", "here", "elsewhere", "exempt"]) })],
      [1, edit({ kinds })],
      [3, { do: "rename-policy", name }],
      [1, { do: "delete-policy", name }],
    ]);
    if (step.do === "delete-policy") this.policies.delete(name);
    return step;
  }

  private needChange(among = [...this.needs, ...[...this.asked.values()].flat()]): NeedChange {
    const need = this.pick(among);
    const met = !this.met.delete(need);
    if (met) this.met.add(need);
    return { need, met };
  }

  private source(): Source {
    const set = this.usesSet && this.oneIn(2);
    const needs = set && this.oneIn(2) ? [] : this.someNeeds();
    return { needs, ...(set && { set }), ...(this.oneIn(10) && { expires: true }) };
  }

  private declaration(kind: Kind): Declaration {
    const [source, drawn] = [this.source(), this.weighted(MODE)];
    const mode = drawn === "hold" && this.random(4) < this.initQuarters ? "init" : drawn;
    const rolls = holdsPods(mode) && (kind === "Deployment" || kind.endsWith("Set"));
    const updateMode = rolls && this.oneIn(5) ? this.pick(["stop-first", "reject"]) : undefined;
    // A mode that judges the workload cannot have a need on a pod's node.
    const onNode = kind === "DaemonSet" && checksPods(mode) && updateMode !== "reject" && this.oneIn(3);
    return {
      ...source,
      ...(onNode && { needs: [...source.needs, SAME_NODE] }),
      ...(mode !== "hold" && { mode }),
      ...(updateMode && { updateMode }),
      ...(this.oneIn(3) && { scope: "revision" }),
    };
  }

  private templateNeeds(): { templateNeeds?: Need[] } {
    return this.oneIn(7) ? { templateNeeds: [this.pick(this.needs)] } : {};
  }

  private someNeeds(): Need[] {
    return [...new Set([this.pick(this.needs), ...(this.oneIn(4) ? [this.pick(this.needs)] : [])])];
  }

  private oneIn(count: number): boolean {
    return this.random(count) === 0;
  }

  private pick<const T>(items: readonly T[]): T {
    return items[this.random(items.length)]!;
  }

  private weighted<T>(choices: Weighted<T>): T {
    return this.pick(choices.flatMap(([weight, value]) => Array<T>(weight).fill(value)));
  }
}

export interface Shape {
  length: number;
  /** Sequences that share a gate lose it at the same step. */
  outage?: { at: number; how: Outage };
}

export function generate(seed: string, { length, outage }: Shape): Sequence {
  const generator = new Generator(seeded(seed));
  const steps = Array.from({ length }, (_, at) =>
    at === outage?.at ? generator.outage(outage.how) : generator.next(),
  );
  return { name: `seed ${seed}`, steps };
}
