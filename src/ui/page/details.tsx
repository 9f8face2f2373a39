import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { ViewNode } from "../view.ts";
import { More } from "./causes.tsx";
import { useEvents } from "./hooks.ts";
import { closure, type Model } from "./model.ts";
import { Age, Badge, Commands, Name, NodeRow, plural, Reason, Section } from "./parts.tsx";

const SHOWN = 30;

function Events({ id }: { id: string }): JSX.Element {
  const events = useEvents(id);
  if (events === "loading") return <p class="muted">Loading…</p>;
  if (events === "forbidden") return <p class="muted">Your credentials cannot list Events here.</p>;
  if (events.length === 0) return <p class="muted">None. Kubernetes keeps Events for about an hour.</p>;
  return (
    <ul class="events">
      {events.map(({ type, reason, message, object, at, count }) => (
        <li>
          <span class="heading">
            {type === "Warning" ? <Badge state="warning" word={reason} /> : <strong>{reason}</strong>}
            <span class="muted">
              {count > 1 && `${count}× · `}
              <Age since={at} brief /> ago
            </span>
          </span>
          <span class="reason">{message}</span>
          <span class="reason muted">{object}</span>
        </li>
      ))}
    </ul>
  );
}

interface Props {
  model: Model;
  id: string;
  /** An empty id closes the details. */
  open(id: string): void;
}

function Relations({ model, node, open }: Omit<Props, "id"> & { node: ViewNode }): JSX.Element {
  const get = (id: string): ViewNode[] => [model.nodes.get(id) ?? []].flat();
  const behind = closure([node.id], (id) =>
    get(id).flatMap(({ edges }) => edges.flatMap(({ to, stops }) => (stops ? to : []))),
  );
  const causes = model.view.causes.filter(({ id, cycle }) => id !== node.id && !cycle && behind.has(id));
  const direct = model.view.nodes.filter(({ edges }) => edges.some(({ to }) => to === node.id));
  const dependents = node.type === "workload" ? model.dependents(node.id).flatMap(({ from }) => get(from)) : direct;
  const row = { home: node.namespace ?? model.view.namespace, open };
  const edgesTitle =
    node.type === "need" ? "Provided by" : node.edges.some(({ source }) => source) ? "Needs" : "Waits for";
  return (
    <>
      {causes.length > 0 && (
        <Section title={causes.length === 1 ? "Root cause" : "Root causes"}>
          <ul>
            {causes
              .flatMap(({ id }) => get(id))
              .map((cause) => (
                <NodeRow key={cause.id} node={cause} {...row}>
                  <Reason node={cause} />
                </NodeRow>
              ))}
          </ul>
        </Section>
      )}
      {node.edges.length > 0 && (
        <Section title={edgesTitle}>
          <ul>
            {node.edges.flatMap(({ to, source, via }) =>
              get(to).map((need) => (
                <NodeRow key={to} node={need} {...row}>
                  <span class="reason muted">
                    {[need.state !== "ready" && need.reason, source && `from ${source}`, via && `in ${via}`]
                      .filter(Boolean)
                      .join(" · ")}
                  </span>
                </NodeRow>
              )),
            )}
          </ul>
        </Section>
      )}
      {node.commands?.[0] && (
        <Section title="What to type">
          <Commands commands={node.commands} flags={model.view.flags} />
        </Section>
      )}
      {model.view.timeline && node.namespace && (
        <Section title="Recent Events">
          <Events id={node.id} />
        </Section>
      )}
      {dependents.length > 0 && (
        <Section title="Needed by">
          <ul>
            {dependents.slice(0, SHOWN).map((each) => (
              <NodeRow key={each.id} node={each} {...row} />
            ))}
          </ul>
          <More total={dependents.length} shown={SHOWN} />
        </Section>
      )}
    </>
  );
}

export function Details({ model, id, open }: Props): JSX.Element {
  const node = model.nodes.get(id);
  const heading = useRef<HTMLHeadingElement>(null);
  // What was pressed to get here may be gone from the page, and the keyboard's place with it.
  useEffect(() => heading.current?.focus(), [id]);
  const [, namespace, ...title] = id.split(":");
  return (
    <div class="details">
      <button type="button" class="back" onClick={() => open("")}>
        <span aria-hidden="true">←</span> {model.view.timeline ? "Root causes" : "Findings"} <kbd>Esc</kbd>
      </button>
      <div class="summary">
        <h2 ref={heading} tabIndex={-1}>
          <Name title={node?.title ?? title.join(":")} namespace={namespace} />
        </h2>
        {node ? (
          <p class="standing">
            <Badge state={node.state} />
            {node.heldSince && (
              <span>
                {plural(node.heldPods ?? 0, "pod")} held for <Age since={node.heldSince} />
              </span>
            )}
          </p>
        ) : (
          <p class="muted">It is no longer in the graph: it was deleted, or it stops nothing any more.</p>
        )}
        {node && <Reason node={node} />}
        {node?.cycle && <span class="reason">In a cycle: {node.cycle}</span>}
      </div>
      {model.view.findings
        ?.filter((finding) => finding.id === id)
        .map(({ severity, rule, message, place }) => (
          <p class="finding">
            <Badge state={severity} word={`${severity}: ${rule}`} />
            <span class="reason">{message}</span>
            <span class="reason muted">{place}</span>
          </p>
        ))}
      {node && <Relations model={model} node={node} open={open} />}
    </div>
  );
}
