import { generate } from "../../model/generate.ts";
import { REGRESSIONS } from "../../model/regressions.ts";
import { shrink } from "../../model/shrink.ts";
import { simulate } from "../../model/simulation/driver.ts";
import type { Sequence } from "../../model/steps.ts";
import { describeFailure } from "../../model/trial.ts";

async function firstFailure(sequences: Sequence[]): Promise<string> {
  for (const sequence of sequences) {
    const failure = simulate(sequence);
    if (failure) return describeFailure(await shrink(failure, async (candidates) => candidates.map(simulate), 10));
  }
  return "";
}

test.each(REGRESSIONS)("the rules hold when $name", async (sequence) => {
  expect(await firstFailure([sequence])).toBe("");
});

test("the rules hold through 2,000 random sequences", async () => {
  const sequences = Array.from({ length: 2000 }, (_, seed) => generate(String(seed), { length: 12 }));
  expect(await firstFailure(sequences)).toBe("");
}, 120_000);
