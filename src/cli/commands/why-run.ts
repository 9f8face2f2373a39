import { follow } from "../../inspect/cluster/follow.ts";
import { Snapshot, unlessHidden } from "../../inspect/cluster/snapshot.ts";
import { toDot, toMermaid } from "../../inspect/why/diagrams.ts";
import { isStuck, type Node, toJson } from "../../inspect/why/graph.ts";
import { Tracer } from "../../inspect/why/tracer.ts";
import type { Client } from "../../kube/client.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { describeError, EXIT, UsageError } from "../../util/errors.ts";
import { exit, onEndingSignal } from "../child.ts";
import { exitCodeOf } from "../report.ts";
import { findOperator, findWorkload, openTarget, type TargetFlags } from "../target.ts";
import { isTerminal, paint, print, printJson, printWarning } from "../terminal.ts";
import { causeLines, treeLines } from "./why-text.ts";

export async function why(args: readonly string[], flags: TargetFlags & { watch?: boolean }): Promise<void> {
  const { client, engine, target, namespace, scope } = await openTarget(args, flags);
  let seenOnce = false;

  const look = async (): Promise<Node[]> => {
    const snapshot = new Snapshot(client, flags.allNamespaces);
    const tracer = new Tracer(engine, snapshot);
    if (!target) return tracer.ofAll(scope);
    // A workload that is deleted while it is watched is reported as missing, and may come back.
    const workload = await findWorkload(client, engine.types.discovery, namespace, target).catch((error: unknown) =>
      seenOnce && error instanceof UsageError ? undefined : Promise.reject(error),
    );
    seenOnce = true;
    if (!workload) {
      const held = async (): Promise<Workload[]> =>
        ((await snapshot.heldPods(namespace).catch(unlessHidden)) ?? []).map(({ group }) => group.self);
      const operator = await findOperator(engine.types.discovery, target, held);
      return operator ? tracer.ofWorkload(namespace, operator) : tracer.ofNeed(namespace, target);
    }
    // Someone who cannot list pods must not be told that none is held.
    await snapshot.heldPods(namespace);
    return tracer.ofWorkload(namespace, workload);
  };
  const show = (roots: Node[]): void => {
    if (flags.output === "json") printJson(toJson(roots));
    else if (flags.output) print((flags.output === "dot" ? toDot : toMermaid)(roots).join("\n"));
    else print((target ? treeLines(roots, namespace) : causeLines(roots, scope)).join("\n"));
  };
  if (flags.watch) return watchWhy(client, flags, look, show);

  const roots = await look();
  engine.stop();
  client.close();
  show(roots);
  await exit(roots.some(isStuck) ? EXIT.unmet : exitCodeOf(needsOf(roots)));
}

function needsOf(roots: readonly Node[]): Node[] {
  const nodes = roots.flatMap((root) => (root.type === "need" ? root : root.causes.map(({ to }) => to)));
  return nodes.filter(({ type }) => type === "need");
}

/** Prints the answer whenever it changes, as `kubectl get --watch` does, until a signal ends the process. */
function watchWhy(
  client: Client,
  flags: TargetFlags,
  look: () => Promise<Node[]>,
  show: (roots: Node[]) => void,
): Promise<void> {
  onEndingSignal();
  // With its reader gone, as after `| head`, nothing would ever end it.
  process.stdout.on("error", () => process.exit());
  let shown: string | undefined;
  let lost = false;
  return follow(client, {
    look,
    everywhere: flags.allNamespaces ?? false,
    signal: new AbortController().signal,
    onResult(roots) {
      // The text has ages in it, and getting older is no change.
      const answer = JSON.stringify(toJson(roots));
      if (answer === shown && !lost) return;
      if (!flags.output) {
        if (isTerminal()) console.clear();
        else if (shown) print("");
        print(paint("dim", `--- ${new Date().toTimeString().slice(0, 8)}`));
      }
      [shown, lost] = [answer, false];
      show(roots);
    },
    onLost(error) {
      if (!lost)
        printWarning(`lost the cluster, so this answer may be out of date: ${describeError(error)}; trying again`);
      lost = true;
    },
  });
}
