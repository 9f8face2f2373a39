import { Engine } from "../../engine/engine.ts";
import { gatesAddresses } from "../../inspect/allow-list.ts";
import { Snapshot } from "../../inspect/snapshot.ts";
import { toDot, toMermaid } from "../../inspect/why/diagrams.ts";
import { isStuck, type Node, toJson } from "../../inspect/why/graph.ts";
import { Tracer } from "../../inspect/why/tracer.ts";
import { exit } from "../child.ts";
import { EXIT } from "../../util/errors.ts";
import { openCluster } from "../flags.ts";
import { findWorkload, namespaceOf, readTarget } from "../target.ts";
import { print, printJson } from "../terminal.ts";
import { causeLines, treeLines } from "./why-text.ts";
import type { WhyFlags } from "./why.ts";

export async function why(args: readonly string[], flags: WhyFlags): Promise<void> {
  const target = readTarget(args, flags.allNamespaces ? "-A" : undefined);
  const { client, namespace: current } = await openCluster(flags);
  const engine = new Engine(client, { addresses: await gatesAddresses(client) });
  const survey = new Snapshot(client, flags.allNamespaces);
  const tracer = new Tracer(engine, survey);
  const namespace = target ? namespaceOf(target, current) : current;
  const scope = flags.allNamespaces ? undefined : namespace;
  const workload = target && (await findWorkload(client, engine.types.discovery, namespace, target));
  // Someone who cannot list pods must not be told that none is held.
  if (workload) await survey.heldPods(namespace);
  const roots = await (workload
    ? tracer.ofWorkload(namespace, workload)
    : target
      ? tracer.ofNeed(namespace, target)
      : tracer.ofAll(scope));
  engine.stop();
  client.close();

  if (flags.output === "json") printJson(toJson(roots));
  else if (flags.output) print((flags.output === "dot" ? toDot : toMermaid)(roots).join("\n"));
  else print((target ? treeLines(roots, namespace) : causeLines(roots, scope)).join("\n"));
  await exit(exitCodeOf(roots));
}

function exitCodeOf(roots: readonly Node[]): number {
  if (roots.some(isStuck)) return EXIT.unmet;
  const needs = roots.flatMap((root) => (root.type === "need" ? root : root.causes.map(({ to }) => to)));
  const unmet = needs.filter(({ type, state }) => type === "need" && state !== "ready");
  if (unmet.length === 0) return EXIT.ok;
  return unmet.every(({ state }) => state === "unknown") ? EXIT.unknown : EXIT.unmet;
}
