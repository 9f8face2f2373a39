import type { Gate } from "../../sandbox/kubelet/local-pod.ts";

/** One scrape of every ready replica. */
export async function scrape(gates: Gate[]) {
  const ready = gates.filter((gate) => gate.ready);
  if (ready.length === 0) throw new Error("no replica of the gate is ready");
  const texts = await Promise.all(ready.map(async (gate) => (await fetch(`http://${gate.opsAddress}/metrics`)).text()));

  /** For each replica, the sum of the series that have these labels. */
  function each(name: string, labels: Record<string, string> = {}): number[] {
    const family = name.replace(/_(bucket|count|sum)$/, "");
    if (!texts.some((text) => text.includes(`# TYPE ${name} `) || text.includes(`# TYPE ${family} `))) {
      throw new Error(`the gate has no metric ${name}`);
    }
    const wanted = Object.entries(labels).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    return texts.map((text) =>
      [...text.matchAll(new RegExp(`^${name}(?:\\{(.*)\\})? (\\S+)$`, "gm"))]
        .filter(([, pairs = ""]) => wanted.every((pair) => `,${pairs},`.includes(`,${pair},`)))
        .reduce((total, [, , value]) => total + Number(value), 0),
    );
  }

  return {
    texts,
    each,
    sum: (...args: Parameters<typeof each>) => each(...args).reduce((a, b) => a + b),
    max: (...args: Parameters<typeof each>) => Math.max(...each(...args)),
  };
}
