import { follow } from "../../inspect/follow.ts";
import { type Node, toJson } from "../../inspect/why/graph.ts";
import type { Client } from "../../kube/client.ts";
import { describeError } from "../../util/errors.ts";
import { onEndingSignal } from "../child.ts";
import { isTerminal, paint, print, printWarning } from "../terminal.ts";
import type { WhyFlags } from "./why.ts";

/** Prints the answer whenever it changes, as `kubectl get --watch` does, until a signal ends the process. */
export function watchWhy(
  client: Client,
  flags: WhyFlags,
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
