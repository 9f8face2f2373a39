import type { JSX } from "preact";
import type { ViewNode } from "../view.ts";
import { CycleHeading } from "./cause-card.tsx";
import { describeHolds } from "./holds.ts";
import { useEvents } from "./hooks.ts";
import type { Model } from "./model.ts";
import { Age, Badge, Commands, More, NameOfId, NodeRow, Reason, Section, SHOWN } from "./parts.tsx";

const SHOWN_OBJECTS = 3;

function Events({ id }: { id: string }): JSX.Element {
  const events = useEvents(id);
  if (events === "loading") return <p class="muted">Loading…</p>;
  if (events === "forbidden") return <p class="muted">Your credentials cannot list Events here.</p>;
  if (events.length === 0) return <p class="muted">None. Kubernetes keeps Events for about an hour.</p>;
  return (
    <ul class="events">
      {events.map(({ type, reason, message, objects, at, count }) => (
        <li>
          <span class="heading">
            {type === "Warning" ? <Badge state="warning" word={reason} /> : <strong>{reason}</strong>}
            <span class="muted">
              {count > 1 && `${count}× · `}
              <Age since={at} brief /> ago
            </span>
          </span>
          <span class="reason">{message}</span>
          <span class="reason muted">
            {objects.slice(0, SHOWN_OBJECTS).join(", ")}
            {objects.length > SHOWN_OBJECTS && ` and ${objects.length - SHOWN_OBJECTS} more`}
          </span>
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
  const causes = model.view.causes.filter(
    (cause) => (cause.cycle || !cause.nodes.includes(node.id)) && model.behind(cause).has(node.id),
  );
  const direct = model.view.nodes.filter(({ edges }) => edges.some(({ to }) => to === node.id));
  const dependents =
    node.type === "workload" ? model.nodesOf(model.dependents(node.id).map(({ from }) => from)) : direct;
  const row = { home: node.namespace ?? model.view.namespace, open };
  const edgesTitle =
    node.type === "need" ? "Provided by" : node.edges.some(({ sources }) => sources?.length) ? "Needs" : "Waits for";
  return (
    <>
      {causes.length > 0 && (
        <Section title={causes.length === 1 ? "Root cause" : "Root causes"}>
          <ul>
            {causes.map(({ id, cycle }) => {
              const cause = model.nodes.get(id) as ViewNode;
              return cycle ? (
                <li key={id}>
                  <button type="button" class="row" onClick={() => open(id)}>
                    <CycleHeading path={cycle} />
                  </button>
                </li>
              ) : (
                <NodeRow key={id} node={cause} {...row}>
                  <Reason node={cause} />
                </NodeRow>
              );
            })}
          </ul>
        </Section>
      )}
      {node.edges.length > 0 && (
        <Section title={edgesTitle}>
          <ul>
            {node.edges.flatMap(({ to, sources = [] }) =>
              model.nodesOf([to]).map((need) => (
                <NodeRow key={to} node={need} {...row}>
                  <span class="reason muted">
                    {[need.state !== "ready" && need.reason, sources[0] && `from ${sources.join(", ")}`]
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
          <More total={dependents.length} />
        </Section>
      )}
    </>
  );
}

export function Details({ model, id, open }: Props): JSX.Element {
  const node = model.nodes.get(id);
  return (
    <div class="details">
      <button type="button" class="back" onClick={() => open("")}>
        <span aria-hidden="true">←</span> {model.view.timeline ? "Root causes" : "Findings"} <kbd>Esc</kbd>
      </button>
      <div class="summary">
        <h2 tabIndex={-1}>
          <NameOfId id={id} />
        </h2>
        {node ? (
          <p class="standing">
            <Badge state={node.state} />
            {node.stuckSince && (
              <span>
                {describeHolds([node])} for <Age since={node.stuckSince} />
              </span>
            )}
          </p>
        ) : (
          <p class="muted">It is no longer in the graph: it was deleted, or it stops nothing any more.</p>
        )}
        {node && <Reason node={node} />}
        {node?.cycle && <span class="reason">It is part of a cycle.</span>}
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
