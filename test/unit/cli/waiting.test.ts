import { PassThrough } from "node:stream";
import { exitCodeOf, progressOn } from "../../../src/cli/report.ts";
import { untilMet } from "../../../src/library/check.ts";

const rows = (...states) => states.map((state, index) => ({ need: `job/j${index}`, state, reason: "seen" }));

test.each([
  [["ready"], 0],
  [["ready", "unknown"], 3],
  [["missing", "unknown"], 1],
])("%j exits with %i", (states, code) => {
  expect(exitCodeOf(rows(...states))).toBe(code);
});

test("what the watches show counts only once a live look agrees", async () => {
  const looks = [rows("ready", "waiting"), rows("waiting", "ready"), rows("ready", "ready")];
  const shown = [];
  const watcher = { look: async () => looks.shift(), watch() {}, latest: () => rows("ready", "ready") };
  await untilMet(
    watcher,
    Infinity,
    (now) => shown.push(now.map(({ state }) => state).join()),
    new AbortController().signal,
  );
  expect(shown).toEqual(["ready,waiting", "waiting,ready", "ready,ready"]);
});

function outputOf(properties, ...frames) {
  const stream = Object.assign(new PassThrough(), properties);
  const progress = progressOn(stream);
  frames.forEach(progress.show);
  progress.end();
  return String(stream.read());
}

test("a pipe gets one plain line per change", () => {
  const hostile = [{ ...rows("ready")[0], detail: "a\n\u001b[2Jb" }];
  expect(outputOf({}, rows("missing", "ready"), rows("missing", "ready"), hostile)).toBe(
    "job/j0: missing (seen)\njob/j1: ready (seen)\njob/j0: ready (seen: a [2Jb)\n",
  );
});

test("a terminal gets a list that is drawn over, and that fits the screen", () => {
  const term = process.env.TERM;
  process.env.TERM = "xterm";
  const output = outputOf({ isTTY: true, rows: 4 }, rows("ready", "ready", "waiting"));
  process.env.TERM = term ?? "";
  const [live, last] = output.split("\u001b[2A");
  expect(live).toMatch(/job\/j2.*\n.*2 of 3 met/);
  expect(live).not.toContain("job/j0");
  expect(last).toContain("job/j0");
});
