export interface Sample {
  heap: number;
  resident: number;
}

const mebibytes = (bytes: number) => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

export async function sample(opsAddress: string): Promise<Sample> {
  const text = await (await fetch(`http://${opsAddress}/metrics`)).text();
  const read = (name: string) => Number(new RegExp(`^${name} (\\S+)$`, "m").exec(text)?.[1]);
  return { heap: read("nodejs_heap_size_used_bytes"), resident: read("process_resident_memory_bytes") };
}

/** The lowest value in each quarter of the samples. Garbage comes and goes; a leak raises the floor. */
export function floors(values: readonly number[]): number[] {
  const edge = (quarter: number) => Math.round((values.length * quarter) / 4);
  return [0, 1, 2, 3].map((quarter) => Math.min(...values.slice(edge(quarter), edge(quarter + 1))));
}

export function describeMemory(samples: readonly Sample[]): string[] {
  if (samples.length < 8) return ["too few samples to tell memory growth; run for longer"];
  return (["heap", "resident"] as const).map((what) => {
    const values = samples.map((each) => each[what]);
    const lows = floors(values);
    // The first quarter includes warming up.
    const growth = `growth after the first ${mebibytes(lows[3]! - lows[1]!)}`;
    return `${what}: floor by quarter ${lows.map(mebibytes).join(", ")}; ${growth}; peak ${mebibytes(Math.max(...values))}`;
  });
}
