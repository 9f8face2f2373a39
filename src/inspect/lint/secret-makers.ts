// Secrets that are not in the files, because an operator writes them for an object that is.
import { groupOf, textAt } from "../../readiness/fields.ts";
import { groupBy, memoized } from "../../util/maps.ts";
import type { Bundle, Item } from "./bundle.ts";

/** Where each kind names its Secret. Without that field, the Secret has the object's own name. */
const NAME_FIELDS = new Map([
  ["cert-manager.io/Certificate", ["secretName"]],
  ["external-secrets.io/ExternalSecret", ["target", "name"]],
  ["bitnami.com/SealedSecret", ["template", "metadata", "name"]],
]);

const fieldOf = ({ object, kind }: Item) => NAME_FIELDS.get(`${groupOf(object)}/${kind}`);

const makersIn = memoized(({ items }: Bundle) =>
  groupBy(
    items.filter(fieldOf),
    (item) => `${item.namespace}/${textAt(item.object.spec, ...(fieldOf(item) ?? [])) || item.name}`,
  ),
);

/** The objects of which one must be applied for a Secret to exist: the Secret itself, or else what asks for it. */
export function secretSources(namespace: string, name: string, bundle: Bundle): Item[] {
  const written = bundle.named("", "Secret", namespace, name);
  return written.length > 0 ? written : (makersIn(bundle).get(`${namespace}/${name}`) ?? written);
}
