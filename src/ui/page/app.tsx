import type { JSX } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { focusBox } from "./canvas.tsx";
import { Causes, Findings } from "./causes.tsx";
import { Details } from "./details.tsx";
import { GraphView } from "./graph.tsx";
import { Banner, Header } from "./header.tsx";
import { useChoices, useUpdates } from "./hooks.ts";
import { Model } from "./model.ts";
import { plural } from "./parts.tsx";
import { TimelineView } from "./timeline.tsx";

export function App(): JSX.Element {
  const { update, connected } = useUpdates();
  const [choices, choose] = useChoices();
  const model = useMemo(() => update && new Model(update.view), [update]);
  const open = (id: string): void => {
    choose({ node: id });
    if (!id) focusBox(model?.boxesOf(choices.node)[0] ?? "");
  };

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.target instanceof HTMLInputElement) return;
    if (event.key === "Escape") return choices.node ? open("") : choose({ cause: "" });
    if (event.key !== "/") return;
    event.preventDefault();
    document.getElementById("search")?.focus();
  };
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  });
  const causes = update?.view.causes.length;
  useEffect(() => {
    document.title = causes ? `${plural(causes, "root cause")} · kubeneeds` : "kubeneeds";
  }, [causes]);

  if (!update || !model)
    return connected ? <p class="empty muted">Reading the cluster…</p> : <Banner connected={false} />;
  const props = { model, choices, choose };
  const { timeline } = update.view;
  return (
    <>
      <a class="skip" href="#main">
        Skip to the {timeline && choices.view === "timeline" ? "timeline" : "graph"}
      </a>
      <Header update={update} connected={connected} choices={choices} choose={choose} />
      <Banner update={update} connected={connected} />
      <aside key={choices.node} aria-label={choices.node ? "Details" : "What is wrong"}>
        {choices.node ? (
          <Details model={model} id={choices.node} open={open} />
        ) : timeline ? (
          <Causes {...props} />
        ) : (
          <Findings {...props} />
        )}
      </aside>
      <main id="main" tabIndex={-1}>
        {timeline && choices.view === "timeline" ? (
          <TimelineView timeline={timeline} {...props} />
        ) : (
          <GraphView {...props} />
        )}
      </main>
    </>
  );
}
