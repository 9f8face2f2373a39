import type { KubeObject } from "../../api/object.ts";
import { conditionsOf, describe } from "../conditions.ts";
import { at, numberAt } from "../fields.ts";
import { failed, ready, waiting, type Verdict } from "../verdict.ts";

/** Only completion counts: a running migration has not migrated anything yet. */
export function job({ spec, status }: KubeObject): Verdict {
  const holding = conditionsOf(status).filter((condition) => condition.status === "True");
  if (holding.some(({ type }) => type === "Complete")) return ready("complete");
  // FailureTarget is final too: Failed follows once the last pod has stopped.
  const failure = holding.findLast(({ type }) => type === "Failed" || type === "FailureTarget");
  if (failure) return failed("failed", describe(failure));
  if (at(spec, "suspend") === true) return waiting("suspended");
  const counts = ["active", "succeeded", "failed"].map((key) => `${numberAt(status, key) ?? 0} ${key}`);
  return waiting("not finished", counts.join(", "));
}

/** `--for finished`. FailureTarget is not enough here: the Job's pods still run until it is Failed. */
export function finished(object: KubeObject): Verdict {
  const end = conditionsOf(object.status).find(
    ({ type, status }) => status === "True" && (type === "Complete" || type === "Failed"),
  );
  if (end) return ready("finished", describe(end));
  const verdict = job(object);
  return verdict.state === "failed" ? waiting("not finished", "it is failing, and its pods are stopping") : verdict;
}
