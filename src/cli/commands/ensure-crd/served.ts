import { isDeepStrictEqual } from "node:util";
import { CRDS } from "../../../api/resource.ts";
import { problemOf, unreachable, type Outcome } from "../../../engine/evaluation/reader.ts";
import type { Client } from "../../../kube/client.ts";
import type { Discovery } from "../../../kube/discovery.ts";
import { getOne } from "../../../kube/list.ts";
import { at, listAt, textAt } from "../../../readiness/fields.ts";
import { judge } from "../../../readiness/judge.ts";
import { backoff, pause } from "../../../util/timing.ts";

/** A CRD's conditions have no observedGeneration, so just after an update a conflict may be the old spec's. */
const STALE_STATUS_MS = 2000;

/** Waits until a CRD is served, has failed, or `stop` aborts, and gives its last state. */
export async function untilServed(
  client: Client,
  discovery: Discovery,
  name: string,
  updated: boolean,
  stop: AbortSignal,
): Promise<Outcome> {
  const trustFailureAt = Date.now() + (updated ? STALE_STATUS_MS : 0);
  for (let looks = 0; ; looks++) {
    const outcome = await look(client, discovery, name).catch((error) => problemOf(error, CRDS));
    const final =
      outcome.state === "ready" ||
      outcome.state === "missing" ||
      (outcome.state === "failed" && Date.now() >= trustFailureAt);
    if (final || stop.aborted) return outcome;
    await pause(backoff(looks - 1, 1000), stop);
  }
}

/** The default test, and more: after an update, the old names and versions are still Established and served. */
async function look(client: Client, discovery: Discovery, name: string): Promise<Outcome> {
  const crd = await getOne(client, { resource: CRDS, name });
  if (!crd) return { state: "missing", reason: "someone has deleted it" };
  const { state, reason, detail } = judge(crd);
  if (state !== "ready") return { state, reason, detail };
  if (!isDeepStrictEqual(at(crd.spec, "names"), at(crd.status, "acceptedNames")))
    return { state: "waiting", reason: "its names are not accepted yet" };

  await discovery.refresh();
  if (discovery.error) return unreachable(discovery.error);
  const served = discovery.served?.types
    .filter(({ group, plural }) => `${plural}.${group}` === name)
    .map(({ version }) => version);
  const wanted = listAt(crd.spec, "versions")
    .filter((version) => at(version, "served"))
    .map((version) => textAt(version, "name"));
  const lacking = wanted.filter((version) => !served?.includes(version));
  if (lacking.length > 0)
    return { state: "waiting", reason: "not served by discovery yet", detail: lacking.join(", ") };
  return {
    state: "ready",
    reason: wanted.length > 0 ? `established, and served as ${wanted.join(", ")}` : "established; it serves no version",
  };
}
