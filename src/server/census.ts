import { needsOf } from "../controllers/report.ts";
import { stateAt } from "../controllers/state.ts";
import { followedWorkloads } from "../controllers/watches.ts";
import type { BindingResult } from "../core/binding/binding-result.ts";
import { isBlocked } from "../core/binding/decide.ts";
import { eachInSlices } from "../util/timing.ts";
import type { Informers } from "../verdicts/evaluation.ts";

/** No namespace or policy can have this name. */
const OTHER = "_other";

/** The workloads of one namespace that one policy stops. The policy is empty for their own annotations. */
export interface Row {
  namespace: string;
  policy: string;
  held: number;
  refused: number;
  /** When the oldest of the held pods was created, in epoch ms. */
  since: number;
}

export interface Census {
  needs: Map<string, number>;
  held: number;
  refused: number;
  rows: Row[];
}

/** Counts the followed workloads and their needs, from the caches. */
export async function takeCensus(caches: Informers): Promise<Census> {
  const needs = new Map(["ready", "waiting", "missing", "failed", "unknown"].map((state) => [state, 0]));
  const totals = { held: 0, refused: 0 };
  const rows = new Map<string, Row>();
  await eachInSlices(followedWorkloads(caches), (key) => {
    const workload = stateAt(caches, key);
    if (!workload) return;
    for (const { state } of needsOf(workload)) needs.set(state, (needs.get(state) ?? 0) + 1);
    const { namespace } = workload.ref;
    const rowsOf = (results: readonly BindingResult[]): Row[] =>
      results.filter(isBlocked).map(({ requirement: { source } }) => {
        const policy = source.name ?? "";
        const row = rows.get(`${namespace}/${policy}`) ?? { namespace, policy, held: 0, refused: 0, since: Infinity };
        rows.set(`${namespace}/${policy}`, row);
        return row;
      });
    for (const { results, pods } of workload.holds)
      for (const row of rowsOf(results)) for (const { created } of pods) row.since = Math.min(row.since, created);
    for (const [state, evaluations] of [
      ["held", workload.holds],
      ["refused", workload.missing],
    ] as const) {
      const stopping = new Set(evaluations.flatMap(({ results }) => rowsOf(results)));
      for (const row of stopping) row[state]++;
      if (stopping.size > 0) totals[state]++;
    }
  });
  return { needs, ...totals, rows: [...rows.values()] };
}

/** The first `limit` rows by name, so that every replica keeps the same ones, and one more that sums up the rest. */
export function capRows(rows: readonly Row[], limit: number): Row[] {
  const sorted = [...rows].sort((a, b) => a.namespace.localeCompare(b.namespace) || a.policy.localeCompare(b.policy));
  const rest = sorted.splice(limit);
  if (rest.length === 0) return sorted;
  const sum = (field: "held" | "refused"): number => rest.reduce((total, row) => total + row[field], 0);
  const since = rest.reduce((oldest, row) => Math.min(oldest, row.since), Infinity);
  return [...sorted, { namespace: OTHER, policy: OTHER, held: sum("held"), refused: sum("refused"), since }];
}
