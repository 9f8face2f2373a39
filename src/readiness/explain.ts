import { conditionsOf, describe } from "./conditions.ts";
import { at, quote } from "./fields.ts";
import { evidence } from "./generic.ts";
import type { KubeObject } from "../api/object.ts";

const STATUS_PATH = /\bself\.\??status((?:\.\??\w+\b(?!\())+)/g;
const MAX_ITEMS = 3;

/** CEL gives a bare true or false. This shows what a rule's expressions read, and the operator's own complaint. */
export function explainer(source: string): (object: KubeObject, isReady: boolean) => string {
  const paths = new Set([...source.matchAll(STATUS_PATH)].map(([, path = ""]) => path.replaceAll("?", "").slice(1)));
  const isNamed = (type: string) => source.includes(`'${type}'`) || source.includes(`"${type}"`);
  return (object, isReady) => {
    const seen = [...paths].flatMap((path) => {
      if (path === "conditions") {
        const named = conditionsOf(object.status).filter(({ type }) => isNamed(type));
        return named.slice(0, MAX_ITEMS).map(describe);
      }
      const value = at(object.status, ...path.split("."));
      return typeof value === "object" || value === undefined
        ? []
        : `status.${path} is ${quote(String(value), 80) || '""'}`;
    });
    const own = isReady && seen.length > 0 ? undefined : evidence(object, isReady);
    const subject = (item: string) => item.split(/[ :]/, 1)[0];
    const items = own ? [own, ...seen.filter((item) => subject(item) !== subject(own))] : seen;
    if (items.length > 0 || isReady || paths.size === 0) return items.slice(0, MAX_ITEMS).join("; ");
    return `it reads ${[...paths].map((path) => `status.${path}`).join(", ")}`;
  };
}
