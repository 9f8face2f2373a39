import { Subscriptions } from "../engine/subscriptions.ts";
import type { Lineage } from "../engine/workloads.ts";
import { ANNOTATION } from "../api/keys.ts";
import { coversObject, type Policy } from "../policy/needs-policy.ts";
import { declarationOf } from "../policy/workload.ts";
import { type Answer, type Ask, asksOfHeld, cachedAnswer, isCold, liveAnswer } from "../engine/binding-results.ts";
import type { Dependent } from "./dependent.ts";
import { type Fate, fateOf } from "../policy/release-decision.ts";
import type { HeldPod, Likeness } from "../policy/held-pod.ts";
import type { Deps } from "../engine/deps.ts";

export interface Member {
  pod: HeldPod;
  fate?: Fate;
  /** This replica has seen it blocked, so its caches are at least as new as what admission saw. */
  witnessed?: boolean;
}

const CONFIRM_MS = 5000;
const RETRY_MS = 1000;

/** Held pods of one likeness: what still holds them, and which of them may go. */
export class Group {
  readonly pods = new Map<string, Member>();
  lineage: Lineage;
  dependent?: Dependent;
  answers: readonly Answer[] = [];
  private readonly subscriptions: Subscriptions;
  private timer?: NodeJS.Timeout;
  private confirming = false;

  constructor(
    readonly likeness: Likeness,
    private readonly deps: Deps,
    private readonly onChange: (group: Group) => void,
  ) {
    this.lineage = { chain: [likeness.self] };
    this.subscriptions = new Subscriptions(deps.engine, () => onChange(this));
  }

  /** Whether any source checks this revision only until it starts. */
  get scopedToRevision(): boolean {
    const { namespace } = this.likeness;
    const policies = this.deps.policies.covering(namespace, this.lineage.chain).map(({ requirement }) => requirement);
    return [...policies, declarationOf(this.lineage.chain)].some((requirement) => requirement?.scope === "revision");
  }

  /** Works out each pod's fate from the caches. */
  judge(): void {
    const asks = this.asks(this.lineage, this.deps.policies.inNamespace(this.likeness.namespace));
    this.subscriptions.set(asks);
    this.answers = asks.map((ask) => cachedAnswer(this.deps.engine, ask));
    const cold = this.lineage.lost !== undefined || this.answers.some(({ findings }) => findings.some(isCold));
    const now = Date.now();
    let nextAt = Infinity;
    for (const member of this.pods.values()) {
      member.fate = fateOf(this.answers, member.pod.created, now);
      if (!member.fate.release && !cold) member.witnessed = true;
      nextAt = Math.min(nextAt, member.fate.nextAt);
    }
    this.wakeIn(nextAt - now);
    const doubtful = [...this.pods.values()].filter(({ fate, witnessed }) => fate?.release && !witnessed);
    if (doubtful.length > 0 && !this.confirming) void this.confirm(doubtful);
  }

  close(): void {
    clearTimeout(this.timer);
    this.subscriptions.clear();
  }

  /** Admission held these pods a moment ago, perhaps on live reads. Caches that disagree may just be behind. */
  private async confirm(members: readonly Member[]): Promise<void> {
    const { engine, workloads, policies } = this.deps;
    const { namespace, self, sources } = this.likeness;
    const deadline = Date.now() + CONFIRM_MS;
    this.confirming = true;
    const [lineage, covering] = await Promise.all([
      workloads.liveLineage(namespace, self, deadline),
      sources.some((source) => source !== ANNOTATION) ? policies.liveInNamespace(namespace, deadline) : [],
    ]);
    const look = (ask: Ask): Promise<Answer> => liveAnswer(engine, ask, { doubt: () => true, deadline });
    const answers = covering && (await Promise.all(this.asks(lineage, covering).map(look)));
    for (const member of members)
      member.witnessed ||= answers && fateOf(answers, member.pod.created, Date.now()).release !== undefined;
    this.confirming = false;
    if (members.every(({ witnessed }) => witnessed)) this.onChange(this);
    else this.wakeIn(RETRY_MS);
  }

  /** Only the sources recorded at admission hold a pod, whatever has been done to its labels since. */
  private asks(lineage: Lineage, covering: readonly Policy[]): Ask[] {
    const { sources, revision } = this.likeness;
    const policies = covering
      .filter((policy) => sources.includes(policy.requirement.source) && this.stillSelects(policy, lineage))
      .map(({ requirement }) => requirement);
    const memory = { started: this.dependent?.hasStarted(revision), recall: this.dependent?.recall };
    return asksOfHeld(this.likeness, lineage, policies, { ...memory, ...this.deps.tenancy });
  }

  /** Labels and kinds are matched again only if the policy itself has changed since these pods were made. */
  private stillSelects(policy: Policy, { chain, lost }: Lineage): boolean {
    if (lost || coversObject(policy, chain) || policy.object.metadata?.generation === 1) return true;
    const changed = this.deps.policies.reachChanged(policy);
    return [...this.pods.values()].every(({ pod }) => pod.created - 999 > changed);
  }

  private wakeIn(ms: number): void {
    clearTimeout(this.timer);
    if (Number.isFinite(ms) && this.pods.size > 0)
      this.timer = setTimeout(() => this.onChange(this), Math.min(ms, 3_600_000));
  }
}
