import type { JSX } from "preact";
import type { ViewCause, ViewNode } from "../view.ts";
import { passes } from "./folding.ts";
import type { Choices, Choose } from "./hooks.ts";
import { isFine, type Model } from "./model.ts";
import { Age, Badge, Commands, Icon, Name, NodeRow, plural, Reason, Section, toneOf } from "./parts.tsx";

const SHOWN = 50;

interface Props {
  model: Model;
  choices: Choices;
  choose: Choose;
}

const isStuck = ({ state }: ViewNode): boolean => state === "held" || state === "refused";

export function More({ total, shown = SHOWN }: { total: number; shown?: number }): JSX.Element | null {
  return total > shown ? <p class="muted more">And {total - shown} more. Search or filter to see them.</p> : null;
}

function Cause({ cause, model, choices, choose }: Props & { cause: ViewCause }): JSX.Element {
  const node = model.nodes.get(cause.id) as ViewNode;
  const workloads = cause.workloads.flatMap((id) => model.nodes.get(id) ?? []);
  const [since] = workloads.flatMap(({ heldSince }) => heldSince ?? []).sort();
  const chosen = choices.cause === cause.id;
  const home = model.view.namespace ?? choices.namespace;
  const holds = workloads.some(isStuck);
  return (
    <li class={`card ${holds ? "bad" : toneOf(node.state)} ${chosen ? "chosen" : ""}`}>
      <button type="button" class="row" aria-pressed={chosen} onClick={() => choose({ cause: chosen ? "" : cause.id })}>
        <span class="heading">
          {cause.cycle ? (
            <span class="name">A cycle</span>
          ) : (
            <Name title={node.title} namespace={node.namespace} home={home} />
          )}
          {cause.cycle ? <Badge state="failed" word="deadlock" /> : <Badge state={node.state} />}
        </span>
        {cause.cycle ? <span class="reason">{cause.cycle}</span> : <Reason node={node} />}
        <span class="impact">
          {holds ? "Stops" : "Affects"} <strong>{plural(workloads.length, "workload")}</strong>
          {" · "}
          {cause.heldPods > 0 ? `${plural(cause.heldPods, "pod")} held` : holds ? "pods refused" : "holds no pod"}
          {since && (
            <>
              {" for "}
              <Age since={since} />
            </>
          )}
        </span>
      </button>
      <Commands commands={node.commands?.slice(0, chosen ? undefined : 1)} flags={model.view.flags} />
      {chosen && (
        <Section title={holds ? "What it stops" : "What it affects"}>
          <ul>
            {workloads.slice(0, SHOWN).map((each) => (
              <NodeRow key={each.id} node={each} home={home} open={(id) => choose({ node: id })} />
            ))}
          </ul>
          <More total={workloads.length} />
        </Section>
      )}
    </li>
  );
}

export function Causes(props: Props): JSX.Element {
  const { model, choices, choose } = props;
  const { nodes, namespace: home = choices.namespace } = model.view;
  const here = (node?: ViewNode): boolean => !choices.namespace || node?.namespace === choices.namespace;
  const workloads = nodes.filter((node) => node.type === "workload" && here(node));
  const causes = model.view.causes.filter((cause) => cause.workloads.some((id) => here(model.nodes.get(id))));
  const stuck = workloads.filter(isStuck);
  const pods = stuck.reduce((sum, { heldPods = 0 }) => sum + heldPods, 0);
  const matches = (id: string): boolean => passes(model.nodes.get(id) as ViewNode, choices);
  const shown = causes.filter(({ id, workloads: stopped }) => id === choices.cause || [id, ...stopped].some(matches));
  const holding = new Set(nodes.flatMap(({ edges }) => edges.flatMap(({ to, stops }) => (stops ? to : []))));
  const idle = nodes.filter(
    (node) => node.type === "need" && !isFine(node) && !holding.has(node.id) && matches(node.id),
  );
  const resolved = choices.cause && !model.view.causes.some(({ id }) => id === choices.cause);
  return (
    <>
      <div class="summary">
        <h2>
          <Icon state={stuck.length > 0 ? "failed" : causes.length > 0 ? "warning" : "ready"} />
          {stuck.length > 0 ? `${plural(stuck.length, "workload")} stuck` : "Nothing is held"}
          {choices.namespace && ` in ${choices.namespace}`}
        </h2>
        <p class="muted">
          {causes.length > 0
            ? `${plural(causes.length, "root cause")} · ${plural(pods, "pod")} held`
            : `${workloads.filter(isFine).length.toLocaleString("en")} of ${plural(workloads.length, "workload")} ready`}
          {shown.length < causes.length && ` · ${causes.length - shown.length} filtered out`}
        </p>
      </div>
      <ul class="cards" aria-label="Root causes">
        {resolved && (
          <li class="card good chosen">
            <button type="button" class="row" aria-pressed onClick={() => choose({ cause: "" })}>
              <span class="heading">
                <Name title={choices.cause.split(":").slice(2).join(":")} />
                <Badge state="ready" word="over" />
              </span>
              <span class="reason">It is no longer a root cause.</span>
            </button>
          </li>
        )}
        {shown.slice(0, SHOWN).map((cause) => (
          <Cause key={cause.id} cause={cause} {...props} />
        ))}
      </ul>
      <More total={shown.length} />
      {model.view.causes.length > causes.length && (
        <p class="muted hint">
          Other namespaces have {plural(model.view.causes.length - causes.length, "more root cause")}.
        </p>
      )}
      {idle.length > 0 && (
        <Section title="Unmet, but holding no pod">
          <ul>
            {idle.slice(0, SHOWN).map((node) => (
              <NodeRow key={node.id} node={node} home={home} open={(id) => choose({ node: id })}>
                <Reason node={node} />
              </NodeRow>
            ))}
          </ul>
          <More total={idle.length} />
        </Section>
      )}
      {causes.length + idle.length === 0 && nodes.some(({ type }) => type === "need") && (
        <p class="muted hint">
          Every need is met. Choose a workload to see what it needs and what needs it, or open the timeline to see where
          start-up time went.
        </p>
      )}
    </>
  );
}

/** In place of the root causes, for manifests. */
export function Findings({ model, choices, choose }: Props): JSX.Element {
  const { findings = [], nodes } = model.view;
  const shown = findings.filter(({ id }) => passes(model.nodes.get(id) as ViewNode, choices));
  const tally = (type: ViewNode["type"]): string => plural(nodes.filter((node) => node.type === type).length, type);
  return (
    <>
      <div class="summary">
        <h2>
          <Icon state={findings[0]?.severity ?? "ready"} />
          {findings.length > 0 ? plural(findings.length, "finding") : "No findings"}
        </h2>
        <p class="muted">
          {tally("workload")} · {tally("need")} · checked as by <code>kubeneeds lint</code>
        </p>
      </div>
      <ul class="cards" aria-label="Findings">
        {shown.slice(0, SHOWN).map(({ id, object, severity, message, place, rule }) => (
          <li class={`card ${toneOf(severity)}`}>
            <button type="button" class="row" onClick={() => choose({ node: id })}>
              <span class="heading">
                <Name title={object} />
                <Badge state={severity} />
              </span>
              <span class="reason">{message}</span>
              <span class="reason muted">
                {place} · {rule}
              </span>
            </button>
          </li>
        ))}
      </ul>
      <More total={shown.length} />
    </>
  );
}
