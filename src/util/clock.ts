/** Time, as an argument, so that a test can move it. What the gate decides or expires goes by it; network timeouts do not. */
export interface Clock {
  /** Epoch ms. */
  now(): number;
  /** Returns how to cancel. */
  after(ms: number, run: () => void): () => void;
}

/** A delay that `setTimeout` takes. Node fires a longer timer at once, and Node 24 warns of a negative one on stderr. */
export function timerMs(ms: number): number {
  return Math.min(Math.max(ms, 0), 2 ** 31 - 1);
}

export const SYSTEM_CLOCK: Clock = {
  now: () => Date.now(),
  after(ms, run) {
    const timer = setTimeout(run, timerMs(ms)).unref();
    return () => clearTimeout(timer);
  },
};
