import { ROOT } from "../../sandbox/names.ts";
import { run } from "../../sandbox/processes.ts";

// The simulation replaces its process's timers, so it has one of its own. `npm run model:simulate` runs 2,000.
test("the gate keeps the rules through the regression sequences, and through 100 random ones", async () => {
  const args = ["--import", "tsx", "test/model/simulation/main.ts", "--count=100"];
  expect(await run(process.execPath, args, { cwd: ROOT })).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^\d{3} sequences ran, and 0 failed/),
    stderr: "",
  });
}, 240_000);
