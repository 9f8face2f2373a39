import { labelOf, nameFrom } from "../../diagnosis/graph.ts";
import { Snapshot, unlessHidden } from "../../inspect/cluster/snapshot.ts";
import { type Dependent, dependentsOf, type Target } from "../../inspect/why/dependents.ts";
import { traceEverything } from "../../inspect/why/trace.ts";
import { hasCode } from "../../kube/client.ts";
import type { Need } from "../../needs/need.ts";
import { formatSelector } from "../../needs/selector.ts";
import { UsageError } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import type { Opened } from "../target.ts";
import { count, paint, table } from "../terminal.ts";
import type { Answer } from "./why-answer.ts";

/** What needs the target. Dependents may be in any namespace, so all are read where the caller may. */
export async function findDependents(opened: Opened, need: Need): Promise<Answer> {
  const { engine, cache, namespace } = opened;
  let everywhere = true;
  const [target, workloads] = await Promise.all([
    describeTarget(opened, need),
    traceEverything(engine, new Snapshot(cache, true)).catch((error: unknown) => {
      if (!hasCode(error, 403)) throw error;
      everywhere = false;
      return traceEverything(engine, new Snapshot(cache), namespace);
    }),
  ]);
  const { list, roots } = dependentsOf(workloads, target);
  const rows = list.map(({ node: { workload, title, namespace }, step, needs, direct, inCycle }) => ({
    ...{ step, title, kind: workload?.kind, name: workload?.name, namespace, direct, inCycle },
    needs: needs.map(({ to, sources }) => ({ need: nameFrom(namespace, to), state: to.state, sources })),
  }));
  return {
    roots,
    json: { dependents: rows, everywhere },
    lines: () => dependentLines(list, need, namespace),
    warnings: everywhere ? [] : [`you may not list other namespaces, so only dependents in ${namespace} are shown`],
    code: 0,
  };
}

async function describeTarget({ engine, cache, namespace: home }: Opened, need: Need): Promise<Target> {
  if (need.kind !== "object") return { need, objects: [] };
  const { discovery } = engine.types;
  if (!discovery.served) await discovery.refresh();
  if (!discovery.served) throw discovery.error;
  const resolution = discovery.served.resolve(need.type);
  const { resource } = resolution;
  // A type that is not served has no objects, but a need may wait for one all the same.
  if (!resource && resolution.state === "missing") return { need, objects: [] };
  if (!resource) throw new UsageError(`${need.type}: ${resolution.reason}`);
  const { name, selector } = need;
  const namespace = resource.namespaced ? home : undefined;
  const scope = { resource, namespace, ...(name ? { name } : { labelSelector: selector && formatSelector(selector) }) };
  const found = (await cache.list({ ...scope, metadataOnly: true }).catch(unlessHidden)) ?? [];
  const objects = found.map(({ metadata }) => ({ name: metadata?.name ?? "", labels: metadata?.labels }));
  return { need, resource, namespace, objects: name && objects.length === 0 ? [{ name }] : objects };
}

function dependentLines(list: readonly Dependent[], need: Need, home: string): string[] {
  const asked = printable(need.text, 1000);
  if (list.length === 0) return [`Nothing needs ${asked}.`];
  const rows = list.map(({ node, step, needs, inCycle }) => {
    const said = needs.map((edge) => {
      const [state, label] = [edge.to.state === "ready" ? "" : ` (${edge.to.state})`, labelOf(edge)];
      return `${nameFrom(node.namespace, edge.to)}${state}${label && ` [${label}]`}`;
    });
    const cells = [`${step}`, nameFrom(home, node), said.join(", ") + (inCycle ? "; in a cycle" : "")];
    return cells.map((cell) => printable(cell, 1000));
  });
  const total = `${count(list.length, "workload")} ${list.length === 1 ? "needs" : "need"} ${asked}.`;
  return [...table([["STEP", "WORKLOAD", "NEEDS"], ...rows]), "", `${paint("bold", total)} Stop them in this order.`];
}
