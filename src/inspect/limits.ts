/** For all the input of one command. Within these, `lint` runs in 1.5 GB. */
export const INPUT_LIMITS = { bytes: 128 * 2 ** 20, values: 8_000_000, objects: 150_000 };

type Measure = keyof typeof INPUT_LIMITS;

export class TooLarge extends Error {}

/** Counts what has been read. An alias counts as all that it stands for, since whoever uses the value walks it all. */
export class InputBudget {
  readonly used: Record<Measure, number> = { bytes: 0, values: 0, objects: 0 };

  constructor(private readonly limits = INPUT_LIMITS) {}

  /** Throws unless `amount` more would fit. */
  check(measure: Measure, amount: number): void {
    const limit = this.limits[measure];
    if (this.used[measure] + amount <= limit) return;
    const text = {
      bytes: `${limit / 2 ** 20} MiB, with aliases expanded`,
      values: `${limit.toLocaleString("en")} lines, or keys and values with aliases expanded`,
      objects: `${limit.toLocaleString("en")} objects`,
    };
    throw new TooLarge(`the input is larger than the limit of ${text[measure]}; split it over several runs`);
  }

  spend(measure: Measure, amount: number): void {
    this.check(measure, amount);
    this.used[measure] += amount;
  }
}
