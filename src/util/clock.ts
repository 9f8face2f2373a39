/** Time, as an argument, so that a test can move it. */
export interface Clock {
  /** Epoch ms. */
  now(): number;
  /** Returns how to cancel. */
  after(ms: number, run: () => void): () => void;
}

/** Node fires a longer timer at once. */
const LONGEST_MS = 2 ** 31 - 1;

export const SYSTEM_CLOCK: Clock = {
  now: Date.now,
  after(ms, run) {
    const timer = setTimeout(run, Math.min(ms, LONGEST_MS)).unref();
    return () => clearTimeout(timer);
  },
};
