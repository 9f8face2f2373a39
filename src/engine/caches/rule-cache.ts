import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../api/object.ts";
import { READINESS_RULES } from "../../api/resource.ts";
import { type Client, hasCode } from "../../kube/client.ts";
import { Informer } from "../../kube/informer.ts";
import { brokenRule, compileRule, type Rule, type Rules } from "../../readiness/rules.ts";
import { messageOf } from "../../util/log.ts";

function compile({ metadata, spec }: KubeObject): Rule {
  const name = metadata?.name ?? "";
  try {
    return compileRule(name, spec);
  } catch (error) {
    const { group = "", kind = "" } = (spec ?? {}) as Record<string, string | undefined>;
    return brokenRule(name, group, kind, messageOf(error));
  }
}

/** The cluster's ReadinessRules. Of several for one kind, the first by name wins. */
export class RuleCache {
  readonly informer: Informer<{ spec: unknown; rule: Rule }>;
  private byKind = new Map<string, Rule>();
  private loading?: Promise<void>;

  constructor(client: Client, onChange: (group: string, kind: string) => void) {
    const project = (object: KubeObject) => ({ spec: object.spec, rule: compile(object) });
    this.informer = new Informer(client, { resource: READINESS_RULES }, { project });
    this.informer.onChange((now, was) => {
      if (isDeepStrictEqual(now?.spec, was?.spec)) return;
      const rules = [...this.informer.values()].map(({ rule }) => rule).sort((a, b) => b.name.localeCompare(a.name));
      this.byKind = new Map(rules.map((rule) => [`${rule.group}/${rule.kind}`, rule]));
      for (const changed of [now, was]) if (changed) onChange(changed.rule.group, changed.rule.kind);
    });
  }

  readonly rules: Rules = (group, kind) => this.byKind.get(`${group}/${kind}`);

  /** Resolves after the first try. With `optional`, a caller who may not read rules, or a cluster with none, goes without. */
  load(optional: boolean): Promise<void> {
    return (this.loading ??= new Promise((resolve) => {
      this.informer.onHealth(() => {
        if (optional && hasCode(this.informer.error, 403, 404)) this.informer.stop();
        resolve();
      });
      this.informer.start();
    }));
  }
}
