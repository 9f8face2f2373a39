import { type BindingResult, resultOf } from "../core/binding/binding-result.ts";
import type { Binding } from "../core/binding/bindings.ts";
import { newRevisionBindings, waitsForGood } from "../core/binding/new-revision.ts";
import type { Policy } from "../core/policies/needs-policy.ts";
import { type Workload, workloadOf } from "../core/workloads/workload.ts";
import type { TraceReader } from "../diagnosis/trace-reader.ts";
import { Tracer } from "../diagnosis/tracer.ts";
import { WorkloadIndex, type WorkloadSummary } from "../diagnosis/workload-index.ts";
import { checksOf } from "../engine/evaluation/checks.ts";
import { evaluate } from "../engine/evaluation/evaluate.ts";
import type { Reader } from "../engine/evaluation/reader.ts";
import type { Deps } from "../informers/deps.ts";
import { cached } from "../util/maps.ts";
import { printable } from "../util/text.ts";
import { before } from "../util/timing.ts";
import type { Subject } from "./subject.ts";

type Sources = Pick<Deps, "engine" | "workloads" | "policies" | "tenancy" | "clock">;

/** The search gives up past either limit, since it delays an apply for the sake of a warning. */
const SEARCH_MS = 1000;
const MAX_WORKLOADS = 200;

/**
 * Warns when an update adds a need that is met now, but whose provider in turn needs this workload. Nothing is held
 * while both run, so the deadlock would show only when both have to start again. A create, and an update that adds no
 * need, cost nothing.
 */
export async function newCycleWarnings(
  deps: Sources,
  subject: Subject,
  results: readonly BindingResult[],
  deadline: number,
): Promise<string[]> {
  const { namespace, self, old, situation } = subject;
  if (!old || !subject.declarationChanged || situation.extraKind || situation.madeBy === "controller") return [];
  const had = new Set(blockingOf(namespace, workloadOf(old)).flatMap(({ needs }) => needs.map(({ text }) => text)));
  // A cycle through an unmet need stops the workload at once, and its NeedsStatus then shows that cycle.
  const unmet = new Set(results.flatMap((result) => result.unmet.map(({ need }) => need.text)));
  const added = blockingOf(namespace, self)
    .map((binding) => ({ ...binding, needs: binding.needs.filter(({ text }) => !had.has(text) && !unmet.has(text)) }))
    .filter(({ needs }) => needs.length > 0);
  if (added.length === 0) return [];

  const until = Math.min(deadline, deps.clock.now() + SEARCH_MS);
  const tracer = new Tracer(readerFor(deps, self, added, until), { whole: true, tenantsOnly: true });
  const node = tracer.workload(namespace, self);
  const path = await before(
    until,
    tracer.complete().then(() => tracer.cyclesOnRestart().get(node)?.path),
  );
  if (!path) return [];
  const effect = "they run now, but once all of them are down none can start; remove one of these needs";
  return [`the needs of ${situation.title} now form a cycle: ${printable(path, 1000)}; ${effect}`];
}

function blockingOf(namespace: string, workload: Workload, policies: readonly Policy[] = []): Binding[] {
  return newRevisionBindings(namespace, workload, policies).filter(({ requirement }) => waitsForGood(requirement));
}

/** The cluster as if every workload had to start again, with `added` as all that `self` needs. */
function readerFor(deps: Sources, self: Workload, added: Binding[], deadline: number): TraceReader {
  const { engine, workloads, policies, tenancy } = deps;
  const indexes = new Map<string, WorkloadIndex>();
  let visited = 0;
  const cachesFirst = (live: Reader): Reader => ({
    ...live,
    list(query) {
      const known = engine.caches.peek(query);
      return known?.value ? known : live.list(query);
    },
    // Only who provides a need matters here, and a probe cannot tell that.
    dial: undefined,
  });
  const look: TraceReader["look"] = (run) => engine.live.settle((live) => run(cachesFirst(live)), deadline, true);
  return {
    look,
    resolve: (type) => engine.types.discovery.served?.resolve(type).resource,
    workloads: async (namespace) =>
      cached(
        indexes,
        namespace,
        () => new WorkloadIndex(namespace, [...workloads.all(namespace)] as WorkloadSummary[], []),
      ),
    async standing(namespace, workload) {
      if (++visited > MAX_WORKLOADS || deps.clock.now() > deadline) return { results: [] };
      const bound =
        workload.uid === self.uid ? added : blockingOf(namespace, workload, policies.inForce(namespace).all);
      const declared = await look((reader) =>
        checksOf(bound, tenancy).map(({ binding, needs, context }) =>
          resultOf(
            binding,
            needs.map((need) => evaluate(need, reader, { ...context, allProviders: true })),
          ),
        ),
      );
      return { results: [], declared };
    },
    // The tracer reads pods, and what they lack, only in a namespace that it diagnoses.
    diagnoses: () => false,
    pods: async () => undefined,
    lister: { list: async () => [] },
  };
}
