// `kubeneeds check -f` against kubectl's list of the objects that it has to judge.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import { service } from "../../cluster/support/builders.ts";
import { app, AVAILABLE, type Bench, each, median, ms, type Result, times } from "../fixture.ts";

const SIZES = [20, 1000, 2000];
const ROUNDS = 5;
const TARGET = { size: 1000, ratio: 1.4 };

/** Each workload needs the Service of the next one, and the Deployment after that. */
async function populate({ namespace, create, patchStatus }: Bench, size: number): Promise<[string, string]> {
  const ns = await namespace(`check-${size}`);
  const name = (index: number) => `w${index % size}`;
  await each(size, async (index) => {
    await patchStatus(await create(app(ns, name(index))), AVAILABLE);
    await create(service(ns, name(index)));
    await create({
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { namespace: ns, name: name(index), labels: { "kubernetes.io/service-name": name(index) } },
      addressType: "IPv4",
      ports: [{ port: 8080 }],
      endpoints: [{ addresses: ["198.18.0.1"] }],
    });
  });
  const needs = (index: number) => `service/${name(index + 1)}, deployment/${name(index + 2)}`;
  const documents = Array.from({ length: size }, (_, index) => app(ns, name(index), { needs: needs(index) }));
  return [ns, documents.map((document) => stringify(document, { aliasDuplicateObjects: false })).join("---\n")];
}

export async function checkFiles(bench: Bench): Promise<Result[]> {
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-check-"));
  const [file, comparing] = [join(folder, "all.yaml"), join(folder, "comparing.yaml")];
  const results: Result[] = [];
  try {
    for (const size of SIZES) {
      const [ns, text] = await populate(bench, size);
      writeFileSync(file, text);
      writeFileSync(comparing, text.replaceAll(/deployment\/w\d+/g, "$& --for jsonpath={.status.replicas}>=1"));
      const commands = [
        () => bench.kubectl(`get deployments,services,endpointslices -n ${ns} -o json`),
        () => bench.kubeneeds(`check -f ${file} -o json`),
        () => bench.kubeneeds(`check -f ${file} -o json --skip-provided`),
        () => bench.kubeneeds(`check -f ${comparing} -o json`),
      ];
      const taken = commands.map((): number[] => []);
      // Rounds alternate, so that other load on the machine hits all the commands alike.
      for (let round = 0; round < ROUNDS; round++) {
        for (const [index, command] of commands.entries()) {
          const began = performance.now();
          const { code, stderr } = await command();
          if (code !== 0) throw new Error(`command ${index} exited ${code}: ${stderr}`);
          taken[index].push(performance.now() - began);
        }
      }
      const [list, check, skipping, compared] = taken.map(median);
      results.push({
        measure: `check -f on ${size} workloads, against kubectl's list`,
        seen: `${ms(check)} against ${ms(list)}: ${times(check / list)}; with --skip-provided, ${times(skipping / list)}; with comparisons, ${times(compared / list)}`,
        ...(size === TARGET.size && { target: `at most ${TARGET.ratio}x`, met: check / list <= TARGET.ratio }),
      });
    }
    return results;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
