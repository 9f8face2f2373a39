import type { JSX } from "preact";
import { useContext } from "preact/hooks";
import { CauseCard, FormerCause } from "./cause-card.tsx";
import { describeHolds } from "./holds.ts";
import { StaleSince } from "./hooks.ts";
import { isFine, isStuck } from "./model.ts";
import { plural } from "./names.ts";
import { Icon, More, NodeRow, type PaneProps, Reason, Section, SHOWN } from "./parts.tsx";
import { type Aftermath, causesIn, isFound } from "./ranking.ts";
import { passes } from "./search.ts";

interface Props extends PaneProps {
  /** The root cause that the user chose. Once that has left the list, `choices` has its successor. */
  asked: string;
  aftermath?: Aftermath;
}

export function Causes({ asked, aftermath, ...props }: Props): JSX.Element {
  const { model, choices, choose } = props;
  const { nodes, namespace: home = choices.namespace } = model.view;
  const stale = useContext(StaleSince) !== undefined;
  const workloads = nodes.filter(
    ({ type, namespace }) => type === "workload" && (!choices.namespace || namespace === choices.namespace),
  );
  const causes = causesIn(model, choices.namespace);
  const stuck = workloads.filter(isStuck);
  const shown = causes.filter((each) => each.cause.id === choices.cause || isFound(model, each, choices));
  const holding = new Set(nodes.flatMap(({ edges }) => edges.flatMap(({ to, stops }) => (stops ? to : []))));
  const idle = nodes.filter(
    (node) => node.type === "need" && !isFine(node) && !holding.has(node.id) && passes(model, node, choices),
  );
  return (
    <>
      <div class="summary">
        <h2>
          <Icon state={stuck.length > 0 ? "failed" : causes.length > 0 ? "warning" : stale ? "unknown" : "ready"} />
          {stuck.length > 0 ? `${plural(stuck.length, "workload")} stuck` : `Nothing ${stale ? "was" : "is"} held`}
          {choices.namespace && ` in ${choices.namespace}`}
        </h2>
        <p class="muted">
          {causes.length > 0
            ? `${plural(causes.length, "root cause")} · ${describeHolds(stuck)}`
            : `${workloads.filter(isFine).length.toLocaleString("en")} of ${plural(workloads.length, "workload")} ready`}
          {shown.length < causes.length && ` · ${causes.length - shown.length} filtered out`}
        </p>
      </div>
      <ul class="cards" aria-label="Root causes">
        {asked && !model.causeOf(asked) && <FormerCause id={asked} aftermath={aftermath} {...props} />}
        {shown.map(
          (each, index) =>
            (index < SHOWN || each.cause.id === choices.cause) && (
              <CauseCard key={each.cause.id} {...each} {...props} />
            ),
        )}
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
      {causes.length + idle.length === 0 &&
        !stale &&
        !choices.q &&
        !choices.state &&
        nodes.some(({ type }) => type === "need") && (
          <p class="muted hint">
            Every need is met. Choose a workload to see what it needs and what needs it, or open the timeline to see
            where start-up time went.
          </p>
        )}
    </>
  );
}
