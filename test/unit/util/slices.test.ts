import { jest } from "@jest/globals";
import { eachInSlices } from "../../../src/util/timing.ts";
import { waitFor } from "../../sandbox/eventually.ts";

afterEach(() => jest.restoreAllMocks());

/** Each item takes as many ms as it says. Other work is waiting from the first one on. */
function worker() {
  let now = Date.now();
  jest.spyOn(Date, "now").mockImplementation(() => now);
  const order: (number | string)[] = [];
  const handle = (ms: number) => {
    if (order.length === 0) setImmediate(() => order.push("other"));
    order.push(ms);
    now += ms;
  };
  return { order, handle };
}

const CASES = [
  { items: [1, 2], expected: [1, 2, "other"] },
  { items: [1, 50, 2], expected: [1, 50, "other", 2] },
];

test.each(CASES)("a loop over $items runs as $expected", async ({ items, expected }) => {
  const { order, handle } = worker();
  await eachInSlices(items, handle);
  await waitFor(() => order.includes("other"));
  expect(order).toEqual(expected);
});
