import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Update } from "../view.ts";
import { Causes } from "./causes.tsx";
import { Details } from "./details.tsx";
import { Findings } from "./findings.tsx";
import { GraphView } from "./graph.tsx";
import { Banner, Header } from "./header.tsx";
import { StaleSince, useAftermath, useChoices, useUpdates } from "./hooks.ts";
import { Model } from "./model.ts";
import { plural } from "./names.ts";
import { useScrollAndFocus } from "./focus.ts";
import { causesIn } from "./ranking.ts";
import { TimelineView } from "./timeline.tsx";

function Page({ update, disconnectedAt }: { update: Update; disconnectedAt?: number }): JSX.Element {
  const [choices, choose] = useChoices();
  const model = useMemo(() => new Model(update.view), [update]);
  const aftermath = useAftermath(model, choices.cause);
  useScrollAndFocus(choices.node, (id) => model.boxesOf(id));

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target instanceof HTMLInputElement) return;
    if (event.key === "Escape") return choose(choices.node ? { node: "" } : { cause: "" });
    if (event.key !== "/") return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  };
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
  const causes = causesIn(model, choices.namespace).length;
  useEffect(() => {
    document.title = causes ? `${plural(causes, "root cause")} · kubeneeds` : "kubeneeds";
  }, [causes]);

  const cause = (model.causeOf(choices.cause) ?? aftermath?.successor)?.id ?? choices.cause;
  const props = { model, choose, choices: { ...choices, cause } };
  const { timeline } = update.view;
  const connected = disconnectedAt === undefined;
  return (
    <>
      <a class="skip" href="#main">
        Skip to the {timeline && choices.view === "timeline" ? "timeline" : "graph"}
      </a>
      <Header update={update} connected={connected} choices={choices} choose={choose} />
      <Banner update={update} connected={connected} />
      <StaleSince.Provider value={update.lost ? Date.parse(update.lost.since) : disconnectedAt}>
        <aside key={choices.node} aria-label={choices.node ? "Details" : "What is wrong"}>
          {choices.node ? (
            <Details model={model} id={choices.node} open={(id) => choose({ node: id })} />
          ) : timeline ? (
            <Causes {...props} asked={choices.cause} aftermath={aftermath} />
          ) : (
            <Findings {...props} unreadable={update.lost?.reason} />
          )}
        </aside>
        <main id="main" tabIndex={-1}>
          {timeline && choices.view === "timeline" ? (
            <TimelineView timeline={timeline} {...props} />
          ) : (
            <GraphView {...props} />
          )}
        </main>
      </StaleSince.Provider>
    </>
  );
}

export function App(): JSX.Element {
  const { update, disconnectedAt } = useUpdates();
  if (update) return <Page update={update} disconnectedAt={disconnectedAt} />;
  return disconnectedAt ? <Banner connected={false} /> : <p class="empty muted">Reading the cluster…</p>;
}
