import { printable } from "../../util/text.ts";
import { labelOf, nameFrom, type Node, reach } from "../../diagnosis/graph.ts";
import { rootCauses } from "../../diagnosis/root-cause.ts";

const FILLS = { cause: "#f8d7da", stuck: "#fff3cd", plain: "#f1f3f5" };
const WIDTH = 44;

interface Drawing {
  boxes: { id: string; lines: string[]; round: boolean; fill: keyof typeof FILLS }[];
  arrows: { from: string; to: string; label: string }[];
}

function wrapped(text: string): string[] {
  const lines = printable(text, 4 * WIDTH).match(new RegExp(`.{1,${WIDTH}}(?= |$)|\\S+`, "gu")) ?? [];
  return lines.map((line) => line.trim());
}

/** Users' text appears in labels only. Identifiers are numbers. */
function draw(roots: readonly Node[]): Drawing {
  const nodes = [...reach(roots).keys()];
  const ids = new Map(nodes.map((node, index) => [node, `n${index}`]));
  const id = (node: Node): string => ids.get(node) ?? "";
  const causes = new Set(rootCauses(roots).flatMap((cause) => cause.nodes));
  const namespaces = new Set(nodes.flatMap(({ namespace }) => namespace ?? []));
  const home = namespaces.size === 1 ? [...namespaces][0] : undefined;
  return {
    boxes: nodes.map((node) => {
      const state = node.heldPods
        ? `${node.heldPods} held`
        : node.heldAs?.includes("rollout")
          ? "rollout kept"
          : node.state;
      const lines = [
        printable(nameFrom(home, node), 200),
        ...wrapped(node.reason ? `${state}: ${node.reason}` : state),
        ...(node.cycle ? ["in a cycle"] : []),
      ];
      const fill = causes.has(node) || node.cycle ? "cause" : node.type === "workload" ? "stuck" : "plain";
      return { id: id(node), lines, round: node.type === "need", fill };
    }),
    arrows: nodes.flatMap((node) =>
      node.causes.map((edge) => ({ from: id(node), to: id(edge.to), label: printable(labelOf(edge)) })),
    ),
  };
}

export function toDot(roots: readonly Node[]): string[] {
  // Graphviz reads entities even in a quoted string.
  const escape = (text: string): string => text.replace(/[\\"]/g, "\\$&").replace(/&/g, "&amp;");
  const { boxes, arrows } = draw(roots);
  return [
    "digraph needs {",
    "  rankdir=LR;",
    '  node [shape=box, fontname="Helvetica", fontsize=11, margin="0.15,0.08"];',
    '  edge [fontname="Helvetica", fontsize=10];',
    ...boxes.map(({ id, lines, round, fill }) => {
      const style = round ? "filled,rounded" : "filled";
      return `  ${id} [label="${lines.map(escape).join("\\n")}", style="${style}", fillcolor="${FILLS[fill]}"];`;
    }),
    ...arrows.map(({ from, to, label }) => `  ${from} -> ${to}${label && ` [label="${escape(label)}"]`};`),
    "}",
  ];
}

export function toMermaid(roots: readonly Node[]): string[] {
  // A quoted label is still read as HTML, Markdown and directives, so few characters stay as they are. Maths (`$$`) and
  // icons (`fa:fa-x`) are looked for after entities are decoded, so a zero-width space parts those.
  const escape = (text: string): string =>
    text
      .replace(/\$(?=\$)|:(?=fa-)/g, "$&\u200b")
      .replace(/[^\p{L}\p{N} /.,=()-]/gu, (char) => `#${char.codePointAt(0)};`);
  const { boxes, arrows } = draw(roots);
  return [
    "flowchart LR",
    ...boxes.map(({ id, lines, round, fill }) => {
      const label = `"${lines.map(escape).join("<br>")}"`;
      return `  ${id}${round ? `(${label})` : `[${label}]`}:::${fill}`;
    }),
    ...arrows.map(({ from, to, label }) => `  ${from} -->${label && `|"${escape(label)}"|`} ${to}`),
    ...Object.entries(FILLS).map(([name, colour]) => `  classDef ${name} fill:${colour},color:#000`),
  ];
}
