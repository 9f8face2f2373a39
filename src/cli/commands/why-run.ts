import { LRUCache } from "lru-cache";
import { follow } from "../../inspect/cluster/follow.ts";
import { toDot, toMermaid } from "../../inspect/why/diagrams.ts";
import { type GateHealth, gateHealth } from "../../inspect/why/gate-health.ts";
import { Permissions } from "../../inspect/why/permissions.ts";
import { WatchCache } from "../../kube/watch-cache.ts";
import { describeError, UsageError } from "../../util/errors.ts";
import { exit, onEndingSignal } from "../child.ts";
import { openTarget, type TargetFlags } from "../target.ts";
import { isTerminal, paint, print, printJson, printWarning } from "../terminal.ts";
import { type Answer, findCauses } from "./why-answer.ts";
import { findDependents } from "./why-dependents.ts";

/** Under `--watch`, the gate is asked at most this often, however fast the cluster changes. */
const HEALTH_MS = 5000;

export type WhyFlags = TargetFlags & { watch?: boolean; dependents?: boolean };

export async function why(args: readonly string[], flags: WhyFlags): Promise<void> {
  const { dependents, output } = flags;
  if (dependents && args.length === 0) throw new UsageError("--dependents takes a need, such as service/postgres");
  // `--dependents` looks in every namespace anyway.
  const opened = await openTarget(args, { ...flags, allNamespaces: flags.allNamespaces && !dependents });
  const { client, cache, engine, target, namespace, scope } = opened;
  const permissions = new Permissions(client);
  const memoMethod = (): Promise<GateHealth> => gateHealth(client, cache, namespace, scope);
  const healths = new LRUCache<string, Promise<GateHealth>>({ max: 1, ttl: HEALTH_MS, memoMethod });
  const diagram = output !== undefined && output !== "json";
  const question = { ...opened, permissions, health: () => healths.memo("gate"), diagram, mayBeGone: false };

  const look = async (): Promise<Answer> => {
    const answer = await (dependents && target ? findDependents(opened, target) : findCauses(question));
    question.mayBeGone = true;
    return answer;
  };
  const show = ({ roots, json, lines, warnings }: Answer): void => {
    warnings.forEach(printWarning);
    if (output === "json") printJson(json);
    else print((output ? (output === "dot" ? toDot : toMermaid)(roots) : lines()).join("\n"));
  };
  if (cache instanceof WatchCache) return watchWhy(cache, flags, look, show);

  const answer = await look();
  engine.stop();
  client.close();
  show(answer);
  await exit(answer.code);
}

/** Prints the answer whenever it changes, as `kubectl get --watch` does, until a signal ends the process. */
function watchWhy(
  cache: WatchCache,
  flags: WhyFlags,
  look: () => Promise<Answer>,
  show: (answer: Answer) => void,
): Promise<void> {
  onEndingSignal();
  // After `| head` has exited, a failed write is the only sign that nobody reads any more.
  process.stdout.on("error", () => process.exit());
  let shown: string | undefined;
  let lost = false;
  return follow(cache, {
    look,
    signal: new AbortController().signal,
    onResult(answer) {
      // Compare the JSON, since the text has ages in it and so changes every second.
      const json = JSON.stringify(answer.json);
      if (json === shown && !lost) return;
      if (!flags.output) {
        if (isTerminal()) console.clear();
        else if (shown) print("");
        print(paint("dim", `--- ${new Date().toTimeString().slice(0, 8)}`));
      }
      [shown, lost] = [json, false];
      show(answer);
    },
    onLost(error) {
      if (!lost)
        printWarning(`lost the cluster, so this answer may be out of date: ${describeError(error)}; trying again`);
      lost = true;
    },
  });
}
