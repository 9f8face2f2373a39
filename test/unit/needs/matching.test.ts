import { select } from "../../../src/needs/jsonpath.ts";
import { formatSelector, fromLabelSelector, matches, parseSelector } from "../../../src/needs/selector.ts";
import { nearest, printable } from "../../../src/util/text.ts";

test.each([
  ["", true],
  ["app=web", true],
  ["app == web, tier", true],
  ["app!=web", false],
  ["absent!=x", true],
  ["app in (api, web)", true],
  ["app notin (api,web)", false],
  ["absent notin (x)", true],
  ["tier=", true],
  ["absent=", false],
  ["!tier", false],
  ["constructor", false],
])("the selector %j gives %s", (text, expected) => {
  expect(matches(parseSelector(text), { app: "web", tier: "" })).toBe(expected);
});

test.each(["a=b,", "a in b", "a in (b", "a=b=c", "a>1", "a=b&watch=1", "-a", `a=${"x".repeat(64)}`])(
  "the selector %s is refused",
  (text) => {
    expect(() => parseSelector(text)).toThrow(SyntaxError);
  },
);

test("a LabelSelector is spelt as the API takes it", () => {
  const matchExpressions = [
    { key: "b", operator: "NotIn", values: ["1", "2"] },
    { key: "c", operator: "DoesNotExist" },
  ];
  expect(formatSelector(fromLabelSelector({ matchLabels: { a: "1" }, matchExpressions }))).toBe("a=1,b notin (1,2),!c");
  const unknown = fromLabelSelector({ matchExpressions: [{ key: "a", operator: "Gt", values: ["1"] }] });
  expect([formatSelector(unknown), matches(unknown, { a: "1" })]).toEqual(["a,!a", false]);
});

const object = {
  labels: { "app.kubernetes.io/name": "web" },
  ports: [
    { name: "http", port: 80, open: true },
    { name: "https", port: 443 },
  ],
};

test.each([
  ["{.labels.app\\.kubernetes\\.io/name}", ["web"]],
  ["{.labels['app.kubernetes.io/name']}", ["web"]],
  ["$.labels.*", ["web"]],
  ["ports[0].port", [80]],
  ["{.ports[-1].port}", [443]],
  ["{.ports[2].port}", []],
  ["{.ports[].port}", [80]],
  ["{@.ports[1].port}", [443]],
  ["{..port}", [80, 443]],
  [`{..ports[?(@.name=="http")].port}`, [80]],
  ["{.labels..port}", []],
  ["{.ports[1:].name}", ["https"]],
  ["{.ports[*].port}", [80, 443]],
  [`{.ports[?(@.name=="http")].port}`, [80]],
  ["{.ports[?(@.name != 'http')].port}", [443]],
  ["{.ports[?(@.port>80)].name}", ["https"]],
  ["{.ports[?(@.port<=80)].name}", ["http"]],
  ["{.ports[?(@.open==true)].name}", ["http"]],
  ["{.ports[?(@.open)].name}", ["http"]],
  [`{.ports[?(@.port=="80")].name}`, []],
  ["{.ports.length}", []],
  ["{.constructor.name}", []],
  ["{.__proto__}", []],
])("the JSONPath %s selects %j", (path, expected) => {
  expect(select(path, object)).toEqual(expected);
});

test.each([
  "{}",
  "{..a..b}",
  "{.a[?(@..b)]}",
  "{.a...b}",
  "{.a..}",
  "{.a[(@.length-1)]}",
  "{.a[?(process.exit())]}",
  "{.a[0,1]}",
  "{.a[?(@.b[?(@.c)])]}",
  ".a".repeat(33),
])("the JSONPath %s is refused", (path) => expect(() => select(path, {})).toThrow(SyntaxError));

test("a JSONPath reads each value a bounded number of times", () => {
  let reads = 0;
  const counted = (value) => new Proxy(value, { get: (target, key) => (reads++, target[key]) });
  const rows = Array.from({ length: 200 }, () =>
    counted({ cells: Array.from({ length: 20 }, () => counted({ n: 1 })) }),
  );
  expect(select("{.rows[?(@.cells[*].n==1)].cells[?(@.n)].n}", { rows })).toHaveLength(4000);
  expect(reads).toBeLessThan(4 * 4200);
});

test("printable gives one short, harmless line", () => {
  expect(printable("a\r\n\u001b[31mb\u202ec\u009b")).toBe("a [31mb c");
  expect(printable("abc😀def", 5)).toBe("abc…");
});

test.each([
  ["Servcie", "service"],
  ["jbo", "job"],
  ["issuer", undefined],
])("the nearest word to %s is %s", (word, expected) => {
  expect(nearest(word, ["services", "service", "job"])).toBe(expected);
});
