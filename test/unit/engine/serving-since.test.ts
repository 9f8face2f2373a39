import { servingSince } from "../../../src/engine/evaluation/serving-since.ts";

const annotations = { "endpoints.kubernetes.io/last-change-trigger-time": new Date(5000).toISOString() };

// Each step is a generation, whether it has a ready endpoint, and the time at which it is seen.
test.each([
  ["a slice first seen ready dates from the end of the second of its last change", [[4, true, 9000]], 6000],
  ["a clock that is ahead does not put that in the future", [[4, true, 3000]], 3000],
  [
    "a slice seen to become ready dates from then",
    [
      [1, false, 7000],
      [2, true, 9000],
    ],
    9000,
  ],
  [
    "a second endpoint changes nothing",
    [
      [1, false, 1000],
      [2, true, 2000],
      [3, true, 9000],
    ],
    2000,
  ],
  [
    "a missed generation may have been an outage",
    [
      [1, false, 1000],
      [2, true, 2000],
      [4, true, 9000],
    ],
    6000,
  ],
  [
    "a late watch event changes nothing",
    [
      [1, false, 1000],
      [2, true, 2000],
      [1, false, 2100],
      [2, true, 2200],
    ],
    2000,
  ],
])("%s", (uid, steps, wanted) => {
  const seen = steps.map(([generation, serving, now]) =>
    servingSince({ metadata: { uid, generation, annotations } }, serving, now),
  );
  expect(seen.at(-1)).toBe(wanted);
});
