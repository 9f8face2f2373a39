import { misspeltBuiltIn } from "../../../manifests/built-in-types.ts";
import { misspeltOwnType } from "../../../manifests/schema.ts";
import type { Bundle, Item } from "../bundle.ts";
import { type Problem, warning } from "../problem.ts";

/** Near misses of a known type, in the object's `kind` or in a need. The other rules would pass these by. */
export function misspeltTypes({ object, source }: Item, { types }: Bundle): Problem[] {
  const kind = misspeltOwnType(object) ? undefined : misspeltBuiltIn(object);
  const inNeeds = source.needs.flatMap((placed) => {
    const { need } = placed;
    const guess = need.kind === "object" && !types.resolve(need.type) && types.meant(need.type);
    if (!guess) return [];
    const fix = `did you mean ${guess}? If not, write it as TYPE.GROUP`;
    return warning(placed, `${need.text}: the type is neither built in nor in these files; ${fix}`);
  });
  return kind ? [warning({ path: [kind.field] }, kind.message), ...inNeeds] : inNeeds;
}
