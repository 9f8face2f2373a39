import fc from "fast-check";
import { chooseBoxes, MAX_BOXES } from "../../../src/ui/page/folding.ts";
import { BOX, passesBehind, pathOf } from "../../../src/ui/page/geometry.ts";
import { arrange } from "../../../src/ui/page/layout.ts";
import { closure, Model, withoutImplied } from "../../../src/ui/page/model.ts";

const ANY = { q: "", namespace: "", state: "" };
const RUNS = { seed: 15, numRuns: 40 };

/** `ns/name` is a workload, and `ns/svc-name` a need. An edge that ends in `!` stops its node. */
function modelOf(rows, causes = []) {
  const nodes = rows.map(([id, state, ...edges]) => ({
    id,
    type: id.includes("/svc-") ? "need" : "workload",
    title: id.split("/")[1],
    namespace: id.split("/")[0],
    ...{ state, reason: "", notes: [] },
    edges: edges.map((to) => ({ to: to.replace("!", ""), stops: to.endsWith("!") })),
  }));
  return new Model({ nodes, causes: causes.map((id) => ({ id, nodes: [id], workloads: [] })), timeline: [] });
}

const team = (ns, size, state = "ready", need = `${ns}/0`) =>
  Array.from({ length: size }, (_, at) => [`${ns}/${at}`, state, ...(`${ns}/${at}` === need ? [] : [need])]);
const teams = (count, ...rest) => Array.from({ length: count }, (_, at) => team(`t${at}`, 10, ...rest)).flat();

test("a Service becomes the arrow to its provider, unless it is the cause itself", () => {
  const model = modelOf(
    [
      ["a/web", "held", "a/svc-db!", "a/svc-port!", "a/svc-cache"],
      ["a/svc-db", "waiting", "a/db!"],
      ["a/svc-port", "waiting", "a/cache"],
      ["a/svc-cache", "ready", "a/cache"],
      ["a/db", "waiting"],
      ["a/cache", "ready"],
      ["a/running", "ready", "a/svc-db"],
    ],
    ["a/db", "a/svc-port"],
  );
  expect(model.needs("a/web").map(({ to, met, stops }) => [to, met, stops])).toEqual([
    ["a/db", false, true],
    ["a/svc-port", false, true],
    ["a/cache", true, false],
  ]);
  // What runs already needs the Service too, but nothing stops it.
  expect([...model.related("a/db")].sort()).toEqual(["a/db", "a/web"]);
});

test.each([
  ["a healthy cluster", teams(100), []],
  ["one outage that holds everything", [["p/svc-x", "missing"], ...teams(100, "held", "p/svc-x!")], ["p/svc-x"]],
  ["one large namespace", team("big", 1000), []],
])("%s of 1,000 workloads draws some, and counts every other", (_name, rows, causes) => {
  const { ids, folds } = chooseBoxes(modelOf(rows, causes), ANY, "");
  const folded = folds.reduce((sum, { healthy, unhealthy }) => sum + healthy + unhealthy, 0);
  expect(ids.size).toBeGreaterThan(9);
  expect(ids.size).toBeLessThanOrEqual(MAX_BOXES);
  expect(ids.size - causes.length + folded).toBe(1000);
  expect([...ids]).toEqual(expect.arrayContaining(causes));
});

test("in a folded cluster, new trouble is drawn, and stays drawn once it is over", () => {
  const late = (state, edge) => [
    ...teams(100),
    ["z/web", state, edge],
    ["z/svc-x", state === "held" ? "missing" : "ready"],
  ];
  const before = chooseBoxes(modelOf(late("ready", "z/svc-x")), ANY, "").ids;
  const during = chooseBoxes(modelOf(late("held", "z/svc-x!"), ["z/svc-x"]), ANY, "", before).ids;
  expect([...during].filter((id) => !before.has(id))).toEqual(["z/svc-x", "z/web"]);
  expect(chooseBoxes(modelOf(late("ready", "z/svc-x")), ANY, "", during).ids).toEqual(during);
});

