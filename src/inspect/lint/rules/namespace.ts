import type { Bundle, Item } from "../bundle.ts";
import { error, type Problem } from "../problem.ts";

/** A need without `-n` means the dependent's namespace, and a cluster-scoped object has none. */
export function missingNamespaces(item: Item, bundle: Bundle): Problem[] {
  if (!item.source.enabled || item.namespace !== "") return [];
  return bundle.needsOf(item).flatMap((placed) => {
    const { need } = placed;
    const type = need.kind === "object" && need.namespace === undefined && bundle.types.resolve(need.type);
    if (!type || !bundle.types.isNamespaced(type.group, type.kind)) return [];
    return error(placed, `${need.text}: ${item.title} is cluster-scoped, so this need must name its namespace with -n`);
  });
}
