import { setImmediate as turn } from "node:timers/promises";
import { jest } from "@jest/globals";
import { eachInSlices } from "../../../src/util/timing.ts";

afterEach(() => jest.restoreAllMocks());

test.each([[["a"]], [["a", "b", "c"]]])(
  "long loops %j handle every item, and other work never waits long",
  async (loops) => {
    // Each item takes 10 ms on this clock, so a loop that never gave way would make other work wait for 1,000 ms.
    let now = Date.now();
    jest.spyOn(Date, "now").mockImplementation(() => now);
    const items = Array.from({ length: 100 }, (_, index) => index);
    const handled = loops.map(() => [] as number[]);
    let running = true;
    const work = handled.map((seen) => eachInSlices(items, (item) => ((now += 10), seen.push(item))));
    const done = Promise.all(work).finally(() => (running = false));

    const waits: number[] = [];
    while (running) {
      const since = now;
      await turn();
      waits.push(now - since);
    }
    await done;
    expect(handled).toEqual(loops.map(() => items));
    // Other work waits for one loop's item, however many loops run.
    expect(Math.max(...waits)).toBe(10);
  },
);
