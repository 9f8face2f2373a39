import { JOBS } from "../../api/resource.ts";
import { rightTo } from "../../diagnosis/commands.ts";
import { edgesOf, type Node, reach } from "../../diagnosis/graph.ts";
import { misspeltName } from "../../diagnosis/misspelt-name.ts";
import type { Lister } from "../../kube/lister.ts";
import { memoized } from "../../util/maps.ts";
import type { Permissions } from "./permissions.ts";
import { standInForLostJob } from "./remedies.ts";

/** Adds what only a person can use to a graph, and takes out the commands that this person may not run. */
export async function advise(roots: readonly Node[], lister: Lister, permissions: Permissions): Promise<void> {
  const nodes = [...reach(roots, edgesOf).keys()];
  const lostJobs = new Map<Node, string>();
  for (const { workload, causes } of nodes) {
    for (const { to } of causes) {
      const command = standInForLostJob(to, workload);
      if (command && !lostJobs.has(to)) lostJobs.set(to, command);
    }
  }
  await Promise.all([
    ...[...lostJobs].map(async ([node, command]) => {
      const may = await permissions.has(rightTo("create", JOBS, node.namespace));
      node.notes.push(
        `a restore leaves out completed Jobs${may ? `; if this one had completed, run: ${command}` : ""}`,
      );
    }),
    ...nodes.filter(({ state }) => state === "missing").map((node) => noteMisspelling(node, lister)),
    ...nodes
      .filter(({ commands }) => commands)
      .map(async (node) => (node.commands = await permissions.filter(node.commands ?? []))),
  ]);
}

const namesIn = memoized((objects: Awaited<ReturnType<Lister["list"]>>) =>
  objects.map(({ metadata }) => metadata?.name ?? ""),
);

async function noteMisspelling({ need, resource, namespace, fromGate, notes }: Node, lister: Lister): Promise<void> {
  if (need?.kind !== "object" || !need.name || !resource || fromGate) return;
  // This is a hint, so a list that fails for any reason costs only the hint.
  const names = await lister.list({ resource, namespace, metadataOnly: true }).then(namesIn, (): string[] => []);
  const meant = names.includes(need.name) ? undefined : misspeltName(need.name, names);
  if (meant) notes.push(`did you mean ${need.type}/${meant}?`);
}
