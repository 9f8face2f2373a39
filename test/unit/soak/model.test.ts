import { describeMemory } from "../../soak/memory.ts";
import { judgeAnswer, mayRun, Timeline } from "../../soak/model.ts";
import { dealer, seeded } from "../../soak/random.ts";

// Surely met from 110 to 200, and surely unmet before 100 and after 250.
const need = new Timeline();
need.creating(100);
need.note("made", 110);
need.note("doomed", 200);
need.note("gone", 250);

const DENIED = 'admission webhook "a" denied the request';

test.each([
  ["Deployment", "reject", 50, 201, {}, "wrong"],
  ["Deployment", "delay", 300, 201, {}, "wrong"],
  ["Pod", "reject-pods", 50, 201, {}, "wrong"],
  ["Pod", "hold", 50, 201, {}, "wrong"],
  ["Pod", "hold", 50, 201, { held: true }, "right"],
  ["Deployment", "hold", 50, 201, {}, "right"],
  ["Pod", "warn", 50, 201, {}, "right"],
  ["Pod", "reject", 100, 201, {}, "right"],
  ["Pod", "reject", 240, 201, {}, "right"],
  ["Pod", "reject", 100, 403, { message: DENIED }, "right"],
  ["Pod", "delay", 50, 429, { message: DENIED }, "right"],
  ["Pod", "reject", 150, 403, { message: DENIED }, "failed"],
  ["Pod", "hold", 50, 403, { message: DENIED }, "failed"],
  ["Pod", "warn", 50, 403, { message: DENIED }, "failed"],
  ["Pod", "delay", 50, 429, { message: "too many requests" }, "failed"],
  ["Pod", "reject", 50, 500, {}, "failed"],
  ["Pod", "reject", 50, 0, {}, "failed"],
])("a %s under %s, sent at %d and answered %d %j, is %s", (kind, mode, sent, code, more, verdict) => {
  const exchange = { sent, answered: sent + 5, code, message: "", held: false, ...more };
  expect(judgeAnswer({ kind, mode, need: "a" }, need, exchange)).toBe(verdict);
});

test.each([
  ["hold", 0, 99, false],
  ["hold", 0, 300, true],
  ["hold", 251, 300, false],
  ["warn", 0, 99, true],
])("under %s, a pod freed between %d and %d may run: %s", (mode, from, to, expected) => {
  expect(mayRun({ kind: "Pod", mode, need: "a" }, need, from, to)).toBe(expected);
});

test("a seed fixes the order, and every item comes once before any comes again", () => {
  const items = [..."abcdefgh"];
  const deal = (seed: string) => Array.from({ length: 16 }, dealer(items, seeded(seed)));
  expect(deal("1")).toEqual(deal("1"));
  expect(deal("1")).not.toEqual(deal("2"));
  expect(deal("1").slice(8).sort()).toEqual(items);
});

test("memory growth is a leak's, not garbage's", () => {
  const MIB = 2 ** 20;
  const samples = Array.from({ length: 40 }, (_, at) => ({
    heap: (50 + (at % 5) * 9) * MIB,
    resident: (100 + at) * MIB,
  }));
  expect(describeMemory(samples)).toEqual([
    expect.stringContaining("growth after the first 0.0 MiB; peak 86.0 MiB"),
    expect.stringContaining("growth after the first 20.0 MiB"),
  ]);
});
