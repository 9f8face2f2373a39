// Runs a sequence through the gate's own admission, caches and controllers, with no cluster and in virtual time.
import type { Json } from "../../sandbox/api.ts";
import { seeded } from "../../soak/random.ts";
import { PROBED, type Sequence } from "../steps.ts";
import { type Failure, Trial } from "../trial.ts";
import { Simulation } from "./cluster.ts";
import { pass, until } from "./time.ts";

async function play(trial: Trial, simulation: Simulation): Promise<void> {
  // A sequence runs the same way whatever ran before it: the gate's jitter repeats, and so do the whole seconds.
  const random = seeded("jitter");
  Math.random = () => random(1000) / 1000;
  await pass(1000 - (Date.now() % 1000));
  await simulation.begin();
  while (trial.nextStep || trial.awaitsGate) {
    const outage = !trial.awaitsGate && trial.nextStep?.do === "outage" ? trial.nextStep.how : undefined;
    await simulation.setOutage(outage);
    trial.answered(await simulation.perform(trial.begin().action));
    let seen = await simulation.settle();
    if (outage && outage !== "stop-both") seen = await simulation.setOutage(undefined).then(() => simulation.settle());
    trial.end(trial.judge(seen));
  }
}

export async function simulate(
  { name, steps }: Sequence,
  inspect?: (objects: Json[], log: string[]) => void,
): Promise<Failure | undefined> {
  // Nothing is dialled here, so a ConfigMap stands in for the address.
  const trial = new Trial({ name, steps: JSON.parse(JSON.stringify(steps).replaceAll(`"${PROBED}"`, '"flags"')) });
  const simulation = new Simulation();
  await until(play(trial, simulation)).catch((error: Error) =>
    trial.end([{ rule: "never settled", text: `${error.stack}` }]),
  );
  inspect?.(simulation.store.objects, simulation.complaints);
  await until(simulation.setOutage("stop-both"));
  return trial.failure;
}
