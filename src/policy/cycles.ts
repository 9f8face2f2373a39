/** A workload waits, through the need `via`, for the workload `to`. */
export interface Step<T> {
  via: string;
  to: T;
}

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

/** `deployment/a -> service/b -> deployment/b -> service/a -> deployment/a`. A workload with no title stays private. */
export function describeCycle<T>(start: T, steps: readonly Step<T>[], title: (node: T) => string | undefined): string {
  const hidden = "(another namespace)";
  const words = [title(start) ?? hidden];
  for (const { via, to } of steps) {
    const inSight = words.at(-1) !== hidden;
    const name = title(to) ?? hidden;
    if (inSight && via !== name) words.push(via);
    if (inSight || name !== hidden) words.push(name);
  }
  return words.join(" -> ");
}
