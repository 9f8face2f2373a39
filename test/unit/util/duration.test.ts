import { readDuration } from "../../../src/cli/duration.ts";
import { readSettings } from "../../../src/core/declarations/requirement.ts";

function annotated(text) {
  const written = (name) => ({ name, path: [name], text: name === "timeout" ? text : undefined });
  return readSettings(written, "pod", []).timeoutMs;
}

test.each([
  ["90s", 90_000],
  ["1h30m", 5_400_000],
  ["1h 30m", 5_400_000],
  ["1.5h", 5_400_000],
  ["250ms", 250],
  [" 10 Minutes ", 600_000],
  ["10M", 600_000],
  ["2 days", 172_800_000],
  ["2160h0m0s", 7_776_000_000],
])("a flag and an annotation both read %j as %d ms", (text, ms) => {
  expect([readDuration(text).ms, annotated(text)]).toEqual([ms, ms]);
});

test.each(["10", "10m 5x", "soon", "1,5h", "1 month", "1s".repeat(30)])("both refuse %j", (text) => {
  expect(() => readDuration(text)).toThrow("Write a number and a unit");
  expect(annotated(text)).toBeUndefined();
});

test.each([
  ["0", 0],
  ["-1s", Infinity],
])("%s means something to a flag, and is no limit for a hold", (text, ms) => {
  expect([readDuration(text).ms, annotated(text)]).toEqual([ms, undefined]);
});
