import { misspeltOwnType } from "../../../manifests/schema.ts";
import { isDnsSubdomain } from "../../../needs/names.ts";
import { compileRule } from "../../../readiness/rules.ts";
import { printable, quoted } from "../../../util/text.ts";
import type { Item } from "../bundle.ts";
import { error, type Problem } from "../problem.ts";
import { isOurs } from "../source.ts";

/** What the gate or the API server would refuse. */
export function syntaxErrors(item: Item): Problem[] {
  const kind = misspeltOwnType(item.object);
  return [
    ...item.source.errors,
    ...brokenRule(item),
    ...impossibleName(item),
    ...(kind ? [error(kind, kind.message)] : []),
  ];
}

function brokenRule({ object, name }: Item): Problem[] {
  try {
    if (isOurs(object, "ReadinessRule")) compileRule(name, object.spec);
    return [];
  } catch (thrown) {
    return [error({ path: ["spec"] }, printable((thrown as Error).message, 500))];
  }
}

/** No need can name such an object, so the rules that follow needs would pass it by in silence. */
function impossibleName({ object, workload }: Item): Problem[] {
  const { apiVersion, kind, metadata: { name, generateName } = {} } = object;
  if (!workload && !(apiVersion === "v1" && kind === "Service")) return [];
  if (name === undefined ? workload || generateName : isDnsSubdomain(name)) return [];
  const message = `${quoted(name ?? "")} is not a valid name; use lower-case letters, digits and "-"`;
  return [error({ path: ["metadata", "name"] }, message)];
}
