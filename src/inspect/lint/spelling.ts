import * as keys from "../../api/keys.ts";
import { unknownKey } from "../../core/declarations/declaration.ts";
import { at } from "../../readiness/fields.ts";
import { nearest, printable } from "../../util/text.ts";
import { misspeltBuiltIn } from "../../manifests/built-in-types.ts";
import { misspeltOwnType } from "../../manifests/schema.ts";
import type { Bundle, Item } from "./bundle.ts";
import { error, type Problem, warning } from "./problem.ts";
import { metadataPaths } from "./source.ts";

const OTHER_KEYS = [keys.INHERITED, keys.HELD_BY, keys.REVISION, keys.SHARED_WITH, `${keys.PREFIX}schema-revision`];

/** Keys that the gate would never read. It is not called for such a workload, so nothing else can say so. */
export function misspeltKeys(item: Item): Problem[] {
  const { object } = item;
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
      return slip ? warning("key", { path }, slip) : [];
    }),
    ...keysAt("labels")
      .filter(({ key }) => keys.DECLARATION_KEYS.includes(key))
      .map(({ key, path }) =>
        warning("key", { path }, `${key} is a label here, and does nothing; move it to annotations`),
      ),
  ];

  const needs = annotations.find(({ key }) => key === keys.NEEDS);
  const setting = annotations.find(({ key }) => keys.DECLARATION_KEYS.includes(key));
  if (setting && !needs && problems.length === 0)
    problems.push(warning("key", setting, `${setting.key} does nothing without ${keys.NEEDS}`));
  return problems;
}

function slipIn(key: string): string | undefined {
  if (keys.DECLARATION_KEYS.includes(key) || OTHER_KEYS.includes(key)) return undefined;
  if (key.startsWith(keys.PREFIX)) return unknownKey(key);
  const [, prefix = "", name = key] = /^(.*)[/.]([^/.]*)$/.exec(key.slice(0, 320)) ?? [];
  if (!nearest(prefix.replace(/\.(io|com|dev|org)$/i, ""), ["kubeneeds"]) && !nearest(prefix, ["kubeneeds.io"]))
    return undefined;
  const guess = nearest(keys.PREFIX + name, keys.DECLARATION_KEYS);
  return `unknown annotation ${printable(key, 80)}; ${guess ? `did you mean ${guess}?` : `the prefix is ${keys.PREFIX}`}`;
}

/** The API server would refuse these, and the other rules would pass them by. */
export function misspeltKind({ object }: Item): Problem[] {
  const own = misspeltOwnType(object);
  if (own) return [error("syntax", own, own.message)];
  const builtIn = misspeltBuiltIn(object);
  return builtIn ? [warning("type", { path: [builtIn.field] }, builtIn.message)] : [];
}

export function misspeltTypes({ source }: Item, { types }: Bundle): Problem[] {
  return source.needs.flatMap((placed) => {
    const { need } = placed;
    const guess = need.kind === "object" && !types.resolve(need.type) && types.meant(need.type);
    if (!guess) return [];
    return warning(
      "type",
      placed,
      `${need.text}: the type is neither built in nor in these files; did you mean ${guess}? If not, write it as TYPE.GROUP`,
    );
  });
}
