import { UsageError } from "../util/errors.ts";

/**
 * For all the input of one command. Within these, `lint` runs in 1.5 GB. `needs` and `matches` bound time and memory
 * where the input's size does not: one short line can select every object.
 */
export const INPUT_LIMITS = {
  bytes: 128 * 2 ** 20,
  values: 8_000_000,
  objects: 150_000,
  needs: 500_000,
  matches: 5_000_000,
};

export type Limits = typeof INPUT_LIMITS;

const UNITS: Record<keyof Limits, string> = {
  bytes: "MiB, with aliases expanded",
  values: "lines, or keys and values with aliases expanded",
  objects: "objects",
  needs: "needs",
  matches: "comparisons of a selector with an object",
};

export class TooLarge extends UsageError {}

/** Counts what has been read. An alias counts as all that it stands for, since whoever uses the value walks it all. */
export class InputBudget {
  readonly used: Limits = { bytes: 0, values: 0, objects: 0, needs: 0, matches: 0 };

  constructor(private readonly limits: Partial<Limits> = INPUT_LIMITS) {}

  /** Throws unless `amount` more would fit. The message starts with `file`, if that is given. */
  check(measure: keyof Limits, amount: number, file?: string): void {
    const limit = this.limits[measure] ?? INPUT_LIMITS[measure];
    if (this.used[measure] + amount <= limit) return;
    const size = `${(measure === "bytes" ? limit / 2 ** 20 : limit).toLocaleString("en")} ${UNITS[measure]}`;
    const where = file ? `${file}: ` : "";
    throw new TooLarge(`${where}the input is larger than the limit of ${size}; split it over several runs`);
  }

  spend(measure: keyof Limits, amount: number, file?: string): void {
    this.check(measure, amount, file);
    this.used[measure] += amount;
  }
}
