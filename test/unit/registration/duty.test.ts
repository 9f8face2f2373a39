import { jest } from "@jest/globals";
import { Duty } from "../../../src/registration/duty.ts";

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

function started(work = async () => {}, held = true) {
  const lease = { held, acquired: () => {}, onAcquire: (listener) => void (lease.acquired = listener) };
  const log = { debug: jest.fn(), info: jest.fn(), warn: jest.fn(), error: jest.fn() };
  const runs = jest.fn(work);
  const duty = new Duty("things", lease, log, runs);
  duty.start();
  return { duty, lease, log, runs };
}

test("requests are gathered, and it also runs unasked until it is stopped", async () => {
  const { duty, runs } = started();
  duty.request();
  await jest.advanceTimersByTimeAsync(9000);
  expect(runs).toHaveBeenCalledTimes(1);
  await jest.advanceTimersByTimeAsync(2000);
  expect(runs).toHaveBeenCalledTimes(2);
  duty.stop();
  duty.request();
  await jest.advanceTimersByTimeAsync(60_000);
  expect(runs).toHaveBeenCalledTimes(2);
});

test("only the Lease holder works, from the moment that it acquires the Lease", async () => {
  const { lease, runs } = started(undefined, false);
  await jest.advanceTimersByTimeAsync(15_000);
  expect(runs).not.toHaveBeenCalled();
  lease.held = true;
  lease.acquired();
  await jest.advanceTimersByTimeAsync(20);
  expect(runs).toHaveBeenCalledTimes(1);
});

test("a request during a run is neither lost nor run beside it", async () => {
  const { duty, runs } = started(() => new Promise((resolve) => setTimeout(resolve, 1000)));
  await jest.advanceTimersByTimeAsync(100);
  duty.request();
  await jest.advanceTimersByTimeAsync(800);
  expect(runs).toHaveBeenCalledTimes(1);
  await jest.advanceTimersByTimeAsync(200);
  expect(runs).toHaveBeenCalledTimes(2);
});

test("a failure is logged and tried again soon", async () => {
  const { log, runs } = started();
  runs.mockRejectedValueOnce(new Error("no"));
  await jest.advanceTimersByTimeAsync(5000);
  expect(runs).toHaveBeenCalledTimes(2);
  expect(log.warn.mock.calls).toEqual([["cannot write things", { error: "no" }]]);
});
