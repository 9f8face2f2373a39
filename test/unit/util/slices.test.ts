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

test("loops that run side by side take one turn each", async () => {
  const { order, handle } = worker();
  let ticking = true;
  const tick = () => ticking && order.push("other") && setImmediate(tick);
  const loops = Promise.all([10, 20, 30].map((ms) => eachInSlices([ms, ms, ms], handle)));
  setImmediate(tick);
  await loops;
  ticking = false;
  // Each loop's first slice runs in its caller's turn.
  const later = order.slice(3).join(" ");
  expect(later.match(/\d+/g)).toEqual(["10", "20", "30", "10", "20", "30"]);
  expect(later).not.toMatch(/\d \d/);
});
