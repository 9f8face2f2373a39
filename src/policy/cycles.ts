import type { Step } from "./deadlock.ts";

export { describeCycle, type Step } from "./deadlock.ts";

/** The shortest way from `start` back to itself, if there is one. Nodes are compared by identity. */
export function findCycle<T>(start: T, stepsFrom: (node: T) => Iterable<Step<T>>): Step<T>[] | undefined {
  const reachedBy = new Map<T, { from: T; step: Step<T> }>();
  const queue = [start];
  for (const from of queue) {
    for (const step of stepsFrom(from)) {
      if (step.to === start) {
        const path = [step];
        for (let back = reachedBy.get(from); back; back = reachedBy.get(back.from)) path.push(back.step);
        return path.reverse();
      }
      if (reachedBy.has(step.to)) continue;
      reachedBy.set(step.to, { from, step });
      queue.push(step.to);
    }
  }
  return undefined;
}
