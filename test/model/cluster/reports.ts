// Reads NeedsStatus objects and `kubeneeds why`.
import type { Json } from "../../sandbox/api.ts";
import type { Sandbox } from "../../sandbox/handle.ts";
import { run } from "../../sandbox/processes.ts";
import type { Report } from "../world.ts";
import { sourceIn } from "./manifests.ts";
import { needNamed } from "./needs.ts";
import type { Snapshot } from "./snapshot.ts";

/** Undefined for one that a deleted workload has left behind and that says nothing is held. */
export function statusReport({ metadata, spec, status = {} }: Json, snapshot: Snapshot): Report | undefined {
  const workloads = snapshot.of("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob", "Job", "Pod");
  const exists = workloads.some((each) => each.metadata.uid === spec.workloadUID && !snapshot.ownerOf(each));
  const { state = "ready", heldPods = 0 } = status;
  if (!exists && heldPods === 0) return undefined;
  const needs = (status.needs ?? []).map(({ need, source, state }: Json) => ({
    source: sourceIn(metadata.namespace, source),
    need: needNamed(need),
    met: state === "ready",
  }));
  return { top: exists ? spec.workload : `the former ${spec.workload}`, waiting: state !== "ready", heldPods, needs };
}

/** Runs the `kubeneeds why` whose script is `main`. */
export class Why {
  constructor(
    private readonly sandbox: Sandbox,
    private readonly main: string,
  ) {}

  /** One run serves all namespaces. */
  async everywhere(): Promise<(namespace: string) => Report[]> {
    const { nodes, roots } = JSON.parse(await this.run("-A", "-o", "json"));
    const workloads: Json[] = roots.map((id: number) => nodes[id]);
    return (namespace) =>
      workloads
        .filter((node) => node.namespace === namespace)
        .map(({ title, state, heldPods = 0, causes }) => ({
          top: title,
          waiting: state === "held" || state === "refused",
          heldPods,
          needs: causes
            .filter(({ id }: Json) => nodes[id].type === "need")
            .map(({ id, source }: Json) => ({
              source: sourceIn(namespace, source),
              need: needNamed(nodes[id].title),
              met: nodes[id].state === "ready",
            })),
        }));
  }

  async about(namespace: string, workload: string): Promise<string> {
    return (await this.run(workload, "-n", namespace)).trim();
  }

  private async run(...args: string[]): Promise<string> {
    const { stdout, stderr } = await run(process.execPath, [this.main, "why", ...args], { env: this.sandbox.env });
    if (!stdout) throw new Error(`kubeneeds why ${args.join(" ")}: ${stderr}`);
    return stdout;
  }
}