test("each of many root causes is drawn before all that the largest stops", () => {
  const small = Array.from({ length: 5 }, (_, at) => `s${at}/svc-y`);
  const rows = [
    ["p/svc-x", "missing"],
    ...teams(100, "held", "p/svc-x!"),
    ...small.flatMap((id) => [
      [id, "missing"],
      [id.replace("svc-y", "w"), "held", `${id}!`],
    ]),
  ];
  expect([...chooseBoxes(modelOf(rows, ["p/svc-x", ...small]), ANY, "").ids]).toEqual(expect.arrayContaining(small));
});

const graphs = fc
  .uniqueArray(fc.tuple(fc.nat(14), fc.nat(14)), { maxLength: 25, selector: String })
  .map((pairs) => pairs.filter(([a, b]) => a !== b).map(([from, to]) => ({ from: `n${from}`, to: `n${to}` })));
const idsOf = (links) => new Set(links.flatMap(({ from, to }) => [from, to]));

test("leaving out implied arrows changes what reaches what in no graph, cycles included", () => {
  const reached = (id, links) => closure([id], (at) => links.flatMap(({ from, to }) => (from === at ? to : [])));
  fc.assert(
    fc.property(graphs, (links) => {
      for (const id of idsOf(links)) expect(reached(id, [...withoutImplied(links)])).toEqual(reached(id, links));
    }),
    RUNS,
  );
  const [ab, bc, ac] = ["ab", "bc", "ac"].map(([from, to]) => ({ from, to }));
  expect([...withoutImplied([ac, ab, bc])]).toEqual([ab, bc]);
});

test("when a few boxes come or go, none overlap, and the others move only in a full layout", () => {
  fc.assert(
    fc.property(graphs, graphs, (links, others) => {
      const first = arrange(idsOf(links), links, 900);
      const changed = [...links.slice(1), ...others.slice(0, 2)];
      const second = arrange(idsOf(changed), changed, 900, first);
      expect(new Set(second.positions.keys())).toEqual(idsOf(changed));
      for (const [id, position] of second.positions) {
        if (second.epoch === first.epoch) expect(position).toEqual(first.positions.get(id) ?? position);
        const near = ({ x, y }) => Math.abs(x - position.x) < BOX.width && Math.abs(y - position.y) < BOX.height;
        expect([...second.positions.values()].filter(near)).toHaveLength(1);
      }
      for (const link of changed) expect(pathOf(second, link)).not.toContain("NaN");
    }),
    RUNS,
  );
});

const linksOf = (text) => text.split(" ").map(([from, to]) => ({ from, to }));
const after = (before, now) => {
  const first = arrange(idsOf(linksOf(before)), linksOf(before), 900);
  return [first, arrange(idsOf(linksOf(now)), linksOf(now), 900, first)];
};

test.each([
  ["a new dependent", "ba cb", "ba cb db"],
  ["a new need", "ba cb", "ba cb cd"],
  ["a box that goes", "ba cb dc", "ba cb"],
])("%s moves no other box", (_name, before, now) => {
  const [first, second] = after(before, now);
  for (const id of "abc") expect(second.positions.get(id)).toEqual(first.positions.get(id));
});

test.each(["ab bc cd", "bc cd da", "cd da ab", "da ab bc", "ab bc cd ad"])(
  "once a cycle is mended to %s, each arrow points down and passes behind no box",
  (now) => {
    const [, layout] = after("ab bc cd da", now);
    for (const link of linksOf(now)) {
      expect(layout.positions.get(link.to).y).toBeLessThan(layout.positions.get(link.from).y);
      expect(passesBehind(layout, link)).toBe(false);
    }
  },
);

test("sixty dependents of one box are wrapped to the room that there is", () => {
  const links = Array.from({ length: 60 }, (_, at) => ({ from: `n${at}`, to: "mesh" }));
  const { positions, width } = arrange(idsOf(links), links, 900);
  expect(width).toBeLessThanOrEqual(900);
  expect(new Set([...positions.values()].map(({ x, y }) => `${x} ${y}`)).size).toBe(61);
});
