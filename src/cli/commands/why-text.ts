import { type Edge, labelOf, nameFrom, type Node } from "../../diagnosis/graph.ts";
import { type RootCause, rootCauses } from "../../diagnosis/root-cause.ts";
import type { GateHealth } from "../../inspect/why/gate-health.ts";
import { commandLine } from "../../util/command-line.ts";
import { printable } from "../../util/text.ts";
import { count, paint, STATE_STYLE, type Style, table } from "../terminal.ts";

const STYLE: Record<Node["state"], Style> = { ...STATE_STYLE, held: "yellow", refused: "red", "not held": "green" };
const SHOWN_WORKLOADS = 10;

/** As short as kubectl's ages: `45s`, `12m`, `5h`, `3d`. */
function ageOf(since: string, now: number): string {
  const seconds = Math.max(0, (now - Date.parse(since)) / 1000);
  const units = [["d", 86_400], ["h", 3600], ["m", 60]] as const; // prettier-ignore
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

function standing({ state, heldAs = [], heldPods = 0, heldSince, refusedSince }: Node, now: number): string {
  if (refusedSince) return `${state} for ${ageOf(refusedSince, now)}`;
  if (!heldSince) return state;
  const pods = `${count(heldPods, "pod")} held${heldAs.includes("init") ? " in init" : ""}`;
  const what = [heldAs.includes("rollout") && "rollout kept", heldPods > 0 && pods].filter(Boolean).join(" and ");
  return `${what} for ${ageOf(heldSince, now)}`;
}

function isKept({ heldAs }: Node): boolean {
  return heldAs?.includes("rollout") ?? false;
}

function stateOf(node: Node, now: number): string {
  const reason = node.reason && ` (${printable(node.reason, 1000)})`;
  const word = node.fromGate ? paint("dim", ", as the gate last reported") : "";
  return `${paint(STYLE[node.state], standing(node, now))}${reason}${word}`;
}

function lineOf(node: Node, home: string | undefined, now: number): string {
  return `${paint("bold", printable(nameFrom(home, node), 1000))}: ${stateOf(node, now)}`;
}

function originOf(edge: Edge): string {
  const origin = labelOf(edge);
  return origin && paint("cyan", ` [${printable(origin, 1000)}]`);
}

function notesOf({ notes }: Node): string[] {
  return notes.map((note) => paint("dim", printable(note, 2000)));
}

function nextStep({ node: { commands = [] }, cycle }: RootCause): string[] {
  return cycle
    ? []
    : commands.slice(0, 1).map(({ args }) => paint("dim", `try: ${printable(commandLine(args), 1000)}`));
}

/** The command of a node that is no root cause, and so has no `try:` line. */
function remedyOf({ commands = [] }: Node): string[] {
  return commands
    .slice(0, 1)
    .map(({ purpose, args }) => paint("dim", printable(`${purpose}; run: ${commandLine(args)}`, 2000)));
}

/** A cycle's path does not say why a need on a Secret or a claim leads back to a workload, so the need's note must. */
function cycleNotes({ nodes }: RootCause): string[] {
  const needs = nodes.flatMap(({ causes }) => causes.map(({ to }) => to));
  return [...new Set(needs.filter(({ causes }) => causes.some(({ to }) => to.cycle)).flatMap(notesOf))];
}

function headline({ node, cycle }: RootCause, home: string | undefined, now: number): string {
  if (!cycle) return lineOf(node, home, now);
  const where = node.namespace === home ? "" : ` in ${node.namespace}`;
  return `${paint("red", `a cycle${where}:`)} ${printable(cycle, 2000)}`;
}

/** Each root with all that it waits for. What was shown once is not opened again. */
export function treeLines(roots: readonly Node[], home: string, now = Date.now()): string[] {
  const lines: string[] = [];
  const shown = new Set<Node>();
  const visit = (edge: Edge, lead: string, indent: string): void => {
    const node = edge.to;
    const again = shown.has(node) && node.causes.length > 0;
    lines.push(`${lead}${lineOf(node, home, now)}${originOf(edge)}${again ? paint("dim", ", see above") : ""}`);
    if (shown.has(node)) return;
    shown.add(node);
    for (const note of [...notesOf(node), ...(node.causes.length > 0 || roots.includes(node) ? remedyOf(node) : [])])
      lines.push(`${indent}${node.causes.length > 0 ? "│  " : "   "}${note}`);
    node.causes.forEach((cause, index) => {
      const last = index === node.causes.length - 1;
      visit(cause, `${indent}${last ? "└─ " : "├─ "}`, `${indent}${last ? "   " : "│  "}`);
    });
  };
  for (const root of roots) visit({ to: root }, "", "");
  const causes = rootCauses(roots).filter(({ node, cycle }) => cycle || !roots.includes(node));
  if (causes.length === 0) return lines;
  return [
    ...lines,
    "",
    ...causes.flatMap((cause) => [
      `Root cause: ${headline(cause, home, now)}`,
      ...nextStep(cause).map((line) => `  ${line}`),
    ]),
  ];
}

/** All holds, by root cause. `home` is undefined for the whole cluster. */
export function causeLines(roots: readonly Node[], home: string | undefined, now = Date.now()): string[] {
  if (roots.length === 0) return [`No pod is held${home ? ` in namespace ${home}` : ""}.`];
  const causes = rootCauses(roots);
  const sections = causes.flatMap((cause) => {
    const { node, nodes, cycle, heldPods, workloads } = cause;
    const rows = workloads.slice(0, SHOWN_WORKLOADS).map(({ root, through }) => {
      const way = through
        .filter(({ type }) => type === "need" || type === "workload")
        .map((each) => nameFrom(root.namespace, each))
        .filter((name, at, all) => name !== all[at - 1]);
      const cells = [nameFrom(home, root), standing(root, now), way.length > 0 ? `through ${way.join(" -> ")}` : ""];
      return cells.map((cell) => printable(cell, 1000));
    });
    const rest = workloads.length - rows.length;
    const direct = workloads.flatMap(({ root }) =>
      root.causes.flatMap((edge) => (nodes.includes(edge.to) ? { root, edge } : [])),
    );
    const byPolicy = cycle ? [] : direct.filter(({ edge }) => originOf(edge));
    const kept = workloads.map(({ root }) => root).filter(isKept);
    const holds = [
      heldPods > 0 && `${count(heldPods, "pod")} held`,
      kept.length > 0 && `${count(kept.length, "rollout")} kept`,
    ];
    const held = holds.some(Boolean)
      ? `, with ${holds.filter(Boolean).join(" and ")}:`
      : ": refused, with no pod held:";
    const body = [
      ...(cycle ? cycleNotes(cause) : new Set(nodes.flatMap(notesOf))),
      ...new Set([...byPolicy.map(({ root }) => root), ...kept].filter((root) => root !== node).flatMap(notesOf)),
      ...nextStep(cause),
      ...workloads.slice(0, SHOWN_WORKLOADS).flatMap(({ root }) => (root === node ? [] : remedyOf(root))),
      `stops ${count(workloads.length, "workload")}${held}`,
      ...table(rows).map((row) => `  ${row}`),
      ...(rest > 0 ? [`  and ${rest} more; -o json lists all`] : []),
    ];
    const origins = [...new Set(byPolicy.map(({ edge }) => originOf(edge)))].join("");
    return [headline(cause, home, now) + origins, ...body.map((line) => `  ${line}`), ""];
  });
  const pods = roots.reduce((sum, { heldPods = 0 }) => sum + heldPods, 0);
  const rollouts = roots.some(isKept) ? `${count(roots.filter(isKept).length, "kept rollout")}, ` : "";
  const total = `${count(roots.length, "workload")}, ${count(pods, "held pod")}, ${rollouts}${count(causes.length, "root cause")}`;
  return [...sections, total];
}

/** `calm` says that nothing is held, which is good news only if the gate is up. */
export function gateLines({ up, reason = "" }: GateHealth, calm: boolean): string[] {
  if (up === undefined && calm) return [paint("dim", "Your rights do not show whether the gate is up.")];
  if (up !== false) return [];
  const effect = "Until it is back, nothing that is held is released, and new workloads with needs cannot be checked.";
  return [`${paint("red", "The gate is down:")} ${printable(reason, 1000)}`, `  ${effect}`, ...(calm ? [] : [""])];
}

export function restartLines(cycles: readonly string[]): string[] {
  return cycles.flatMap((path) => [
    "",
    `${paint("yellow", "A cycle:")} ${printable(path, 2000)}`,
    "  It holds nothing now. If all of these workloads stop, none of them can start again.",
  ]);
}
