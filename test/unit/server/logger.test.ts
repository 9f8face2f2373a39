import { PassThrough } from "node:stream";
import fc from "fast-check";
import { createLog } from "../../../src/server/logger.ts";

function logged(level: string, write: (log: ReturnType<typeof createLog>) => void): string {
  const stream = new PassThrough({ encoding: "utf8" });
  write(createLog(level, stream));
  return stream.read() ?? "";
}

test("any text stays one line of JSON, with nothing for a terminal to act on", () => {
  const unit = fc.constantFrom(...'a"\\%s\n\r\0\u001b\u007f\u009b\u061c\u200f\u2028\u202e\u2066');
  fc.assert(
    fc.property(fc.string({ unit }), (text) => {
      const line = logged("info", (log) => log.info("refused", { why: text, level: text }));
      expect(line).toMatch(/^[ -~]+\n$/);
      expect(JSON.parse(line)).toMatchObject({ level: "info", message: "refused", why: text });
    }),
    { seed: 7 },
  );
});

test("what is below the level is left out", () => {
  expect(logged("warn", (log) => log.info("quiet"))).toBe("");
  expect(logged("warn", (log) => log.error("loud"))).toContain("loud");
});
