import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { commandLine } from "../../util/command-line.ts";
import { Canvas } from "./canvas.tsx";
import { chooseBoxes } from "./folding.ts";
import type { Choose } from "./hooks.ts";
import type { Model } from "./model.ts";
import { plural } from "./names.ts";
import { Copyable, Icon, type PaneProps } from "./parts.tsx";

function HowToDeclare({ model: { view }, namespace }: { model: Model; namespace?: string }): JSX.Element {
  const where = view.timeline ? (namespace ? `in ${namespace}` : "in this cluster") : "in these files";
  const target = ["deployment/NAME", "-n", namespace ?? "NAMESPACE"];
  return (
    <div class="empty">
      <h2>Nothing {where} declares a need yet</h2>
      <p>Say what a workload needs, and its pods wait until that is ready. In its manifest:</p>
      <Copyable
        label="the annotation"
        text={"metadata:\n  annotations:\n    kubeneeds.io/needs: service/db, job/migrate"}
      />
      {view.timeline && (
        <>
          <p>Or in the cluster, with names of your own:</p>
          <Copyable
            label="the command"
            text={commandLine(["kubectl", "annotate", ...target, "kubeneeds.io/needs=service/OTHER", ...view.flags])}
          />
        </>
      )}
      <p>If init containers do the waiting today, this turns them into needs:</p>
      <Copyable label="the adopt command" text="kubeneeds adopt -f manifests/" />
    </div>
  );
}

export function NoMatch({ choose }: { choose: Choose }): JSX.Element {
  return (
    <div class="empty">
      <h2>Nothing matches</h2>
      <button type="button" class="plain-button" onClick={() => choose({ q: "", namespace: "", state: "" })}>
        Clear the search and filters
      </button>
    </div>
  );
}

export function GraphView({ model, choices, choose }: PaneProps): JSX.Element {
  const { q, namespace, state } = choices;
  const chosen = choices.node || choices.cause;
  const filters = JSON.stringify([q, namespace, state]);
  const before = useRef<{ filters: string; ids: Set<string> } | undefined>(undefined);
  const drawn = useMemo(() => {
    const result = chooseBoxes(
      model,
      choices,
      chosen,
      before.current?.filters === filters ? before.current.ids : undefined,
    );
    before.current = { filters, ids: result.ids };
    return result;
  }, [model, filters, chosen]);

  const { ids, folds, unrelated } = drawn;
  const folded = folds.reduce((sum, { healthy, unhealthy }) => sum + healthy + unhealthy, 0);
  const declares = model.view.nodes.some(
    (node) => node.edges.some(({ sources }) => sources?.length) && (!namespace || node.namespace === namespace),
  );
  const help = <HowToDeclare model={model} namespace={namespace || model.view.namespace} />;
  if (ids.size === 0) return q || state ? <NoMatch choose={choose} /> : help;
  return (
    <>
      <Canvas key={filters} model={model} drawn={drawn} chosen={chosen} open={(id) => choose({ node: id })} />
      {!declares && !q && !state && <div class="below">{help}</div>}
      {folds.length > 0 && (
        <section class="folds" aria-label="Folded workloads">
          <h2>
            {plural(folded, "workload")} folded{" "}
            <span class="muted">· {namespace ? "search to find one" : "choose a namespace to open it"}</span>
          </h2>
          <ul>
            {folds.map(({ namespace: name, healthy, unhealthy }) => (
              <li key={name}>
                <button type="button" onClick={() => choose({ namespace: name })}>
                  <Icon state={unhealthy > 0 ? "warning" : model.view.timeline ? "ready" : "declared"} />
                  {name} <span class="muted">{unhealthy > 0 ? `· ${unhealthy} not ready` : `· ${healthy}`}</span>
                </button>
              </li>
            ))}
          </ul>
        </section>
      )}
      <p class="legend muted">
        <span>Arrows point from a need to what waits for it</span>
        {model.view.timeline && (
          <>
            <span class="key">met</span>
            <span class="key unmet">unmet</span>
          </>
        )}
        {unrelated > 0 && <span class="aside">{plural(unrelated, "unconnected workload")} not drawn</span>}
      </p>
    </>
  );
}
