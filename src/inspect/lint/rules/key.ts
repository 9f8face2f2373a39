import * as keys from "../../../api/keys.ts";
import { unknownKey } from "../../../core/declarations/declaration.ts";
import { at } from "../../../readiness/fields.ts";
import { nearest, printable } from "../../../util/text.ts";
import type { Item } from "../bundle.ts";
import { type Problem, warning } from "../problem.ts";
import { isOurs, metadataPaths } from "../source.ts";

const OTHER_KEYS = [...keys.GATES_OWN, keys.SHARED_WITH, `${keys.PREFIX}schema-revision`];

/** Annotations that do nothing. The gate is not called for a workload whose only key is misspelt, so it cannot say so. */
export function misplacedKeys({ object, source }: Item): Problem[] {
  const keysAt = (field: string) =>
    metadataPaths(object).flatMap((metadata) => {
      const map = at(object, ...metadata, field);
      return Object.keys(typeof map === "object" && map ? map : {}).map((key) => ({
        key,
        path: [...metadata, field, key],
      }));
    });
  const annotations = keysAt("annotations");
  const problems = [
    ...annotations.flatMap(({ key, path }) => {
      const slip = slipIn(key);
      return slip ? warning({ path }, slip) : [];
    }),
    ...keysAt("labels")
      .filter(({ key }) => keys.DECLARATION_KEYS.includes(key))
      .map(({ key, path }) => warning({ path }, `${key} is a label here, and does nothing; move it to annotations`)),
  ];

  const needs = annotations.find(({ key }) => key === keys.NEEDS);
  const setting = annotations.find(({ key }) => keys.DECLARATION_KEYS.includes(key));
  if (setting && !needs && problems.length === 0)
    problems.push(warning(setting, `${setting.key} does nothing without ${keys.NEEDS}`));
  return isOurs(object, "NeedsPolicy", "NeedSet") ? problems : [...source.warnings, ...problems];
}

function slipIn(key: string): string | undefined {
  if (keys.DECLARATION_KEYS.includes(key) || OTHER_KEYS.includes(key)) return undefined;
  if (key === keys.ENABLED) return `${key} is an annotation here, and does nothing; move it to labels`;
  if (key.startsWith(keys.PREFIX)) return unknownKey(key);
  const [, prefix = "", name = key] = /^(.*)[/.]([^/.]*)$/.exec(key.slice(0, 320)) ?? [];
  if (!nearest(prefix.replace(/\.(io|com|dev|org)$/i, ""), ["kubeneeds"]) && !nearest(prefix, ["kubeneeds.io"]))
    return undefined;
  const guess = nearest(keys.PREFIX + name, keys.DECLARATION_KEYS);
  return `unknown annotation ${printable(key, 80)}; ${guess ? `did you mean ${guess}?` : `the prefix is ${keys.PREFIX}`}`;
}
