import { jest } from "@jest/globals";
import { Backlog, eachInSlices } from "../../../src/kube/backlog.ts";
import { eventually } from "../../sandbox/eventually.ts";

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
  await eventually(() => order.includes("other"));
  expect(order).toEqual(expected);
});

test.each(CASES)("a backlog of $items, each added twice, runs as $expected", async ({ items, expected }) => {
  const { order, handle } = worker();
  const backlog = new Backlog(handle);
  for (const item of [...items, ...items]) backlog.add(item);
  await eventually(() => order.includes("other") && backlog.items.size === 0);
  expect(order).toEqual(expected);
});
