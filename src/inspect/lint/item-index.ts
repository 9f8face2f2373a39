import type { Labels, Selector } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import { addTo, cached } from "../../util/maps.ts";
import type { InputBudget } from "../../manifests/limits.ts";

interface Entry<Item> {
  item: Item;
  name: string;
  labels?: Labels;
}

/** Some of a bundle's objects, found by name or label without a look at the rest. Add them all before the first search. */
export class ItemIndex<Item extends { index: number }> {
  private readonly entries: Entry<Item>[] = [];
  private byName?: Map<string, Entry<Item>[]>;
  private byLabel?: Map<string, Entry<Item>[]>;
  private results?: Map<string, Item[]>;

  constructor(private readonly budget: InputBudget) {}

  add(item: Item, name: string, labels: Labels | undefined): void {
    this.entries.push({ item, name, labels });
  }

  /** In the bundle's order. The same search gives the same array. */
  find(name: string | undefined, selector: Selector = []): Item[] {
    return cached((this.results ??= new Map()), JSON.stringify([name, selector]), () => {
      const candidates = name === undefined ? this.narrowest(selector) : this.named(name);
      this.budget.spend("matches", candidates.length);
      return candidates.filter(({ labels }) => matches(selector, labels)).map(({ item }) => item);
    });
  }

  private named(name: string): Entry<Item>[] {
    this.byName ??= this.indexBy((entry) => [entry.name]);
    return this.byName.get(name) ?? [];
  }

  /** The objects that pass whichever term of the selector the fewest pass. */
  private narrowest(selector: Selector): Entry<Item>[] {
    const byLabel = (this.byLabel ??= this.indexBy(({ labels }) =>
      Object.entries(typeof labels === "object" ? (labels ?? {}) : {}).flatMap(([key, value]) => [
        key,
        pair(key, value),
      ]),
    ));
    const size = (lists: Entry<Item>[][]): number => lists.reduce((sum, { length }) => sum + length, 0);
    let best = [this.entries];
    for (const { key, operator, values } of selector) {
      if (operator !== "In" && operator !== "Exists") continue;
      const keys = operator === "In" ? values.map((value) => pair(key, value)) : [key];
      const lists = keys.map((each) => byLabel.get(each) ?? []);
      if (size(lists) < size(best)) best = lists;
    }
    return best.length === 1 && best[0] ? best[0] : best.flat().sort((a, b) => a.item.index - b.item.index);
  }

  private indexBy(keysOf: (entry: Entry<Item>) => string[]): Map<string, Entry<Item>[]> {
    const index = new Map<string, Entry<Item>[]>();
    for (const entry of this.entries) for (const key of keysOf(entry)) addTo(index, key, entry);
    return index;
  }
}

/** In a file, a label's value is not always text. */
function pair(key: string, value: unknown): string {
  return `${key}=${typeof value === "object" ? "" : String(value)}`;
}
