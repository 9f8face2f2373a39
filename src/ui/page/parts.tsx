import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { commandLine } from "../../util/command-line.ts";
import { formatDuration } from "../../inspect/timeline/bars.ts";
import type { ViewNode, ViewState } from "../view.ts";
import { type Choices, type Choose, useNow } from "./hooks.ts";
import type { Model } from "./model.ts";
import { splitTitle } from "./names.ts";

/** What each of the page's panes is given. */
export interface PaneProps {
  model: Model;
  choices: Choices;
  choose: Choose;
}

/** How many rows a list shows. */
export const SHOWN = 50;

const RING = "M8 1.75a6.25 6.25 0 1 0 .01 0z";
const OCTAGON = "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4z";
const CROSS = "M5.9 5.9l4.2 4.2m0-4.2l-4.2 4.2";

/** Each state has a shape and a word of its own, so that none is told by colour alone. */
const STATES: Record<ViewState, { tone: "good" | "wait" | "bad" | "odd" | "plain"; word: string; shape: string }> = {
  ready: { tone: "good", word: "ready", shape: `${RING}M5.3 8.2l1.9 1.9 3.5-4` },
  held: { tone: "wait", word: "held", shape: `${RING}M6.4 5.7v4.6m3.2-4.6v4.6` },
  waiting: { tone: "wait", word: "waiting", shape: `${RING}M8 4.8V8l2.3 1.5` },
  refused: { tone: "bad", word: "refused", shape: `${RING}M3.7 3.7l8.6 8.6` },
  missing: { tone: "bad", word: "missing", shape: "M8 1.2L14.8 8 8 14.8 1.2 8zM8 5v3.4m0 2.3v.01" },
  failed: { tone: "bad", word: "failed", shape: OCTAGON + CROSS },
  unknown: { tone: "odd", word: "unknown", shape: `${RING}M6.3 6.4c.2-2 3.5-2 3.5.1C9.8 7.7 8 7.7 8 9m0 2.2v.01` },
  declared: { tone: "plain", word: "in the files", shape: "M3.5 1.75h6l3 3v9.5h-9zM6 8h4m-4 3h4" },
  external: { tone: "plain", word: "not in the files", shape: "M7 3H2.5v10.5H13V9M9.5 2H14v4.5M14 2L7.5 8.5" },
  warning: { tone: "wait", word: "warning", shape: "M8 2l6.5 11.5h-13zM8 6.5v3m0 2v.01" },
  error: { tone: "bad", word: "error", shape: OCTAGON + CROSS },
};

export const toneOf = (state: ViewState): string => STATES[state].tone;
export const wordOf = (state: ViewState): string => STATES[state].word;

export function Icon({ state }: { state: ViewState }): JSX.Element {
  return (
    <svg class={`icon ${toneOf(state)}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={STATES[state].shape} />
    </svg>
  );
}

export function Badge({ state, word = wordOf(state) }: { state: ViewState; word?: string }): JSX.Element {
  return (
    <span class={`badge ${toneOf(state)}`}>
      <Icon state={state} />
      {word}
    </span>
  );
}

/** A node that has left the graph is known only by its id. */
export function NameOfId({ id }: { id: string }): JSX.Element {
  const [, namespace, ...title] = id.split(":");
  return <Name title={title.join(":")} namespace={namespace} />;
}

export function Name({ title, namespace, home }: { title: string; namespace?: string; home?: string }): JSX.Element {
  const [kind, name] = splitTitle(title);
  return (
    <span class="name">
      {kind && <span class="muted">{kind}/</span>}
      <wbr />
      {name}
      {namespace && namespace !== home && <span class="muted"> in {namespace}</span>}
    </span>
  );
}

/** Has a timer of its own, so that the graph is not redrawn every second. */
export function Age({ since, brief }: { since: string; brief?: boolean }): JSX.Element {
  const age = formatDuration(useNow() - Date.parse(since));
  return (
    <time dateTime={since} title={new Date(since).toLocaleString()}>
      {brief ? /^\d+\w/.exec(age)?.[0] : age}
    </time>
  );
}

export function More({ total, shown = SHOWN }: { total: number; shown?: number }): JSX.Element | null {
  return total > shown ? <p class="muted more">And {total - shown} more. Search or filter to see them.</p> : null;
}

export function Section({ title, children }: { title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

export function Copyable({ text, label }: { text: string; label: string }): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  const copy = async (): Promise<void> => {
    setOutcome(
      await navigator.clipboard.writeText(text).then(
        () => "Copied",
        () => "Not allowed",
      ),
    );
    setTimeout(() => setOutcome(undefined), 1500);
  };
  return (
    <div class="copyable">
      <code>{text}</code>
      <button type="button" onClick={copy} aria-label={`${outcome ?? "Copy"}: ${label}`}>
        {outcome ?? "Copy"}
      </button>
    </div>
  );
}

export function Commands({ commands, flags }: { commands: ViewNode["commands"]; flags: string[] }): JSX.Element {
  return (
    <ul class="commands">
      {commands?.map(({ purpose, args }) => (
        <li key={args.join(" ")}>
          <span class="muted">{purpose}</span>
          <Copyable text={commandLine([...args, ...flags])} label={purpose} />
        </li>
      ))}
    </ul>
  );
}

/** What was seen of a node, in `why`'s words. */
export function Reason({ node: { reason, fromGate, notes } }: { node: ViewNode }): JSX.Element {
  return (
    <>
      {reason && (
        <span class="reason">
          {reason}
          {fromGate && <span class="muted">, as the gate last reported</span>}
        </span>
      )}
      {notes.map((note) => (
        <span class="reason muted">{note}</span>
      ))}
    </>
  );
}

interface RowProps {
  node: ViewNode;
  home?: string;
  open(id: string): void;
  children?: ComponentChildren;
}

/** A line in a list that opens a node. */
export function NodeRow({ node, home, open, children }: RowProps): JSX.Element {
  return (
    <li>
      <button type="button" class="row" data-id={node.id} onClick={() => open(node.id)}>
        <span class="heading">
          <Name title={node.title} namespace={node.namespace} home={home} />
          <Badge state={node.state} />
        </span>
        {children}
      </button>
    </li>
  );
}
