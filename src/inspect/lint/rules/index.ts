import type { Bundle, Item } from "../bundle.ts";
import type { Problem } from "../problem.ts";
import { unservedKind } from "./crd.ts";
import { cycles } from "./cycle.ts";
import { eatenDeadline } from "./deadline.ts";
import { helmHookMistakes } from "./hook.ts";
import { misplacedKeys } from "./key.ts";
import { missingLabels } from "./labels.ts";
import { misspeltNames } from "./name.ts";
import { missingNamespaces } from "./namespace.ts";
import { appliedTooLate } from "./order.ts";
import { policyMistakes } from "./policy.ts";
import { uselessSameImage } from "./same-image.ts";
import { staleJobs } from "./stale-job.ts";
import { syntaxErrors } from "./syntax.ts";
import { misspeltTypes } from "./type.ts";
import { unseenKind } from "./unseen-kind.ts";
import { syncDeadlocks } from "./wave.ts";
import { unawaitedWebhooks } from "./webhook.ts";

/** By the name that findings show and `--ignore` takes. A rule is called once for each object of the bundle. */
export const RULES: Readonly<Record<string, (item: Item, bundle: Bundle) => Problem[]>> = {
  syntax: syntaxErrors,
  key: misplacedKeys,
  "unseen-kind": unseenKind,
  type: misspeltTypes,
  name: misspeltNames,
  namespace: missingNamespaces,
  labels: missingLabels,
  order: appliedTooLate,
  hook: helmHookMistakes,
  wave: syncDeadlocks,
  cycle: cycles,
  crd: unservedKind,
  webhook: unawaitedWebhooks,
  "stale-job": staleJobs,
  "same-image": uselessSameImage,
  deadline: eatenDeadline,
  policy: policyMistakes,
};
