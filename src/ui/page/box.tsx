import type { JSX } from "preact";
import type { ViewNode } from "../view.ts";
import { BOX, type Point } from "./layout.ts";
import { Age, Icon, splitTitle, toneOf, wordOf } from "./parts.tsx";

const SHORT_KINDS = new Map([["persistentvolumeclaim", "claim"]]);

interface Props {
  node: ViewNode;
  place: Point;
  /** `lit` and `dim` are relative to what is chosen or searched for. */
  emphasis: "chosen" | "lit" | "dim" | "";
  isCause: boolean;
  showNamespace: boolean;
  open(): void;
}

export function Box({ node, place, emphasis, isCause, showNamespace, open }: Props): JSX.Element {
  const [kind, name] = splitTitle(node.title);
  const tag = node.cycle ? "cycle" : isCause ? "root cause" : "";
  const where = node.namespace ? ` in ${node.namespace}` : "";
  return (
    <button
      type="button"
      class={`box ${node.type} ${tag ? "bad cause" : toneOf(node.state)} ${emphasis}`}
      style={{
        width: `${BOX.width}px`,
        height: `${BOX.height}px`,
        translate: `${place.x - BOX.width / 2}px ${place.y - BOX.height / 2}px`,
      }}
      data-id={node.id}
      title={`${node.title}${where}: ${wordOf(node.state)}\n${node.reason}`}
      aria-pressed={emphasis === "chosen"}
      onClick={open}
    >
      <Icon state={node.state} />
      <span class="line">
        <strong>{name}</strong> {showNamespace && <span class="muted">{node.namespace}</span>}
      </span>
      <span class="line muted">
        {node.state !== "declared" && (
          <span class="state">
            {wordOf(node.state)} {node.heldSince && <Age since={node.heldSince} brief />}
            {kind && " · "}
          </span>
        )}
        {SHORT_KINDS.get(kind) ?? kind}
      </span>
      {tag && <span class="tag">{tag}</span>}
    </button>
  );
}
