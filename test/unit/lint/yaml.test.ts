import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { isMap, isSeq, LineCounter, parseDocument, stringify } from "yaml";
import { misspeltBuiltIn } from "../../../src/manifests/built-in-types.ts";
import { parseDocuments } from "../../../src/manifests/documents.ts";
import { judgeAll } from "../../../src/manifests/judge.ts";
import { provideBinaries } from "../../sandbox/binaries/provide.ts";
import { toolsFor } from "../../sandbox/binaries/tools.ts";
import { parseVersions } from "../../sandbox/binaries/versions.ts";

const tools = toolsFor(parseVersions(process.env.KUBENEEDS_VERSIONS)).filter(({ name }) => name === "kubernetes");
const { kubectl } = await provideBinaries(process.env, { say: console.error }, tools);

const SCALARS =
  `y Y n N yes No NO nO on Off OFF true True tRue ~ null Null NULL nULL 0644 0o644 0O17 -0644 +0644 089 00 -0
  1_000 1__0 1_ _1 0_7 0x1F 0X1f -0x1f 0x_1 0x 0b101 0B11 -0b11 0b2 +12 1. .5 -.5 +.5 .5_0 ._5 1_0.5 1e3 1E+3 1.5e-3 1e 1e999
  e3 1:30 190:20:30 1.2.3 2024-01-01 2024-01-01T10:00:00Z 12345678901234567890 0xFFFFFFFFFFFFFFFF 0x1FFFFFFFFFFFFFFFF
  0777777777777777777777777 = + . inf nan .iNf Infinity 100m 1Gi "y" '0644' <<`.split(/\s+/);
const TAGGED = ["!!str 0644", "!!int '12'", "!!float 1", "!!bool 'yes'", "!!binary aGk=", "!local 5", "!local [y]"];

test("scalars and keys are read as the real kubectl reads them", () => {
  const characters = fc.string({ unit: fc.constantFrom(..."0178_.+-exob"), minLength: 2, maxLength: 5 });
  const random = fc.sample(characters, { seed: 4, numRuns: 3000 });
  const text = [
    "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\nspec:",
    "  keys: {y: 1, off: 2, 0644: 3, 1_000: 4, 1.50: 5, 'n': 6, 2024-01-01: 7}",
    // What charts really contain, and a strict parser refuses.
    '  shallow: [\n    "a",\n  ]\n  quoted: "one\n  two"',
    "  values:",
    ...[...SCALARS, ...TAGGED, ...random].map((scalar) => `  - - ${JSON.stringify(scalar)}\n    - ${scalar}`),
  ].join("\n");
  const args = ["label", "--local", "--kubeconfig=/dev/null", "-f", "-", "-o", "json", "a=b"];
  const { spec } = JSON.parse(execFileSync(kubectl, args, { input: text, encoding: "utf8" }));
  expect(parseDocuments(text, "in.yaml")[0].value).toEqual(expect.objectContaining({ spec }));
});

test("the line of every field agrees with another parser's, in block style, flow style and JSON", () => {
  const word = fc.constantFrom("a", "b", "c d", "e/f.g", "two\nlines", "# no", "");
  const { map } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, word, fc.integer(), tie("map"), fc.array(tie("value"), { maxLength: 3 })),
    map: fc.dictionary(fc.constantFrom("a", "b", "c d", "e/f.g", "#"), tie("value"), { maxKeys: 3 }),
  }));
  const property = fc.property(map, fc.constantFrom("block", "flow", "json"), (value, style) => {
    const yaml = stringify(value, { collectionStyle: style === "flow" ? "flow" : "any", lineWidth: 20 });
    const text = style === "json" ? JSON.stringify(value, null, 1) : `# top\n\n${yaml.replace(/:\n/g, ": # why\n")}`;
    const [ours] = parseDocuments(text, "in.yaml");
    const lineCounter = new LineCounter();
    const compare = (node, label, path: (string | number)[]): void => {
      expect([path, ours.lineOf(path)]).toEqual([path, lineCounter.linePos(label.range[0]).line]);
      if (isSeq(node)) node.items.forEach((item, index) => compare(item, item, [...path, index]));
      if (isMap(node)) for (const { key, value } of node.items) compare(value, key, [...path, String(key)]);
    };
    const { contents } = parseDocument(text, { lineCounter });
    compare(contents, contents, []);
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test("a line is found through an alias", () => {
  const [document] = parseDocuments("a: &shared\n  text: &t |\n    one\n    two\nb: *shared\nc: *t\n", "in.yaml");
  expect([document.lineOf(["b"]), document.lineOf(["b", "text"], 2), document.lineOf(["c"], 1)]).toEqual([5, 4, 3]);
});

test("a syntax error does not repeat the lines around it", () => {
  expect(() => parseDocuments("password: hunter2\n  x: [", "in.yaml")).toThrow(/^in\.yaml:2: (?!.*hunter2).*$/s);
});

test.each([
  ["v1", "NAMESPACE", "Namespace"],
  ["v1", "pods", "Pod"],
  ["apps/v1", "Deploymnet", "Deployment"],
  ["v1", "Deploymnet", "Deployment in apps/v1"],
  ["v1", "Job", "Job in batch/v1"],
  ["Apps/v1", "StatefulSet", "StatefulSet in apps/v1"],
  ["core/v1", "Pod", "Pod in v1"],
  ["networking.k8.io/v1", "Ingress", "Ingress in networking.k8s.io/v1"],
])("judge does not call %s %s ready", (apiVersion, kind, meant) => {
  expect(judgeAll([{ apiVersion, kind, status: { phase: "Terminating" } }])).toMatchObject([
    { state: "unknown", reason: expect.stringContaining(`did you mean ${meant}?`) },
  ]);
});

test.each([
  ["serving.knative.dev/v1", "Service"],
  ["apps.kruise.io/v1beta1", "StatefulSet"],
  ["events.k8s.io/v1", "Event"],
  ["v1", "Binding"],
  ["v1", "Config"],
  ["networking.x-k8s.io/v1", "Ingress"],
  ["resource.k8s.io/v1alpha3", "DeviceTaintRule"],
])("%s %s is no near miss", (apiVersion, kind) => {
  expect(misspeltBuiltIn({ apiVersion, kind })).toBeUndefined();
});
