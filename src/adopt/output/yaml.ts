import { DEFAULT_SCHEMA, dump, Type } from "js-yaml";
import { readScalar } from "../../manifests/yaml/scalars.ts";

/** Has the dumper quote every string that kubectl would read as something else, such as `y` or `1_000`. */
const SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [new Type("!kubectl", { kind: "scalar", resolve: (text) => typeof readScalar(text) !== "string" })],
});

export function toYaml(value: unknown): string {
  return dump(value, { schema: SCHEMA, lineWidth: -1, noRefs: true, quotingType: '"' });
}
