import { misspeltName } from "../../../diagnosis/misspelt-name.ts";
import { withText } from "../../../needs/format.ts";
import type { ObjectNeed } from "../../../needs/need.ts";
import { cached, memoized } from "../../../util/maps.ts";
import { printable } from "../../../util/text.ts";
import type { Bundle, Item } from "../bundle.ts";
import { mountersOf } from "../mounts.ts";
import { type Problem, warning } from "../problem.ts";

/** A guess compares a name with every object of its type, so many absent names would take quadratic time. */
const MAX_COMPARISONS = 4_000_000;

/** The cluster may have objects that the files do not, so only a near miss of a name in the files counts. */
export function misspeltNames(item: Item, bundle: Bundle): Problem[] {
  const { namespace } = item;
  return item.source.needs.flatMap((placed) => {
    const { need } = placed;
    if (need.kind !== "object" || need.name === undefined || need.tests.some(({ kind }) => kind === "delete"))
      return [];
    const provided = [bundle.candidates(need, namespace), bundle.targets(need, namespace)];
    if (provided.some(({ length }) => length > 0) || mountersOf(need, namespace, bundle)) return [];
    const guess = guessFor(need, namespace, bundle);
    // `order` may well need `service/orders`, and does not mean its own Service.
    if (!guess || bundle.runners(withText({ ...need, name: guess }), namespace)[0]?.includes(item)) return [];
    return warning(placed, `${need.text}: it is not in these files; did you mean ${need.type}/${printable(guess)}?`);
  });
}

const searchesIn = memoized<Bundle, { comparisons: number }>(() => ({ comparisons: 0 }));
const namesOf = memoized((items: Item[]) => ({
  names: items.map(({ name }) => name),
  guesses: new Map<string, string | undefined>(),
}));

function guessFor({ name = "", ...need }: ObjectNeed, home: string, bundle: Bundle): string | undefined {
  const { names, guesses } = namesOf(bundle.candidates(need, home));
  return cached(guesses, name, () =>
    (searchesIn(bundle).comparisons += names.length) > MAX_COMPARISONS ? undefined : misspeltName(name, names),
  );
}
