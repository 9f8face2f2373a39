import type { JSX } from "preact";
import type { Update, ViewState } from "../view.ts";
import type { Choices, Choose } from "./hooks.ts";
import { Age, Badge, wordOf } from "./parts.tsx";

const CLUSTER_STATES: ViewState[] = ["held", "refused", "waiting", "missing", "failed", "unknown", "ready"];
const FILE_STATES: ViewState[] = ["error", "warning", "declared", "external"];

interface Props {
  update: Update;
  connected: boolean;
  choices: Choices;
  choose: Choose;
}

export function Header({ update: { view, lost }, connected, choices, choose }: Props): JSX.Element {
  const namespaces = new Set([...view.nodes.flatMap(({ namespace }) => namespace ?? []), choices.namespace]);
  namespaces.delete("");
  const tab = (id: string, label: string): JSX.Element => (
    <button
      type="button"
      aria-pressed={(choices.view === "timeline") === (id === "timeline")}
      onClick={() => choose({ view: id })}
    >
      {label}
    </button>
  );
  return (
    <header>
      <div class="brand">
        <img src="icon.svg" alt="" width="24" height="24" />
        <h1>kubeneeds</h1>
        <span class="muted scope">
          {view.title}
          {view.timeline && ` · ${view.namespace ?? "all namespaces"}`}
        </span>
      </div>
      {view.timeline && (
        <nav class="tabs" aria-label="View">
          {tab("", "Graph")}
          {tab("timeline", "Timeline")}
        </nav>
      )}
      <div class="filters" role="search">
        <input
          id="search"
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="Search  ( / )"
          value={choices.q}
          onInput={({ currentTarget }) => choose({ q: currentTarget.value })}
        />
        <select
          aria-label="Namespace"
          value={choices.namespace}
          onChange={({ currentTarget }) => choose({ namespace: currentTarget.value })}
        >
          <option value="">Any namespace</option>
          {[...namespaces].sort(new Intl.Collator("en", { numeric: true }).compare).map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <select
          aria-label="State"
          value={choices.state}
          onChange={({ currentTarget }) => choose({ state: currentTarget.value })}
        >
          <option value="">Any state</option>
          {view.timeline && <option value="unhealthy">not ready</option>}
          {(view.timeline ? CLUSTER_STATES : FILE_STATES).map((state) => (
            <option value={state}>{wordOf(state)}</option>
          ))}
        </select>
      </div>
      <span role="status">
        {!connected || lost ? (
          <Badge state="failed" word="Out of date" />
        ) : view.timeline ? (
          <Badge state="ready" word="Live" />
        ) : (
          <Badge state="declared" word="No cluster" />
        )}
      </span>
    </header>
  );
}

export function Banner({ update, connected }: { update?: Update; connected: boolean }): JSX.Element | null {
  if (!connected) {
    return (
      <p class="banner" role="alert">
        <strong>Lost contact with kubeneeds ui.</strong> If it has stopped, run it again and open the new URL.
      </p>
    );
  }
  if (!update?.lost) return null;
  return (
    <p class="banner" role="alert">
      <strong>{update.view.timeline ? "Lost the cluster:" : "Cannot read the files:"}</strong> {update.lost.reason}.
      Trying again.{" "}
      <span aria-live="off">
        This is how things stood <Age since={update.lost.since} /> ago.
      </span>
    </p>
  );
}
