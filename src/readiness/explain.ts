import type { KubeObject } from "../api/object.ts";
import { conditionsOf, describe } from "./conditions.ts";
import { at, quote, summarized } from "./fields.ts";
import { evidence } from "./generic.ts";

const PATH = /\bself((?:\.\??\w+\b(?!\())+)/g;
const MAX_ITEMS = 3;

/** CEL gives a bare true or false. This shows the values that a rule read, and the operator's own complaint. */
export function explainer(source: string): (object: KubeObject, isReady: boolean) => string {
  const all = [...source.matchAll(PATH)].map(([, path = ""]) => path.replaceAll("?", "").slice(1));
  const paths = [...new Set(all)].filter((path) => path.includes("."));
  const ofStatus = paths.filter((path) => path.startsWith("status."));
  const isNamed = (type: string) => source.includes(`'${type}'`) || source.includes(`"${type}"`);
  return (object, isReady) => {
    const valueAt = (path: string) => at(object, ...path.split("."));
    const show = (path: string) => `${path} is ${summarized(valueAt(path))}`;
    const conditions = conditionsOf(object.status);
    const seen = ofStatus.flatMap((path) => {
      if (path !== "status.conditions") return ["object", "undefined"].includes(typeof valueAt(path)) ? [] : show(path);
      const named = conditions.filter(({ type }) => isNamed(type));
      return named.slice(0, MAX_ITEMS).map(describe);
    });
    const own = isReady && seen.length > 0 ? undefined : evidence(object, isReady);
    const subject = (item: string) => item.split(/[ :]/, 1)[0];
    const items = own ? [own, ...seen.filter((item) => subject(item) !== subject(own))] : seen;
    if (items.length > 0) return items.slice(0, MAX_ITEMS).join("; ");

    if (isReady && ofStatus.length > 0) return "nothing in its status is against it";
    const lacking = (ofStatus.length > 0 ? ofStatus : paths).map((path) => {
      if (path !== "status.conditions") return show(path);
      return conditions.length > 0
        ? `it has only ${quote(conditions.map(describe).join(", "))}`
        : "it has no conditions";
    });
    return lacking.slice(0, MAX_ITEMS).join("; ") || `${quote(source)} gives ${isReady}`;
  };
}
