import { compilePredicate, toSelf } from "../../../src/readiness/cel.ts";
import { widget } from "./objects.ts";

const self = toSelf(
  widget({ version: "v1.2.3", n: 3, lags: [4, 1, 2], loads: [0.5, 1], zones: ["a", "b", "a"], db: { mode: "on" } }),
);

test.each([
  "self.status.version.replace('.', '-') == 'v1-2-3'",
  "self.status.version.replace('.', '$&', 1) == 'v1$&2.3'",
  "'ab'.replace('', '_') == '_a_b_' && 'ab'.replace('a', 'x', 0) == 'ab' && 'aa'.replace('a', 'x', -1) == 'xx'",
  "self.status.version.charAt(0) == 'v' && '😀b'.charAt(1) == 'b' && 'a'.charAt(1) == ''",
  "'%s has %d, %.1f%%'.format([self.status.version, self.status.n, 0.25 + 0.5]) == 'v1.2.3 has 3, 0.8%'",
  "'%x %X %o %b %s'.format([255, 255, 8, 5, true]) == 'ff FF 10 101 true'",
  "self.status.version.find('[0-9]+') == '1' && self.status.version.find('z') == ''",
  "self.status.version.findAll('[0-9]') == ['1', '2', '3'] && self.status.version.findAll('[0-9]', 1) == ['1']",
  "self.status.lags.min() == 1 && self.status.lags.max() == 4 && self.status.lags.sum() == 7 && [].sum() == 0",
  "self.status.loads.sum() == 1.5 && self.status.loads.isSorted() && !self.status.lags.isSorted()",
  "self.status.zones.indexOf('a') == 0 && self.status.zones.lastIndexOf('a') == 2 && self.status.lags.indexOf(9) == -1",
  "self.status.version.indexOf('.') == 2 && self.status.version.lastIndexOf('.') == 4",
  "sets.contains(self.status.zones, ['b']) && !sets.contains(self.status.zones, ['c'])",
  "sets.equivalent(self.status.zones, ['b', 'a']) && !sets.equivalent(self.status.zones, ['a'])",
  "sets.intersects(self.status.lags, [1.0, 9]) && !sets.intersects(self.status.lags, [])",
  "self.?status.?n.optMap(n, n > 2).orValue(false)",
  "self.?status.?absent.optMap(n, n.field).orValue('none') == 'none'",
  "self.?status.?db.optFlatMap(db, db.?mode).orValue('') == 'on'",
  "!self.?status.?db.optFlatMap(db, db.?absent).hasValue()",
  "self.status.lags.all(lag, self.?status.?n.optMap(n, self.?status.optMap(s, s.n + n + lag).value()).value() == 6 + lag)",
])("%s", (source) => {
  const holds = compilePredicate(source);
  expect([holds(self), holds(self), compilePredicate(`!(${source})`)(self)]).toEqual([true, true, false]);
});

test.each([
  ["self.status.version.charAt(99) == ''", "out of range"],
  ["'%s %s'.format(['a']) == ''", "no value for %s"],
  ["'%d'.format([self.status.version]) == ''", "%d cannot show"],
  ["self.status.zones.sum() == 0", "not all numbers"],
  ["self.status.lags.filter(x, x > 9).max() == 0", "an empty list"],
  ["self.status.n.optMap(n, n).hasValue()", "takes an optional value"],
  ["self.?status.optFlatMap(s, 1).hasValue()", "must give an optional value"],
])("%s is an error", (source, message) => {
  expect(() => compilePredicate(source)(self)).toThrow(message);
});

test.each([
  ["quantity(self.status.size).isGreaterThan(quantity('1Gi'))", "quantity"],
  ["url(self.status.url).getHost() == 'a'", "url"],
  ["self.status.items.all(x, x.name.nosuch())", "nosuch"],
  ["self.?status.?n.optMap(n, n.nosuch()).orValue(false)", "nosuch"],
  ["self.?status.?n.orValue(nosuch(1)) == 1", "nosuch"],
  ["true || self.status.version.replace('a') == ''", "replace"],
  ["self.?status.optMap(1, true).hasValue()", "a variable's name"],
  ["'a'.optMap(x, true).hasValue()", "takes an optional value"],
])("%s is refused before it runs", (source, word) => {
  expect(() => compilePredicate(source)).toThrow(new RegExp(`is not valid CEL: .*${word}`));
});
