import { Coalescer } from "../../../src/kube/coalescer.ts";
import { timerMs } from "../../../src/util/clock.ts";
import { backoff, before, pause } from "../../../src/util/timing.ts";
import { waitFor } from "../../sandbox/eventually.ts";

test.each([
  [1, 200],
  [2, 400],
  [5, 3200],
  [6, 5000],
  [5000, 5000],
])("the wait after %d failures is spread over the last quarter of %d ms", (failures, most) => {
  const waits = Array.from({ length: 200 }, () => backoff(failures, 5000));
  expect(waits.filter((ms) => !(ms >= 0.75 * most && ms <= most))).toEqual([]);
  expect(new Set(waits).size).toBeGreaterThan(100);
});

test("before gives the result, the error, or nothing at the deadline", async () => {
  await expect(before(Infinity, Promise.resolve(1))).resolves.toBe(1);
  await expect(before(Infinity, Promise.reject(new Error("no")))).rejects.toThrow("no");
  await expect(before(0, new Promise(() => {}))).resolves.toBeUndefined();
});

test("a timer's delay stays within what Node takes without a warning", () => {
  expect([-5, 0, 40, Infinity].map(timerMs)).toEqual([0, 0, 40, 2 ** 31 - 1]);
});

test("an aborted pause ends without an error", () =>
  expect(pause(3_600_000, AbortSignal.abort())).resolves.toBeUndefined());

test("callers share a read, but never one that began before they asked, even if it fails", async () => {
  const reads: { resolve(value: string): void; reject(error: Error): void }[] = [];
  const coalescer = new Coalescer(() => new Promise<string>((resolve, reject) => reads.push({ resolve, reject })));
  const early = Promise.allSettled([coalescer.run(), coalescer.run()]);
  const first = await waitFor(() => reads[0]);
  const late = Promise.all([coalescer.run(), coalescer.run()]);
  first.reject(new Error("first"));
  (await waitFor(() => reads[1])).resolve("second");
  expect((await early).map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  expect(await late).toEqual(["second", "second"]);
});
