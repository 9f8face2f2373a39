import fc from "fast-check";
import { parseDocuments } from "../../../src/manifests/documents.ts";
import { InputBudget } from "../../../src/manifests/limits.ts";
import { Bundle } from "../../../src/inspect/lint/bundle.ts";
import { lint } from "../../../src/inspect/lint/lint.ts";
import { parseNeeds } from "../../../src/needs/parse.ts";
import { matches, parseSelector } from "../../../src/needs/selector.ts";
import { deployment, service } from "../../cluster/support/builders.ts";

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));

test("the comparisons for a chain grow with its length, even if all share a label", () => {
  const labels = (at: number) => ({ shop: "one", app: `w${at}` });
  const chain = times(300, (at) => [
    deployment("ns", `w${at}`, { needs: `service/w${at + 1}`, labels: labels(at) }),
    service("ns", `w${at}`, { selector: labels(at) }),
  ]).flat();
  const bundle = new Bundle(chain, "ns", { needs: 300, matches: 300 * 10 });
  const lists = bundle.items.flatMap((item) => bundle.needsOf(item).flatMap(({ need }) => bundle.runners(need, "ns")));
  expect(lists.map((list) => list.map(({ name }) => name))).toEqual(times(299, (at) => [`w${at + 1}`]));
});

test("the index finds what a look at every object finds", () => {
  const labels = fc.dictionary(fc.constantFrom(..."abcde"), fc.constantFrom("1", "2", "3"));
  const terms = fc.subarray(["a in (2,1)", "b", "b=1", "c!=2", "d=3", "!e"], { minLength: 1 });
  const property = fc.property(fc.array(labels), terms, (all, chosen) => {
    const objects = all.map((each, at) => ({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: `s${at}`, labels: each },
    }));
    const [need] = parseNeeds(`secrets -l '${chosen.join()}'`).needs;
    expect(new Bundle(objects, "ns").targets(need, "ns").map(({ object }) => object)).toEqual(
      objects.filter(({ metadata }) => matches(parseSelector(chosen.join()), metadata.labels)),
    );
  });
  fc.assert(property, { seed: 12, numRuns: 200 });
});

test("a long cycle is one short finding", () => {
  const ring = times(500, (at) => deployment("ns", `w${at}`, { needs: `deploy/w${(at + 1) % 500}` }));
  expect(lint(ring, "ns")).toMatchObject([{ message: expect.stringMatching(/^.{0,2000}500 workloads in all/) }]);
});

test("too many needs, or selectors that each match nearly everything, are refused", () => {
  const objects = times(50, (at) => deployment("ns", `w${at}`, { needs: `deployments -l app!=w${at}` }));
  expect(() => new Bundle(objects, "ns", { needs: 49, matches: 1e6 })).toThrow("limit of 49 needs");
  const bundle = new Bundle(objects, "ns", { needs: 50, matches: 1000 });
  const searchAll = () => bundle.items.map(({ source }) => bundle.targets(source.needs[0].need, "ns"));
  expect(searchAll).toThrow("limit of 1,000 comparisons");
});

test.each([
  ["objects", "---\nkind: A\n".repeat(4), "3 objects"],
  ["values in YAML", `a: [${"1, ".repeat(100)}]`, "100 lines, or keys and values"],
  ["values in JSON", JSON.stringify(times(100, () => ({}))), "100 lines, or keys and values"],
  ["lines of one text", `a: |\n${" x\n".repeat(100)}`, "100 lines"],
  ["values behind aliases", `a: &a [${"1, ".repeat(20)}]\nb: [${"*a, ".repeat(5)}]`, "100 lines, or keys and values"],
  ["text behind aliases", `a: &a ${"x".repeat(2 ** 18)}\nb: [${"*a, ".repeat(5)}]`, "1 MiB"],
])("too many %s are refused", (_, text, words) => {
  const budget = new InputBudget({ bytes: 2 ** 20, values: 100, objects: 3 });
  expect(() => parseDocuments(text, "in.yaml", budget)).toThrow(`larger than the limit of ${words}`);
});
