import fc from "fast-check";
import { readTarget } from "../../../src/cli/target.ts";
import { causeLines, treeLines } from "../../../src/cli/commands/why-text.ts";
import { toDot, toMermaid } from "../../../src/inspect/why/diagrams.ts";
import { findCycles } from "../../../src/diagnosis/cycles.ts";
import type { Node } from "../../../src/diagnosis/graph.ts";
import { rootCauses } from "../../../src/diagnosis/root-cause.ts";
import { toJson } from "../../../src/inspect/why/json.ts";

const NOW = Date.parse("2030-01-01T00:10:00Z");
const node = (fields, causes): Node => ({
  namespace: "shop",
  reason: "",
  notes: [],
  ...fields,
  causes: causes.map((to) => ({ to })),
});
const held = (title, heldPods, ...causes) =>
  node({ type: "workload", title, state: "held", heldPods, heldSince: "2030-01-01T00:00:00Z" }, causes);
const need = (title, ...causes) => node({ type: "need", title, state: "waiting", reason: "not yet" }, causes);

function markCycles(roots) {
  const waits = { needsOf: ({ causes }) => causes, runnersOf: ({ causes }) => [causes.map(({ to }) => to)] };
  for (const [member, cycle] of findCycles(roots, waits)) member.cycle = cycle;
}

test("root causes come largest first, and a workload counts once under each", () => {
  const [init, flag] = [need("job/init"), need("cm/flag")];
  const db = held("statefulset/db", 1, init);
  const roots = [
    held("pod/small", 1, flag),
    db,
    held("deployment/api", 5, need("svc/db", db), init, flag),
    held("pod/b", 1, init),
  ];
  expect(rootCauses(roots).map(({ node, heldPods, workloads }) => [node.title, heldPods, workloads.length])).toEqual([
    ["job/init", 7, 3],
    ["cm/flag", 6, 2],
  ]);
});

test("a cycle is one root cause, for its members and for those behind them", () => {
  const a = held("deployment/a", 1);
  const toA = need("svc/a", a);
  const b = held("deployment/b", 2, toA);
  a.causes.push({ to: need("svc/b", b), sources: [{ source: "policy/mesh" }] });
  const roots = [a, b, held("deployment/c", 4, toA)];
  markCycles(roots);
  const cycle = "deployment/a -> svc/b -> deployment/b -> svc/a -> deployment/a";
  expect(JSON.parse(JSON.stringify(toJson(roots))).rootCauses).toEqual([
    { id: 0, cycle, heldPods: 7, workloads: [2, 1, 0] },
  ]);
  expect(treeLines([a], "shop", NOW)).toEqual([
    "deployment/a: 1 pod held for 10m",
    "└─ svc/b: waiting (not yet) [policy/mesh]",
    "   └─ deployment/b: 2 pods held for 10m",
    "      └─ svc/a: waiting (not yet)",
    "         └─ deployment/a: 1 pod held for 10m, see above",
    "",
    `Root cause: a cycle: ${cycle}`,
  ]);
});

test("a cause with many workloads lists the largest ten", () => {
  const cause = need("svc/db");
  const roots = Array.from({ length: 25 }, (_, index) => held(`deployment/w${index}`, index + 1, cause));
  const lines = causeLines(roots, undefined, NOW);
  expect(lines.slice(0, 3)).toEqual([
    "svc/db -n shop: waiting (not yet)",
    "  stops 25 workloads, with 325 pods held:",
    "    deployment/w24 -n shop   25 pods held for 10m",
  ]);
  expect(lines.slice(12)).toEqual([
    "    and 15 more; -o json lists all",
    "",
    "25 workloads, 325 held pods, 1 root cause",
  ]);
  expect(causeLines([], "shop")).toEqual(["No pod is held in namespace shop."]);
});

test("whatever the graph, every held workload has a root cause", () => {
  const edges = fc.array(fc.tuple(fc.nat(7), fc.nat(7)), { maxLength: 16 });
  const property = fc.property(edges, (pairs) => {
    const roots = Array.from({ length: 8 }, (_, index) => held(`deployment/w${index}`, 1));
    for (const [from, to] of pairs) roots[from]!.causes.push({ to: need(`svc/w${to}`, roots[to]) });
    markCycles(roots);
    const explained = rootCauses(roots).flatMap(({ workloads }) => workloads.map(({ root }) => root));
    expect(new Set(explained).size).toBe(roots.length);
  });
  fc.assert(property, { seed: 3 });
});

test("a cluster's text stays text in a terminal and in both diagrams", () => {
  const pieces = [
    '"',
    "\\",
    "\n",
    "\u001b[2J",
    "\u202e",
    "<b>",
    "&lt;",
    "`",
    "%%{init}%%",
    "]",
    "|",
    "-->",
    "#",
    "é",
    " ",
    "a",
  ];
  const text = fc.array(fc.constantFrom(...pieces), { minLength: 1 }).map((some) => `x${some.join("")}`);
  const property = fc.property(text, (hostile) => {
    const leaf = { ...need(hostile), reason: hostile, notes: [hostile] };
    const roots = [{ ...held("deployment/web", 1), causes: [{ to: leaf, sources: [{ source: hostile }] }] }];
    for (const line of [...treeLines(roots, "shop"), ...causeLines(roots, "shop")])
      expect(line).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    const dot = toDot(roots).map((line) => line.replace(/"([^"\\&\n]|\\["\\n]|&amp;)*"/g, "S"));
    expect(dot.slice(5)).toEqual(["  n1 [label=S, style=S, fillcolor=S];", "  n0 -> n1 [label=S];", "}"]);
    const mermaid = toMermaid(roots).map((line) => line.replace(/"([\p{L}\d /()]|#\d+;|<br>|[.,=-])*"/gu, "S"));
    expect(mermaid.slice(2, 4)).toEqual(["  n1(S):::cause", "  n0 -->|S| n1"]);
  });
  fc.assert(property, { seed: 3 });
});

test.each([
  [true, {}, true],
  [true, { NO_COLOR: "1" }, false],
  [false, {}, false],
])("on a terminal: %s, with %j, there is colour: %s", (isTTY, env, coloured) => {
  const before = { isTTY: process.stdout.isTTY, env: process.env };
  process.stdout.isTTY = isTTY;
  process.env = env;
  const text = treeLines([held("deployment/web", 1, need("svc/db"))], "shop").join();
  process.stdout.isTTY = before.isTTY;
  process.env = before.env;
  expect(text.includes("\u001b[33mwaiting")).toBe(coloured);
});

test.each([
  [["api"], undefined, "write TYPE/NAME, such as deployment/api"],
  [["deploy/a", "deploy/b"], undefined, "name one object"],
  [["deploy/a"], "-A", "give a name or -A, not both"],
])("the target %j is refused", (args, everything, message) => {
  expect(() => readTarget(args, everything)).toThrow(message);
});
