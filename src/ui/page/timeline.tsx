import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { barsOf, describeBar, formatDuration, spanOf } from "../../inspect/timeline/bars.ts";
import { criticalPath, describeLink, describePath, type Link } from "../../inspect/timeline/critical-path.ts";
import type { StartUp } from "../../inspect/timeline/types.ts";
import { NoMatch } from "./graph.tsx";
import { type Choose, useNow } from "./hooks.ts";
import { More, Name, type PaneProps } from "./parts.tsx";
import { boxesFound } from "./search.ts";

const SHOWN = 150;
/** In seconds. The axis takes the first that gives it at most five steps. */
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];

interface Props extends PaneProps {
  timeline: StartUp[] | "unread";
}

function CriticalPath({ path, home, choose }: { path: Link[]; home?: string; choose: Choose }): JSX.Element {
  return (
    <section class="critical">
      <h2>
        <span class="mark" aria-hidden="true">
          ◆
        </span>{" "}
        Critical path: {describePath(path)} <span class="muted">· what each link added</span>
      </h2>
      <ol>
        {path.map((link) => (
          <li key={link.id}>
            <button type="button" data-id={`link ${link.id}`} onClick={() => choose({ node: link.id })}>
              <Name title={link.title} namespace={link.namespace} home={home} />{" "}
              <strong class={link.added === undefined ? "muted" : ""}>{describeLink(link)}</strong>
            </button>
          </li>
        ))}
      </ol>
    </section>
  );
}

export function TimelineView({ model, timeline: workloads, choices, choose }: Props): JSX.Element {
  const now = useNow();
  useEffect(() => {
    // The banner says when contact is lost, and the next update asks again.
    if (workloads === "unread") fetch("timeline").catch(() => {});
  }, [model]);
  if (workloads === "unread") return <p class="empty muted">Reading the times…</p>;
  if (workloads.length === 0)
    return (
      <div class="empty">
        <h2>No workload has started here yet</h2>
      </div>
    );
  const found = boxesFound(model, choices);
  const matching = workloads.filter(({ id }) => found.has(id));
  if (matching.length === 0) return <NoMatch choose={choose} />;
  const chosen = workloads.filter(({ id }) => id === choices.node);
  const path = criticalPath(workloads, chosen.length > 0 ? chosen : matching, now);
  const critical = new Set(path.map(({ id }) => id));
  const rows = barsOf(matching, now).filter(({ startUp }, index) => index < SHOWN || critical.has(startUp.id));
  const seconds = spanOf(rows) / 1000;
  const step = 1000 * (STEPS.find((each) => seconds <= 5 * each) ?? 86_400 * Math.ceil(seconds / 5 / 86_400));
  const ticks = Array.from({ length: Math.ceil((seconds * 1000) / step) }, (_, index) => index * step);
  const percent = (ms: number): string => `${(100 * ms) / (ticks.length * step)}%`;
  const namespaces = new Set(matching.map(({ namespace }) => namespace));
  const home = namespaces.size === 1 ? matching[0]?.namespace : undefined;
  const lit = choices.cause && !choices.node ? model.related(choices.cause) : undefined;
  return (
    <>
      <div class="timeline">
        <CriticalPath path={path} home={home} choose={choose} />
        <table>
          <thead>
            <tr>
              <th scope="col">Workload</th>
              <th scope="col" class="axis">
                {ticks.map((tick) => (
                  <span style={{ width: percent(step) }}>{formatDuration(tick)}</span>
                ))}
              </th>
              <th scope="col">Time</th>
              <th scope="col">Last need</th>
            </tr>
          </thead>
          <tbody>
            {rows.flatMap((bar, index) => {
              const row = bar.startUp;
              const need = row.waitingFor.join(", ") || row.last?.name;
              return [
                bar.origin !== rows[index - 1]?.origin && (
                  <tr key={bar.origin} class="origin">
                    <td colSpan={4}>
                      From {new Date(bar.origin).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" })}
                    </td>
                  </tr>
                ),
                <tr
                  key={row.id}
                  class={`${critical.has(row.id) ? "on-path" : ""} ${row.id === choices.node || lit?.has(row.id) ? "chosen" : ""}`}
                >
                  <th scope="row">
                    <button type="button" data-id={row.id} onClick={() => choose({ node: row.id })}>
                      {critical.has(row.id) && (
                        <span class="mark" role="img" aria-label="On the critical path:">
                          ◆
                        </span>
                      )}
                      <Name title={row.title} namespace={row.namespace} home={home} />
                    </button>
                  </th>
                  <td class="track" style={{ backgroundSize: `${percent(step)} 100%` }}>
                    <span class="bar" style={{ left: percent(bar.offset), width: percent(bar.held + bar.starting) }}>
                      {(bar.held > 0 || row.released === undefined) && (
                        <span class="held" style={{ flexGrow: bar.held || 1 }} />
                      )}
                      {row.released !== undefined && <span class="starting" style={{ flexGrow: bar.starting || 1 }} />}
                    </span>
                  </td>
                  <td>{describeBar(bar)}</td>
                  <td class="muted">{need}</td>
                </tr>,
                ...row.notes.map((note) => (
                  <tr key={row.id + note} class="note">
                    <td />
                    <td colSpan={3}>Note: {note}</td>
                  </tr>
                )),
              ];
            })}
          </tbody>
        </table>
        <More total={matching.length} shown={rows.length} />
      </div>
      <p class="legend muted">
        <span>
          <span class="swatch held" /> held or refused
        </span>
        <span>
          <span class="swatch starting" /> starting
        </span>
        <span>
          <span class="mark" aria-hidden="true">
            ◆
          </span>{" "}
          on the critical path
        </span>
        <span class="aside">Each workload's newest revision, in whole seconds</span>
      </p>
    </>
  );
}
