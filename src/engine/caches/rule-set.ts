import { isDeepStrictEqual } from "node:util";
import { brokenRule, compileRule, type Rule } from "../../readiness/rules.ts";
import type { Clock } from "../../util/clock.ts";
import { messageOf } from "../../util/log.ts";

/** Long enough for `kubectl replace --force`, or a GitOps tool's prune and apply, to put a rule back. */
export const DELETED_RULE_MS = 60_000;

interface Entry {
  name: string;
  /** `GROUP/KIND`. */
  type: string;
  spec: unknown;
  rule: Rule;
  /** Set while a rule that is gone still applies. */
  cancelExpiry?: () => void;
}

/**
 * Which ReadinessRule applies to each kind: of several, the first by name. A rule that is deleted, or moved to another
 * kind, applies for a minute more. Otherwise a looser rule would take over at once, and release what it held.
 */
export class RuleSet {
  private entries: Entry[] = [];
  private byType = new Map<string, Rule>();

  constructor(
    private readonly clock: Clock,
    private readonly onChange: (group: string, kind: string) => void,
  ) {}

  get(group: string, kind: string): Rule | undefined {
    return this.byType.get(`${group}/${kind}`);
  }

  put(name: string, spec: unknown): void {
    const was = this.current(name);
    if (was && isDeepStrictEqual(was.spec, spec)) return;
    const rule = compile(name, spec);
    const type = `${rule.group}/${rule.kind}`;
    if (was && was.type !== type) this.delete(name);
    const ofType = this.entries.filter((entry) => entry.type === type);
    const own = ofType.filter((entry) => entry.name === name);
    // A rule of a new name replaces the deleted ones. Two that are replaced together may come back in either order, so
    // the return of one does not end the other's minute.
    const replaced = own.length > 0 ? own : ofType.filter(({ cancelExpiry }) => cancelExpiry);
    this.update(rule, replaced, { name, type, spec, rule });
  }

  delete(name: string): void {
    const was = this.current(name);
    if (!was) return;
    const kept: Entry = { ...was, rule: compile(`${name}, removed under a minute ago`, was.spec) };
    kept.cancelExpiry = this.clock.after(DELETED_RULE_MS, () => this.update(kept.rule, [kept]));
    this.update(was.rule, [was], kept);
  }

  private current(name: string): Entry | undefined {
    return this.entries.find((entry) => entry.name === name && !entry.cancelExpiry);
  }

  private update({ group, kind }: Rule, removed: readonly Entry[], ...added: Entry[]): void {
    for (const { cancelExpiry } of removed) cancelExpiry?.();
    this.entries = [...this.entries.filter((entry) => !removed.includes(entry)), ...added];
    const lastFirst = this.entries.toSorted((a, b) => b.name.localeCompare(a.name));
    this.byType = new Map(lastFirst.map(({ type, rule }) => [type, rule]));
    this.onChange(group, kind);
  }
}

function compile(name: string, spec: unknown): Rule {
  try {
    return compileRule(name, spec);
  } catch (error) {
    const { group = "", kind = "" } = (spec ?? {}) as Record<string, string | undefined>;
    return brokenRule(name, group, kind, messageOf(error));
  }
}
