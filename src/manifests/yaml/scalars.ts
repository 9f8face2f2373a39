import { FAILSAFE_SCHEMA, Type } from "js-yaml";

const words = (list: string, value: unknown) => list.split(" ").map((word) => [word, value] as const);

const WORDS = new Map([
  ...words("y Y yes Yes YES true True TRUE on On ON", true),
  ...words("n N no No NO false False FALSE off Off OFF", false),
  ...words("~ null Null NULL", null),
  ...words(".inf .Inf .INF +.inf +.Inf +.INF", Infinity),
  ...words("-.inf -.Inf -.INF", -Infinity),
  ...words(".nan .NaN .NAN", NaN),
]);

const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+)$/i;
const DECIMAL = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;

/**
 * The value of an unquoted scalar, as kubectl reads it. That is neither YAML 1.1 nor 1.2: `y` is true, `0644` is
 * octal and `1_000` is a number, but `1:30` and dates are text.
 */
export function readScalar(text: string): unknown {
  if (WORDS.has(text)) return WORDS.get(text);
  if (!/^[-+\d]/.test(text) && !FRACTION.test(text)) return text;
  const digits = text.replaceAll("_", "");
  const [, sign, based] = INTEGER.exec(digits) ?? [];
  if (based) {
    const size = BigInt(based.replace(/^0(?=\d)/, "0o"));
    // Go reads these as 64-bit integers, and only one with no sign as unsigned.
    if (size < (sign === "" ? 2n ** 64n : sign === "+" ? 2n ** 63n : 2n ** 63n + 1n))
      return Number(sign === "-" ? -size : size);
  }
  const number = DECIMAL.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(number) ? number || 0 : text;
}

const TAG = "tag:yaml.org,2002:";

function scalarType(name: string, fits: (value: unknown) => boolean): Type {
  const read = (text: string | null): unknown => (text === null ? null : readScalar(text));
  return new Type(TAG + name, { kind: "scalar", resolve: (text) => fits(read(text)), construct: read });
}

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalarType("plain", (value) => typeof value !== "string"),
    new Type(`${TAG}merge`, { kind: "scalar", resolve: (text) => text === "<<" }),
  ],
  explicit: [
    scalarType("null", (value) => value === null),
    scalarType("bool", (value) => typeof value === "boolean"),
    scalarType("int", Number.isInteger),
    scalarType("float", (value) => typeof value === "number"),
    new Type(`${TAG}binary`, { kind: "scalar", construct: (text) => Buffer.from(text ?? "", "base64").toString() }),
    // kubectl ignores any other tag.
    ...(["scalar", "sequence", "mapping"] as const).map((kind) => new Type("", { kind, multi: true })),
  ],
});
