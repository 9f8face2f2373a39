import { READINESS_RULES } from "../../api/resource.ts";
import { type Client, hasCode } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import type { Rule, Rules } from "../../readiness/rules.ts";
import { unknown } from "../../readiness/verdict.ts";
import { type Clock, SYSTEM_CLOCK } from "../../util/clock.ts";
import { messageOf } from "../../util/log.ts";
import { RuleSet } from "./rule-set.ts";

/** The cluster's ReadinessRules, kept current by a watch. */
export class RuleCache {
  readonly informer: Informer<{ name: string; spec: unknown }>;
  private readonly set: RuleSet;
  /** The kinds that were judged `unknown` for want of the rules. Undefined once the rules are known. */
  private unjudged? = new Map<string, Rule>();
  private loading?: Promise<void>;

  constructor(
    client: Client,
    private readonly onChange: (group: string, kind: string) => void,
    clock: Clock = SYSTEM_CLOCK,
  ) {
    this.set = new RuleSet(clock, onChange);
    this.informer = new Informer(
      client,
      { resource: READINESS_RULES },
      { project: ({ metadata, spec }) => ({ name: metadata?.name ?? "", spec }) },
    );
    this.informer.onChange((now, was) => (now ? this.set.put(now.name, now.spec) : was && this.set.delete(was.name)));
  }

  /** Until the rules have been listed, any custom kind may have one that is stricter than the generic rule. */
  readonly rules: Rules = (group, kind) => {
    if (!this.unjudged) return this.set.get(group, kind);
    const { error } = this.informer;
    const verdict = unknown("the ReadinessRules could not be read", error ? messageOf(error) : "no answer yet");
    const standIn = { name: "", group, kind, judge: () => verdict };
    this.unjudged.set(`${group}/${kind}`, standIn);
    return standIn;
  };

  /**
   * Resolves after the first try. A cluster that lacks the CRD has no rules. With `optional`, a caller who may not read
   * them goes without too, and neither case is tried again.
   */
  load(optional: boolean): Promise<void> {
    return (this.loading ??= new Promise((resolve) => {
      this.informer.onHealth(() => {
        const { error, synced } = this.informer;
        const hasNone = hasCode(error, 404) || (optional && hasCode(error, 403));
        if (hasNone && optional) this.informer.stop();
        if (hasNone || synced) this.judgeAgain();
        resolve();
      });
      this.informer.start();
    }));
  }

  private judgeAgain(): void {
    const kinds = [...(this.unjudged?.values() ?? [])];
    this.unjudged = undefined;
    for (const { group, kind } of kinds) this.onChange(group, kind);
  }
}
