import { formatSelector } from "../../../needs/selector.ts";
import type { Bundle, Item } from "../bundle.ts";
import { error, type Problem } from "../problem.ts";

/** Needs whose labels the object that they name does not carry. */
export function missingLabels(item: Item, bundle: Bundle): Problem[] {
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    if (need.kind !== "object" || need.name === undefined || need.tests.some(({ kind }) => kind === "delete"))
      return [];
    const [named] = bundle.candidates(need, item.namespace);
    if (!named || !need.selector || bundle.targets(need, item.namespace).length > 0) return [];
    const cause = `${named.title} in these files does not carry the labels ${formatSelector(need.selector)}`;
    return error(placed, `${need.text}: ${cause}; add them to its metadata.labels`);
  });
}
