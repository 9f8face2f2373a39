import type { JSX } from "preact";
import type { ViewNode } from "../view.ts";
import { BOX, type Point } from "./geometry.ts";
import { HELD_AS } from "./holds.ts";
import { splitTitle } from "./names.ts";
import { Age, Icon, toneOf, wordOf } from "./parts.tsx";

const SHORT_KINDS = new Map([["persistentvolumeclaim", "claim"]]);

interface Props {
  node: ViewNode;
  position: Point;
  /** `lit` and `dim` are relative to what is chosen or searched for. */
  emphasis: "chosen" | "lit" | "dim" | "";
  isCause: boolean;
  /** Its name and, if the graph has several, its namespace, each shortened to tell it from the other boxes. */
  label: { name?: string; namespace?: string };
  open(): void;
}

export function Box({ node, position, emphasis, isCause, label, open }: Props): JSX.Element {
  const [kind] = splitTitle(node.title);
  const tag = node.cycle ? "cycle" : isCause ? "root cause" : "";
  const word = node.heldAs?.[0] ? HELD_AS[node.heldAs[0]] : wordOf(node.state);
  const where = node.namespace ? ` in ${node.namespace}` : "";
  return (
    <button
      type="button"
      class={`box ${node.type} ${tag ? "bad cause" : toneOf(node.state)} ${emphasis}`}
      style={{
        width: `${BOX.width}px`,
        height: `${BOX.height}px`,
        translate: `${position.x - BOX.width / 2}px ${position.y - BOX.height / 2}px`,
      }}
      data-id={node.id}
      title={`${node.title}${where}: ${word}\n${node.reason}`}
      aria-pressed={emphasis === "chosen"}
      onClick={open}
    >
      <Icon state={node.state} />
      <strong class="line">{label.name}</strong>
      <span class="line muted">
        {node.state !== "declared" && (
          <span class="state">
            {word} {node.stuckSince && <Age since={node.stuckSince} brief />}
            {kind && " · "}
          </span>
        )}
        {SHORT_KINDS.get(kind) ?? kind}
      </span>
      {label.namespace && <span class="line muted">in {label.namespace}</span>}
      {tag && <span class="tag">{tag}</span>}
    </button>
  );
}
