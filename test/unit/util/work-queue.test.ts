import { jest } from "@jest/globals";
import { SILENT } from "../../../src/util/log.ts";
import { WorkQueue } from "../../../src/util/work-queue.ts";
import { manualClock } from "../controllers/support.ts";

function queueOf(reconcile, options = {}) {
  const [clock, seen, warnings] = [manualClock(), [], []];
  const log = { ...SILENT, warn: (message, fields) => warnings.push(`${message}: ${fields.error}`) };
  const queue = new WorkQueue({
    what: "work",
    clock,
    log,
    reconcile: (key) => (seen.push(key), reconcile(key)),
    ...options,
  });
  return { queue, clock, seen, warnings };
}

afterEach(() => jest.restoreAllMocks());

test("a key that waits already is not queued twice", async () => {
  const { queue, clock, seen } = queueOf(() => {});
  for (const key of "abab") queue.add(key);
  await clock.advance(0);
  expect(seen).toEqual(["a", "b"]);
});

test("a key has one worker, and runs once more if it was added meanwhile", async () => {
  const finish = [];
  const { queue, clock, seen } = queueOf(() => new Promise((resolve) => finish.push(resolve)));
  queue.add("a");
  await clock.advance(0);
  for (const key of "aab") queue.add(key);
  await clock.advance(0);
  expect(seen).toEqual(["a", "b"]);
  finish[0]();
  await clock.advance(0);
  expect(seen).toEqual(["a", "b", "a"]);
});

test("of several delays the earliest counts, and a forgotten or stopped one never fires", async () => {
  const { queue, clock, seen } = queueOf(() => {});
  for (const ms of [300, 100, 200]) queue.addAfter("a", ms);
  queue.addAfter("b", 100);
  queue.forget("b");
  await clock.advance(100);
  queue.addAfter("c", 100);
  queue.stop();
  await clock.advance(1000);
  expect(seen).toEqual(["a"]);
});

const fail = () => {
  throw new Error("broken");
};

test.each([
  ["throws", fail],
  ["rejects", async () => fail()],
])("a reconcile that %s is logged and retried with a growing delay, and others go on", async (_name, broken) => {
  const { queue, clock, seen, warnings } = queueOf((key) => (key === "a" ? broken() : undefined));
  for (const key of "ab") queue.add(key);
  for (const ms of [0, 100, 140, 60]) await clock.advance(ms);
  expect(seen).toEqual(["a", "b", "a", "a"]);
  expect(warnings).toEqual(Array(3).fill("cannot work: broken"));
});

test("an expected error is retried quietly, and a key is dropped after maxFailures", async () => {
  const { queue, clock, seen, warnings } = queueOf(fail, { expected: () => true, maxFailures: 2 });
  queue.add("a");
  for (const ms of [0, 5000, 5000]) await clock.advance(ms);
  expect([seen, warnings]).toEqual([["a", "a"], []]);
});

test("other work runs before a long queue is empty", async () => {
  let now = 0;
  jest.spyOn(performance, "now").mockImplementation(() => now);
  let doneBeforeOther;
  const { queue, clock, seen } = queueOf((key) => {
    if (key === "a") setImmediate(() => (doneBeforeOther = [...seen]));
    now += 50;
  });
  for (const key of "abc") queue.add(key);
  await clock.advance(0);
  expect(seen).toEqual(["a", "b", "c"]);
  expect(doneBeforeOther).not.toContain("c");
});
