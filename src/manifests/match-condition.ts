import type { KubeObject } from "../api/object.ts";
import { compilePredicate, toSelf, type Predicate } from "../readiness/cel.ts";

/** The creation of an object. `namespace` is "" if it is cluster-scoped, and undefined if it is not known. */
export interface CreateRequest {
  object: KubeObject;
  namespace: string | undefined;
  group: string;
  version: string;
  plural: string;
}

const STRINGS = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;
/** What a manifest decides. Defaults may change the rest of `object`, and the rest of `request` is about the caller. */
const DECIDED =
  /\b(object\.\??(kind|metadata\.\??(name|namespace|labels|annotations))|request\.(name|namespace|operation|kind|resource))\b/g;
const LOOPS = /\.\s*(all|exists|exists_one|map|filter)\s*\(/g;

/**
 * A webhook's `matchConditions` expression as a function. It gives undefined where only the API server can tell,
 * which includes an expression that fails or might run for long.
 */
export function matchCondition(expression: string): (request: CreateRequest) => boolean | undefined {
  const predicate = compile(expression);
  const readsNamespace = /\.\??namespace\b/.test(expression);
  return ({ object, namespace, group, version, plural }) => {
    if (!predicate || (readsNamespace && namespace === undefined)) return undefined;
    const { kind, metadata } = object;
    const request = {
      operation: "CREATE",
      name: metadata?.name,
      namespace: namespace || undefined,
      kind: { group, version, kind },
      resource: { group, version, resource: plural },
    };
    const variables = { object: { kind, metadata: { ...metadata, namespace: request.namespace } }, request };
    try {
      return predicate(toSelf({ spec: variables }));
    } catch {
      return undefined;
    }
  };
}

function compile(expression: string): Predicate | undefined {
  const code = expression.replace(STRINGS, '""');
  if (/\b(object|oldObject|request|authorizer|matches)\b/.test(code.replace(DECIDED, ""))) return undefined;
  if ((code.match(LOOPS) ?? []).length > 1) return undefined;
  try {
    // A predicate has the one variable `self`, so `all` over a list of one binds the API server's names.
    return compilePredicate(`[self.spec.object].all(object, [self.spec.request].all(request, (${expression}\n)))`);
  } catch {
    return undefined;
  }
}
