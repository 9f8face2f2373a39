import type { JSX } from "preact";
import type { ViewNode } from "../view.ts";
import { plural } from "./names.ts";
import { Badge, Icon, More, Name, type PaneProps, SHOWN, toneOf } from "./parts.tsx";
import { passes } from "./search.ts";

/** In place of the root causes, for manifests. `unreadable` says why the files cannot be read as they are now. */
export function Findings({ model, choices, choose, unreadable }: PaneProps & { unreadable?: string }): JSX.Element {
  if (unreadable) {
    return (
      <div class="summary">
        <h2>
          <Icon state="error" />
          The files cannot be checked
        </h2>
        <p class="reason">{unreadable}</p>
        <p class="muted">The graph is that of the last version that could be read.</p>
      </div>
    );
  }
  const nodeOf = (id: string): ViewNode => model.nodes.get(id) as ViewNode;
  const here = ({ namespace }: ViewNode): boolean => !choices.namespace || namespace === choices.namespace;
  const { findings: all = [], nodes } = model.view;
  const findings = all.filter(({ id }) => here(nodeOf(id)));
  const shown = findings.filter(({ id }) => passes(model, nodeOf(id), choices));
  const tally = (type: ViewNode["type"]): string =>
    plural(nodes.filter((node) => node.type === type && here(node)).length, type);
  return (
    <>
      <div class="summary">
        <h2>
          <Icon state={findings[0]?.severity ?? "ready"} />
          {findings.length > 0 ? plural(findings.length, "finding") : "No findings"}
          {choices.namespace && ` in ${choices.namespace}`}
        </h2>
        <p class="muted">
          {tally("workload")} · {tally("need")} · checked as by <code>kubeneeds lint</code>
          {shown.length < findings.length && ` · ${findings.length - shown.length} filtered out`}
        </p>
      </div>
      <ul class="cards" aria-label="Findings">
        {shown.slice(0, SHOWN).map(({ id, object, severity, message, place, rule }) => (
          <li class={`card ${toneOf(severity)}`}>
            <button type="button" class="row" data-id={`${place} ${rule}`} onClick={() => choose({ node: id })}>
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
      {all.length > findings.length && (
        <p class="muted hint">
          There {all.length - findings.length === 1 ? "is" : "are"}{" "}
          {plural(all.length - findings.length, "more finding")} outside this namespace.
        </p>
      )}
    </>
  );
}
