import { decideRelease } from "../../../src/core/held/release-decision.ts";

const source = (unmet, settings = {}) => ({ requirement: { errors: [], onTimeout: "hold", ...settings }, unmet });
const waiting = [{ state: "waiting" }];
const givesUp = { timeoutMs: 100, onTimeout: "release" };

test.each([
  ["nothing unmet", [source([])], 0, { release: "met", overdue: false }],
  ["no timeout", [source(waiting)], 1e9, { release: undefined, overdue: false, nextAt: Infinity }],
  ["before the timeout", [source(waiting, givesUp)], 99, { release: undefined, overdue: false, nextAt: 1100 }],
  ["at the timeout", [source(waiting, givesUp)], 100, { release: "timeout", overdue: true }],
  ["a timeout that only warns", [source(waiting, { timeoutMs: 100 })], 100, { release: undefined, overdue: true }],
  ["a failed need", [source([{ state: "failed" }], givesUp)], 100, { release: undefined }],
  [
    "a need that may have failed unseen",
    [source([{ state: "unknown", obstacle: "cold" }], givesUp)],
    100,
    { release: undefined },
  ],
  ["a forbidden need", [source([{ state: "unknown", obstacle: "forbidden" }], givesUp)], 100, { release: "timeout" }],
  ["a malformed declaration", [source([], { ...givesUp, errors: ["wrong"] })], 100, { release: undefined }],
  ["another source that still holds", [source(waiting, givesUp), source(waiting)], 100, { release: undefined }],
  [
    "a later timeout",
    [source(waiting, givesUp), source(waiting, { ...givesUp, timeoutMs: 500 })],
    100,
    { release: undefined, nextAt: 1500 },
  ],
])("%s", (_, answers, age, expected) => {
  expect(decideRelease(answers, 1000, 1000 + age)).toMatchObject(expected);
});
