import type { Bundle, Item } from "../../inspect/lint/bundle.ts";
import { firstOperation, isInLaterStage, isLater, slotOf } from "../../inspect/lint/order.ts";
import { isWebhookConfiguration } from "../../manifests/webhook-matches.ts";
import { isBuiltIn } from "../../readiness/built-in.ts";
import { groupOf, textAt } from "../../readiness/fields.ts";
import { memoized } from "../../util/maps.ts";

/** How adopt's result is applied: as the stream of `-o yaml`, as the edited files, or through Kustomize. */
export type Output = "stream" | "files" | "kustomize";

/** The order in which the result will be sent to the API server. Helm's hooks and Argo CD's waves come first in all. */
export interface ApplyOrder {
  /** Whether the object can be sent after all of `others`, by printing it last. */
  canFollow(item: Item, others: ReadonlySet<Item>): boolean;
  /** One of `others` that is sent after the item, where none is moved. */
  laterAmong(item: Item, others: ReadonlySet<Item>): Item | undefined;
  /** Whether `a` is sent before `b`, where neither is moved. */
  isBefore(a: Item, b: Item): boolean;
}

const HELM_4_MARK = "postrenderer.helm.sh/postrender-filename";

/** Helm 4 sorts after its post-renderer has run: built-in kinds, webhook configurations, and other kinds by name. */
function helm4Rank({ object, kind }: Item): string {
  return isWebhookConfiguration(object) ? "1" : isBuiltIn(groupOf(object)) ? "0" : `2${kind}`;
}

/** Kustomize puts webhook configurations last. */
function kustomizeRank({ object }: Item): string {
  return isWebhookConfiguration(object) ? "1" : "0";
}

export function applyOrder(bundle: Bundle, output: Output): ApplyOrder {
  const operation = firstOperation(bundle);
  const isHelm4 = bundle.items.some(({ object }) => textAt(object, "metadata", "annotations", HELM_4_MARK));
  const rank = output === "kustomize" ? kustomizeRank : isHelm4 ? helm4Rank : undefined;
  // Argo CD sorts each wave by kind, whatever the order of the manifests.
  const staysBefore = operation === "sync" ? isLater : isInLaterStage;
  const isBefore = (a: Item, b: Item) => {
    if (!rank || operation === "sync") return isLater(b, a, operation);
    return isInLaterStage(b, a, operation) || (!isInLaterStage(a, b, operation) && rank(a) < rank(b));
  };
  const lastOf = memoized((items: ReadonlySet<Item>) =>
    [...items]
      .filter((item) => slotOf(item, operation))
      .reduce<Item | undefined>((last, item) => (!last || isBefore(last, item) ? item : last), undefined),
  );
  return {
    isBefore,
    laterAmong: (item, others) => [lastOf(others)].find((last) => last && isBefore(item, last)),
    canFollow(item, others) {
      const last = lastOf(others);
      return output === "stream" && !isHelm4 && !(last && staysBefore(last, item, operation));
    },
  };
}
