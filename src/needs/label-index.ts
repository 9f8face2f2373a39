import { cached, groupBy } from "../util/maps.ts";
import type { Labels, Selector } from "./need.ts";

/** Finds what a selector may match without looking at every item. Build a new one when the items change. */
export class LabelIndex<T> {
  private readonly byKey = new Map<string, Map<string | undefined, T[]>>();

  constructor(
    private readonly items: readonly T[],
    private readonly labelsOf: (item: T) => Labels | undefined,
  ) {}

  /** The items that have the rarest label that the selector fixes. The caller still has to apply the selector. */
  candidates(selector: Selector = []): readonly T[] {
    let fewest = this.items;
    for (const { key, operator, values } of selector) {
      if (operator !== "In" || values.length !== 1) continue;
      const byValue = cached(this.byKey, key, () => groupBy(this.items, (item) => this.labelsOf(item)?.[key]));
      const some = byValue.get(values[0]) ?? [];
      if (some.length < fewest.length) fewest = some;
    }
    return fewest;
  }
}
