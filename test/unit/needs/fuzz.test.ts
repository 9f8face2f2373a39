import fc from "fast-check";
import { select } from "../../../src/needs/jsonpath.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import { formatSelector, parseSelector } from "../../../src/needs/selector.ts";
import { isPrintable } from "../../../src/util/text.ts";

const RUNS = { seed: 20, numRuns: 3000 };

const joined = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((all) => all.join(""));
const NOISE = [..." \n\t,'\"\\#{}()[]=!/.:%$*-", "\u001b", "\u202e", "“", "–", "\u00a0", "é", "\ud800"];
const selector = joined(["a", "b.io/c", "=", "!=", ",", " in ", " notin ", "(", ")", "(x,y)", "!", " ", "1"], 6);
const path = joined(
  [".a", ".b", "\\.", "[0]", "[*]", ".*", "[1:]", "['k']", '[?(@.a=="x")]', "[?(@.b>1)]", "[", "..", "'"],
  5,
);
const flag = fc.oneof(
  fc.constantFrom(
    "-n x",
    "--optional",
    "-A",
    "--field-selector a.b=c,d!=e",
    "--min 2",
    "--same-node",
    "--priority-class a,b",
    "--for create",
    "--for condition=A=b",
  ),
  selector.map((text) => `-l '${text}'`),
  fc
    .tuple(path, joined(["x", "y", ...NOISE], 4))
    .map(([text, value]) => `--for "jsonpath={${text.replaceAll('"', '\\"')}}=${value}"`),
);
const need = fc
  .tuple(
    fc.constantFrom("pods", "pod/a", "role/a:b", "apiversion/a/v1", "needset/a", "tcp/a:1"),
    fc.array(flag, { maxLength: 3 }),
  )
  .map(([target, flags]) => [target, ...flags].join(" "));
const damaged = fc
  .tuple(need, fc.nat(), joined(NOISE, 3))
  .map(([text, at, noise]) => text.slice(0, at % text.length) + noise + text.slice(at % text.length));
const anything = fc.oneof(need, damaged, fc.string({ unit: "binary" }), joined([...NOISE, "pods", "-l", "--for"], 30));

test("any text gives printable errors, or needs whose text parses back to them", () => {
  let parsed = 0;
  fc.assert(
    fc.property(anything, (text) => {
      const { needs, errors } = parseNeeds(text, "caller");
      expect(errors.filter(({ message }) => !isPrintable(message))).toEqual([]);
      for (const each of needs) {
        parsed++;
        expect(isPrintable(each.text)).toBe(true);
        expect(parseNeeds(each.text, "caller")).toEqual({ needs: [each], lines: [1], errors: [] });
        const segments = [each.name, each.namespace, each.version].filter((part) => part !== undefined);
        expect(segments.filter((part) => /^\.|^$|[/%?#\s]/.test(part))).toEqual([]);
      }
    }),
    RUNS,
  );
  expect(parsed).toBeGreaterThan(200);
});

test("a need is never dropped in silence", () => {
  fc.assert(
    fc.property(anything, (text) => {
      const { needs, errors } = parseNeeds(`${text}\n\njob/last`);
      expect(errors.length > 0 || needs.some(({ name }) => name === "last")).toBe(true);
    }),
    RUNS,
  );
});

function unlessRefused(work) {
  try {
    return work();
  } catch (error) {
    expect(error).toBeInstanceOf(SyntaxError);
  }
}

test("a selector is refused, or survives being formatted", () => {
  fc.assert(
    fc.property(fc.oneof(selector, anything), (text) => {
      const parsed = unlessRefused(() => parseSelector(text));
      if (parsed) expect(parseSelector(formatSelector(parsed))).toEqual(parsed);
    }),
    RUNS,
  );
});

test("a JSONPath is refused, or selects only parts of the value", () => {
  const parts = (value) => [value, ...(typeof value === "object" && value ? Object.values(value).flatMap(parts) : [])];
  fc.assert(
    fc.property(fc.oneof(path, anything), fc.jsonValue(), (text, inner) => {
      const value = { a: inner, b: [inner, { a: "x", b: 2 }] };
      for (const found of unlessRefused(() => select(text, value)) ?? []) expect(parts(value)).toContain(found);
    }),
    RUNS,
  );
});
