import type { JSX } from "preact";
import type { ViewNode } from "../view.ts";
import { describeHolds } from "./holds.ts";
import { isFine, isStuck } from "./model.ts";
import { plural } from "./names.ts";
import {
  Age,
  Badge,
  Commands,
  More,
  Name,
  NameOfId,
  NodeRow,
  type PaneProps,
  Reason,
  Section,
  SHOWN,
  toneOf,
} from "./parts.tsx";
import type { Aftermath, Ranked } from "./ranking.ts";

export function CycleHeading({ path }: { path: string }): JSX.Element {
  return (
    <>
      <span class="heading">
        <span class="name">A cycle</span>
        <Badge state="failed" word="deadlock" />
      </span>
      <span class="reason">{path.replaceAll(" -> ", " → ")}</span>
    </>
  );
}

export function CauseCard({ cause, workloads, model, choices, choose }: PaneProps & Ranked): JSX.Element {
  const node = model.nodes.get(cause.id) as ViewNode;
  const [since] = workloads.flatMap(({ stuckSince }) => stuckSince ?? []).sort();
  const chosen = choices.cause === cause.id;
  const home = model.view.namespace ?? choices.namespace;
  const holds = workloads.some(isStuck);
  const elsewhere = cause.workloads.length - workloads.length;
  return (
    <li class={`card ${holds ? "bad" : toneOf(node.state)} ${chosen ? "chosen" : ""}`}>
      <button
        type="button"
        class="row"
        data-id={`cause ${cause.id}`}
        aria-pressed={chosen}
        onClick={() => choose({ cause: chosen ? "" : cause.id })}
      >
        {cause.cycle ? (
          <CycleHeading path={cause.cycle} />
        ) : (
          <>
            <span class="heading">
              <Name title={node.title} namespace={node.namespace} home={home} />
              <Badge state={node.state} />
            </span>
            <Reason node={node} />
          </>
        )}
        <span class="impact">
          {holds ? "Stops" : "Affects"} <strong>{plural(workloads.length, "workload")}</strong>
          {" · "}
          {describeHolds(workloads)}
          {since && (
            <>
              {" for "}
              <Age since={since} />
            </>
          )}
        </span>
        {elsewhere > 0 && <span class="impact">And {plural(elsewhere, "workload")} in other namespaces</span>}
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

/** For a chosen root cause that has left the list. It is green only if the page can tell that the trouble is over. */
export function FormerCause({
  id,
  aftermath,
  model,
  choose,
}: PaneProps & { id: string; aftermath?: Aftermath }): JSX.Element {
  const left = aftermath?.remaining ?? [];
  const over = aftermath
    ? left.length === 0
    : model.view.nodes.every((node) => node.type !== "workload" || isFine(node));
  const stuck = left.some(isStuck) ? "still stuck" : "not ready";
  return (
    <li class="card">
      <button type="button" class="row" title="Dismiss" onClick={() => choose({ cause: "" })}>
        <span class="heading">
          <NameOfId id={id} />
          {over ? <Badge state="ready" word="over" /> : left.length > 0 && <Badge state="warning" word={stuck} />}
        </span>
        <span class="reason">
          It is no longer a root cause
          {left.length > 0 &&
            `, but ${plural(left.length, "workload")} that it stopped ${left.length === 1 ? "is" : "are"} not ready`}
          .{aftermath?.successor && " The present cause is chosen in its place."}
        </span>
      </button>
    </li>
  );
}
