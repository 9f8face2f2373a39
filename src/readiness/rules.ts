import type { KubeObject } from "../api/object.ts";
import { nearest, printable } from "../util/text.ts";
import { isBuiltIn } from "./built-in.ts";
import { compilePredicate, describeCelError, isAbsentField, toSelf, type Predicate } from "./cel.ts";
import { explainer } from "./explain.ts";
import { at, isFields, quote } from "./fields.ts";
import { OutOfTime, TimeLimit } from "./time-limit.ts";
import { byRule, failed, ready, unknown, waiting, type Verdict } from "./verdict.ts";

/** A ReadinessRule's `spec`. */
export interface RuleSpec {
  group: string;
  kind: string;
  ready: string;
  failed?: string;
}

export interface Rule {
  name: string;
  group: string;
  kind: string;
  /** Never throws. */
  judge(object: KubeObject): Verdict;
}

/** The user's rules. */
export type Rules = (group: string, kind: string) => Rule | undefined;

const FIELDS = ["group", "kind", "ready", "failed"];

/** Compiles a user's ReadinessRule, or throws an Error that names the field and the fix. */
export function compileRule(name: string, spec: unknown): Rule {
  const valid = validate(spec);
  const judge = compileSpec(`ReadinessRule ${name}`, valid, { limit: new TimeLimit() });
  return { name, group: valid.group, kind: valid.kind, judge };
}

/** Makes every object `unknown` while its stored rule does not compile. The generic rule could call one ready by mistake. */
export function brokenRule(name: string, group: string, kind: string, problem: string): Rule {
  const verdict = unknown("its ReadinessRule is invalid", `ReadinessRule ${name}: ${problem}`);
  return { name, group, kind, judge: () => verdict };
}

function validate(spec: unknown): RuleSpec {
  if (!isFields(spec)) throw new Error("spec must be a map of group, kind, ready and, optionally, failed");
  const extra = Object.keys(spec).find((key) => !FIELDS.includes(key));
  if (extra !== undefined) {
    const near = nearest(extra, FIELDS);
    throw new Error(
      `spec.${quote(extra, 60)} is not a field; ${near ? `did you mean ${near}?` : `use ${FIELDS.join(", ")}`}`,
    );
  }
  const text = (key: string): string => {
    const value = at(spec, key) ?? "";
    if (typeof value !== "string") throw new Error(`spec.${key} must be a string; put it in quotes`);
    return value.trim();
  };
  const rule = { group: text("group"), kind: text("kind"), ready: text("ready"), failed: text("failed") };
  if (!/^[a-z0-9.-]*$/.test(rule.group)) {
    throw new Error("spec.group must be a lower-case API group with no version, such as cert-manager.io");
  }
  if (isBuiltIn(rule.group)) {
    throw new Error(
      `spec.group must be a custom kind's API group, and "${quote(rule.group, 60)}" is not; ` +
        "built-in kinds have fixed tests, which a need replaces with --for",
    );
  }
  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(rule.kind)) {
    throw new Error("spec.kind must be the kind as its objects spell it, such as Certificate");
  }
  if (!rule.ready) throw new Error("spec.ready is required: a CEL expression such as self.status.phase == 'Running'");
  return rule;
}

function compileField(field: string, source: string): Predicate {
  try {
    return compilePredicate(source);
  } catch (error) {
    throw new Error(printable(`spec.${field} ${describeCelError(error)}`, 400), { cause: error });
  }
}

/** `label` names the rule in each verdict. `wants` says in words when an object is ready. `failed` wins over `ready`. */
export function compileSpec(
  label: string,
  spec: RuleSpec,
  { limit, wants }: { limit?: TimeLimit; wants?: string },
): Rule["judge"] {
  const isReady = compileField("ready", spec.ready);
  const isFailed = spec.failed ? compileField("failed", spec.failed) : undefined;
  const seen = explainer(`${spec.ready} ${spec.failed ?? ""}`.trim());
  return (object) => {
    let field = "ready";
    try {
      const self = toSelf(object);
      const decide = () => {
        field = "failed";
        if (isFailed?.(self)) return "failed";
        field = "ready";
        return isReady(self) ? "ready" : "waiting";
      };
      const state = limit ? limit.run(decide) : decide();
      const text = seen(object, state === "ready");
      const detail = byRule(
        label,
        wants && state === "waiting" ? `${quote(text, 280)}; it is ready when ${wants}` : text,
      );
      if (state === "ready") return ready("ready", detail);
      return state === "failed" ? failed("failed", detail) : waiting("not ready", detail);
    } catch (error) {
      const detail = byRule(label, `spec.${field}: ${quote(describeCelError(error))}`);
      if (error instanceof OutOfTime) return unknown("its ReadinessRule took too long", detail);
      // A new object lacks its status until its operator writes it.
      if (isAbsentField(error)) return waiting("a field that its rule reads is not set", detail);
      return unknown("its rule could not be evaluated", detail);
    }
  };
}
