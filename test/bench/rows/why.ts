// `why` and `timeline` against kubectl's list of the same objects.
import { type Bench, each, median, ms, type Result, times } from "../fixture.ts";
import { runningApp } from "../running-app.ts";

const SIZES = [20, 1000, 2000];
const ROUNDS = 3;
const TARGET = { size: 1000, ratio: 1.4 };
const TYPES = "deployments,replicasets,pods,services,endpointslices,needsstatuses";

/** A tree of workloads that each need their parent's Service. A fifth are held, in chains of four behind a ConfigMap. */
async function populate(bench: Bench, size: number): Promise<string> {
  const ns = await bench.namespace(`why-${size}`);
  const running = size * 0.8;
  await each(running, (at) => runningApp(bench, ns, `app-${at}`));
  await each(running - 1, (at) =>
    bench.patch(
      { apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace: ns, name: `app-${at + 1}` } },
      { metadata: { annotations: { "kubeneeds.io/needs": `service/app-${at >> 1}` } } },
    ),
  );
  await each(size - running, async (at) => {
    const blocker = at % 4 === 0 ? `configmap/late-${at}` : `service/held-${at - 1}`;
    await runningApp(bench, ns, `held-${at}`, `service/app-${at}, ${blocker}`, true);
  });
  await bench.quiet();
  return ns;
}

export async function why(bench: Bench): Promise<Result[]> {
  const results: Result[] = [];
  for (const size of SIZES) {
    const ns = await populate(bench, size);
    const commands = [
      [bench.kubectl, `get ${TYPES} -n ${ns} -o json`, 0],
      [bench.kubeneeds, `why -n ${ns}`, 1],
      [bench.kubeneeds, `why pod/held-3 -n ${ns}`, 1],
      [bench.kubectl, `get ${TYPES} -A -o json`, 0],
      [bench.kubeneeds, "why -A", 1],
      [bench.kubeneeds, `why service/app-0 -n ${ns} --dependents`, 0],
      [bench.kubeneeds, `timeline -n ${ns}`, 0],
    ] as const;
    const taken = commands.map((): number[] => []);
    // Rounds alternate, so that other load on the machine hits all the commands alike.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, [run, args, expected]] of commands.entries()) {
        const began = performance.now();
        const { code, stderr } = await run(args);
        if (code !== expected) throw new Error(`${args} exited ${code}: ${stderr}`);
        taken[index].push(performance.now() - began);
      }
    }
    const [list, all, one, listEverywhere, everywhere, dependents, timeline] = taken.map(median);
    const ratios = [all / list, one / list, everywhere / listEverywhere, dependents / listEverywhere];
    const [ofAll, ofOne, ofEverywhere, ofDependents] = ratios.map(times);
    results.push({
      measure: `why on ${size} workloads, against kubectl's list`,
      seen: `${ms(all)} against ${ms(list)}: ${ofAll}; with a name ${ofOne}, -A ${ofEverywhere}, --dependents ${ofDependents}`,
      ...(size === TARGET.size && { target: `at most ${TARGET.ratio}x`, met: Math.max(...ratios) <= TARGET.ratio }),
    });
    results.push({
      measure: `timeline on ${size} workloads, against the same list`,
      seen: `${ms(timeline)} against ${ms(list)}: ${times(timeline / list)}`,
      ...(size === TARGET.size && { target: `at most ${TARGET.ratio}x`, met: timeline / list <= TARGET.ratio }),
    });
  }
  return results;
}
