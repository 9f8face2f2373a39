import { MODE, NEEDS } from "../../api/keys.ts";
import { writtenSetting } from "../../adopt/changes.ts";
import type { Plan } from "../../adopt/plan.ts";
import type { WorkloadPlan } from "../../adopt/workload-plan.ts";
import type { Manifest } from "../../manifests/files.ts";
import { printable } from "../../util/text.ts";
import { count } from "../terminal.ts";

const MEANINGS = new Map([
  ["hold", "Mode hold: a pod waits before it is scheduled, and is not checked again when its node reboots."],
  ["init", "Mode init: a pod is scheduled and waits on its node, and waits again when its node reboots."],
]);

function modeOf({ workload, change }: WorkloadPlan): string {
  return change?.annotations[MODE] ?? writtenSetting(workload, MODE) ?? "hold";
}

/** The plan, for a person. `written` lists the files that `--write` changed. */
export function planLines(
  { workloads, allow, roles, lackingProbes }: Plan,
  manifests: readonly Manifest[],
  written?: readonly string[],
): string[] {
  const shown = workloads.filter(({ change, kept, notes }) => change || kept.length + notes.length > 0);
  const removed = workloads.reduce((sum, plan) => sum + plan.removed.length, 0);
  const total = workloads.reduce((sum, plan) => sum + plan.kept.length, removed);
  const changes = workloads.some(({ change }) => change);
  const lines = shown.flatMap((plan) => [...workloadLines(plan, manifests[plan.workload.index]), ""]);

  lines.push(
    total === 0
      ? "No init containers."
      : `${removed} of ${count(total, "init container")} ${written ? "removed" : "can go"}.`,
  );
  if (lackingProbes > 0) lines.push(`With --add-probes, ${lackingProbes} more can go.`);
  const waiting = workloads.filter(({ change }) => change?.metadata).length;
  if (waiting > 0) lines.push(`${count(waiting, "object")} will wait for a webhook when created.`);
  const modes = new Set(workloads.filter((plan) => plan.removed.length > 0).map(modeOf));
  lines.push(...[...modes].flatMap((mode) => MEANINGS.get(mode) ?? []));
  if (changes) lines.push("Install the gate before you apply the result: without it, nothing waits.");
  if (roles.length > 0) lines.push(`These may no longer be needed, and are left as they are: ${roles.join(", ")}`);
  if (allow.length > 0)
    lines.push(
      "The gate must be allowed to probe these. Add to its chart values:",
      "  probes:",
      "    allow:",
      ...allow.map((entry) => `      - ${asYaml(printable(entry))}`),
    );
  if (written)
    return [...lines, ...(written.length > 0 ? written.map((file) => `Wrote ${file}`) : ["No file changed."])];
  return changes ? [...lines, "Nothing was changed. Add --write, -o yaml or -o kustomize."] : lines;
}

function workloadLines(
  { workload, needs, removed, kept, notes, change }: WorkloadPlan,
  manifest: Manifest | undefined,
): string[] {
  const needsOf = (name?: string) =>
    needs
      .filter(({ container }) => container === name)
      .map(({ need, webhook }) => (webhook ? `${need}, for the webhook ${webhook}` : need));
  const settings = Object.entries({ ...change?.annotations, ...change?.metadata?.annotations }).filter(
    ([key]) => key !== NEEDS,
  );
  const rows = [
    ...removed.map((name) => [
      "remove",
      needsOf(name).length > 0 ? `${name}, and need ${needsOf(name).join(", ")}` : `${name}, as the --with file says`,
    ]),
    ...(change?.volumes ?? []).map((name) => ["remove", `volume ${name}, which nothing else mounts`]),
    ...(change?.probes ?? []).map(({ container, port }) => [
      "add",
      `a TCP readiness probe on port ${port} to ${container}`,
    ]),
    ...needsOf().map((need) => ["need", need]),
    ...settings.map(([key, value]) => ["set", `${key}: ${value}`]),
    ...Object.entries(change?.metadata?.labels ?? {}).map(([key, value]) => ["label", `${key}: "${value}"`]),
    ...kept.map(({ container, reason }) => ["keep", `${container}: ${reason}`]),
    ...notes.map((note) => ["note", note]),
  ];
  const namespace = workload.namespace && ` -n ${workload.namespace}`;
  const heading = printable(`${workload.title}${namespace} (${manifest?.file}:${manifest?.line})`, 4096);
  return [heading, ...rows.map(([verb = "", text = ""]) => `  ${verb.padEnd(8)}${printable(text, 9000)}`)];
}

/** The suggestions as a `--with` file. Those that would close a cycle are commented out. */
export function withFileLines({ workloads }: Plan): string[] {
  const entries = workloads.filter(({ suggested }) => suggested.length > 0);
  if (entries.length === 0) return ["#", "# No workload's settings name a Service in the input.", "[]"];
  return [
    "#",
    "# Suggestions. Delete what a workload can start without, and pass the file to --with.",
    ...entries.flatMap(({ workload: { title, object }, suggested }) => [
      `- match: ${asYaml(printable(object.metadata?.namespace ? `${title} -n ${object.metadata.namespace}` : title, 400))}`,
      "  needs:",
      ...suggested.map(({ need, from, cycle }) =>
        cycle ? `    # - ${need} # would close a cycle; ${from}` : `    - ${need} # ${from}`,
      ),
    ]),
  ];
}

function asYaml(text: string): string {
  return /^[a-z\d][-\w./ ]*(:\d+)?$/.test(text) ? text : JSON.stringify(text);
}
