import type { KubeObject } from "../api/object.ts";
import { compares } from "../needs/compare.ts";
import { select } from "../needs/jsonpath.ts";
import type { Test } from "../needs/need.ts";
import { looksPastMetadata } from "../needs/secrets.ts";
import { DEFAULT_TESTS, isBuiltIn } from "./built-in.ts";
import { conditionOf, conditionsOf, describe, nestedConditionsOf, staleness } from "./conditions.ts";
import { groupOf, quote, textAt } from "./fields.ts";
import { isTerminating, judge, TERMINATING } from "./judge.ts";
import { finished } from "./kinds/job.ts";
import { rollout, workload } from "./kinds/workloads.ts";
import { failed, ready, unknown, waiting, type Verdict } from "./verdict.ts";

/** Every `--for` of a need, on an object that exists. The first that is not met gives the verdict. */
export function applyTests(object: KubeObject, tests: readonly Test[]): Verdict {
  if (isTerminating(object)) return TERMINATING;
  const verdicts = tests.map((test) => applyTest(object, test));
  const unmet = verdicts.find(({ state }) => state !== "ready");
  if (!unmet) return (verdicts.length === 1 && verdicts[0]) || ready("meets every --for");
  // For custom kinds, --for is often there because our own reading of their status is wrong.
  if (unmet.state !== "waiting" || !isBuiltIn(groupOf(object))) return unmet;
  const stuck = tests.flatMap((test, at) => {
    const verdict = verdicts[at];
    return (verdict?.state === "waiting" && neverMet(object, test, verdict)) || [];
  });
  return stuck[0] ?? unmet;
}

/** `failed`, if the object has reached a state in which an unmet test can no longer come true. */
function neverMet(object: KubeObject, test: Test, unmet: Verdict): Verdict | undefined {
  // Labels, annotations and finalizers still change after the status is final.
  const readsStatus = test.kind === "condition" || (test.kind === "jsonpath" && !test.path.startsWith("{.metadata"));
  if (!readsStatus) return undefined;
  const own = judge(object);
  const asks = (pattern: RegExp) => pattern.test(test.text);
  if (object.kind === "Job") {
    const ended = finished(object).state === "ready";
    if (ended && own.state === "ready")
      return failed("it has completed, and can no longer meet this test", unmet.detail);
    // While a failing Job's pods stop, only success is ruled out: the condition Failed is still to come.
    if (!ended && !asks(/^condition=(Complete|SuccessCriteriaMet)$/i)) return undefined;
  }
  if (object.kind === "CertificateSigningRequest" && asks(/^condition=Denied$/i) && conditionOf(object, "Approved"))
    return failed("it is approved, and can no longer be denied");
  if (own.state !== "failed") return undefined;
  return failed(own.reason, textAt(object.status, "phase") === "Succeeded" ? unmet.detail : own.detail);
}

function applyTest(object: KubeObject, test: Test): Verdict {
  switch (test.kind) {
    case "create":
      return ready("exists");
    case "delete":
      return waiting("still exists");
    case "finished":
      return finished(object);
    case "rollout":
      return DEFAULT_TESTS.get(`${groupOf(object)}/${textAt(object, "kind")}`) === workload
        ? rollout(object)
        : unknown("--for rollout works on Deployments, StatefulSets, DaemonSets and ReplicaSets only");
    case "condition":
      return condition(object, test.type, test.value);
    case "jsonpath":
      return jsonpath(object, test);
  }
}

/** As in kubectl, case does not matter. Nested conditions stand in where the type is not at the top. */
function condition(object: KubeObject, type: string, value: string): Verdict {
  const same = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
  const top = conditionsOf(object.status);
  const all = top.some((c) => same(c.type, type)) ? top : [...top, ...nestedConditionsOf(object.status)];
  const found = all.filter((c) => same(c.type, type));
  if (!found[0]) {
    const types = [...new Set(all.map((c) => c.type))].join(", ");
    return waiting("condition not reported", `no ${type} condition${types && `; it has ${quote(types)}`}`);
  }
  // As in kubectl, a condition's own observedGeneration outranks that of the status.
  const stale = found.map((c) => staleness(object, c.observedGeneration === undefined ? undefined : c)).find(Boolean);
  if (stale) return stale;
  const wrong = found.find((c) => !same(c.status, value));
  return wrong ? waiting("condition not met", describe(wrong)) : ready("condition met", describe(found[0]));
}

/** Where a path selects several values, all of them must match. */
function jsonpath(object: KubeObject, test: Extract<Test, { kind: "jsonpath" }>): Verdict {
  const { path, operator, value: wanted } = test;
  const values = select(path, object).filter((value) => value !== null && value !== undefined);
  const isSecret = object.kind === "Secret" && groupOf(object) === "" && looksPastMetadata(test);
  // A Secret's key that is yet to be filled is an empty string, which must not pass for a value that differs.
  const isSet = values.some((value) => value !== "" && !(Array.isArray(value) && value.length === 0));
  if (wanted === undefined || isSecret ? !isSet : values.length === 0)
    return waiting("field not set", `${path} is empty`);
  if (wanted === undefined) return ready("field is set");
  const wrong = values.find((value) => typeof value === "object" || !compares(String(value), operator, wanted));
  if (wrong === undefined) return ready("field matches");
  if (isSecret) return waiting("field does not match", `${path} holds a Secret's data, in base64, which is not shown`);
  const seen = typeof wrong === "object" ? "a list or map" : `"${quote(String(wrong))}"`;
  const unmet = operator === "!=" ? "" : `, not ${operator ? `${operator} ${wanted}` : `"${wanted}"`}`;
  return waiting("field does not match", `${path} is ${seen}${unmet}`);
}
