import type { KubeObject } from "../api/object.ts";
import { JOBS, sameType } from "../api/resource.ts";
import { narrowing } from "../engine/caches/caches.ts";
import type { Context } from "../engine/evaluation/context.ts";
import type { Engine } from "../engine/engine.ts";
import { summarize, type Summary } from "../engine/evaluation/summary.ts";
import type { Client } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import type { Need } from "../needs/need.ts";
import { finished } from "../readiness/kinds/job.ts";

/**
 * Remembers each Job of a need that ends during a wait, and gives the `recall` that puts it back once it is deleted.
 * A short `ttlSecondsAfterFinished` or a Helm hook deletes a Job before the live look that decides, and `wait` would
 * never end. A Job that had ended before is not remembered: it may be the last release's, deleted to be run again.
 */
export function watchFinishedJobs(
  client: Client,
  engine: Engine,
  need: Need,
  home: string,
  onChange: () => void,
  closed: AbortSignal,
): Context["recall"] {
  if (need.kind !== "object" || need.allNamespaces || need.tests.some(({ kind }) => kind === "delete"))
    return undefined;
  const type = engine.types.discovery.served?.resolve(need.type).resource;
  if (!type || !sameType(type, JOBS)) return undefined;

  const { tests } = need;
  const ended = new Map<string, Summary>();
  const running = new Set<string>();
  function note(job: KubeObject): undefined {
    const { name = "", uid = "" } = job.metadata ?? {};
    if (finished(job).state !== "ready") {
      running.add(uid);
      // A new run under the same name replaces the old one.
      if (ended.delete(name)) onChange();
      return;
    }
    if (!running.delete(uid)) return;
    const standing = { ...job, metadata: { ...job.metadata, deletionTimestamp: undefined } };
    ended.set(name, summarize(JOBS, standing, tests));
    onChange();
  }
  const scope = { resource: JOBS, namespace: need.namespace ?? home, ...narrowing({ resource: JOBS, ...need }) };
  const watch = new Informer(client, scope, { project: note });
  watch.start();
  closed.addEventListener("abort", () => watch.stop());

  return (_need, _namespace, found) => {
    const jobs = new Map(ended);
    for (const job of found)
      if (job.verdict.state === "ready" || ended.get(job.name)?.uid !== job.uid) jobs.set(job.name, job);
    return [...jobs.values()];
  };
}
