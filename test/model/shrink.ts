import type { Sequence, Step } from "./steps.ts";
import type { Failure } from "./trial.ts";

/** Runs sequences side by side, and gives each one's failure, if any. */
export type Runner = (sequences: Sequence[]) => Promise<(Failure | undefined)[]>;

/**
 * Drops the steps that a failure does not depend on. On a cluster a run takes as long for one sequence as for twenty,
 * so each pass takes two: one that leaves out each step alone, and one that leaves out more and more of the spare ones.
 */
export async function shrink(failure: Failure, run: Runner, passes: number): Promise<Failure> {
  const { name, steps, violations } = failure;
  const without = async (omissions: Step[][]) => {
    const results = await run(
      omissions.map((omitted) => ({ name, steps: steps.filter((step) => !omitted.includes(step)) })),
    );
    return results.map((result) => (result?.violations[0]?.rule === violations[0]?.rule ? result : undefined));
  };
  if (passes === 0) return failure;
  const singly = await without(steps.map((step) => [step]));
  const spare = steps.filter((_, index) => singly[index]);
  if (spare.length === 0) return failure;
  const jointly = await without(
    spare.slice(1).flatMap((_, index) => [spare.slice(0, index + 2), spare.slice(-index - 2)]),
  );
  const failures = [...singly, ...jointly].filter((result) => result !== undefined);
  return shrink(failures.sort((a, b) => a.steps.length - b.steps.length)[0]!, run, passes - 1);
}
