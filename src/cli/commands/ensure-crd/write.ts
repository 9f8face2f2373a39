import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../../api/object.ts";
import { CRDS, pathOf } from "../../../api/resource.ts";
import { seen } from "../../../core/binding/finding.ts";
import { hasCode, type Client } from "../../../kube/client.ts";
import { Discovery } from "../../../kube/discovery.ts";
import { getOne } from "../../../kube/list.ts";
import { conditionOf } from "../../../readiness/conditions.ts";
import { at, isFields } from "../../../readiness/fields.ts";
import { CliError, EXIT } from "../../../util/errors.ts";
import { backoff, pause } from "../../../util/timing.ts";
import { assertNoObjects, forgetRetired, retiredVersions, withRetired } from "./retire.ts";
import { untilServed } from "./served.ts";

export interface Written {
  action: "created" | "updated" | "unchanged";
  stored: KubeObject;
}

/** Creates or replaces a CRD, starting over whenever someone else writes it first. */
export async function writeCrd(
  client: Client,
  name: string,
  crd: KubeObject,
  dryRun: boolean,
  stop: AbortSignal,
): Promise<Written> {
  // Strict, as in kubectl: a misspelt field is refused instead of dropped.
  const options = {
    query: { fieldManager: "kubeneeds", fieldValidation: "Strict", dryRun: dryRun ? "All" : undefined },
    timeoutMs: 30_000,
  };
  for (let tries = 1; ; tries++) {
    const existing = await getOne(client, { resource: CRDS, name });
    const leaving = existing?.metadata?.deletionTimestamp !== undefined;
    try {
      if (!existing) return { action: "created", stored: await client.post(pathOf(CRDS), merged(crd, {}), options) };
      if (!leaving) {
        const retires = retiredVersions(existing, crd).length > 0;
        if (retires) await assertNoObjects(client, existing, crd);
        const next = merged(retires ? withRetired(existing, crd) : crd, existing);
        const stored = await client.put<KubeObject>(pathOf(CRDS, undefined, name), next, options);
        if (retires) return dryRun ? { action: "updated", stored } : await finishRetiring(client, name, crd, stop);
        const content = ({ spec, metadata }: KubeObject) => [spec, metadata?.labels, metadata?.annotations];
        return { action: isDeepStrictEqual(content(stored), content(existing)) ? "unchanged" : "updated", stored };
      }
    } catch (error) {
      if (!hasCode(error, 404, 409, 429)) throw error;
    }
    await pause(backoff(tries - 1, 1000), stop);
    if (stop.aborted) throw new CliError(leaving ? "it is still being deleted" : "others keep changing it", EXIT.unmet);
  }
}

/** The storage version has moved. Until the API server has taken that in, an object can still be created in the old one. */
async function finishRetiring(client: Client, name: string, crd: KubeObject, stop: AbortSignal): Promise<Written> {
  const outcome = await untilServed(client, new Discovery(client), name, true, stop);
  const interim = await getOne(client, { resource: CRDS, name });
  if (outcome.state !== "ready" || !interim)
    throw new CliError(`its old version is not retired yet: ${seen(outcome)}`, EXIT.unmet);
  await assertNoObjects(client, interim, crd);
  await forgetRetired(client, interim, crd);
  return { ...(await writeCrd(client, name, crd, false, stop)), action: "updated" };
}

/** The file's spec, with what others have added: labels, annotations, finalizers and an injected caBundle. */
function merged({ apiVersion, kind, metadata, spec }: KubeObject, existing: KubeObject): KubeObject {
  const path = ["conversion", "webhook", "clientConfig"];
  const copy = structuredClone(spec);
  const client = at(copy, ...path);
  if (isFields(client)) client.caBundle ||= at(existing.spec, ...path, "caBundle");
  const labels = { ...existing.metadata?.labels, ...metadata?.labels };
  const annotations = { ...existing.metadata?.annotations, ...metadata?.annotations };
  return {
    apiVersion,
    kind,
    metadata: { ...existing.metadata, name: metadata?.name, labels, annotations },
    spec: copy,
  };
}

/** Deletes a CRD that this run created, unless it has become Established: from then on it may hold objects. */
export async function removeUnestablished(client: Client, created: KubeObject): Promise<boolean> {
  const { name = "", uid } = created.metadata ?? {};
  for (let tries = 1; ; tries++) {
    const now = await getOne(client, { resource: CRDS, name });
    if (!now || now.metadata?.uid !== uid || conditionOf(now, "Established")?.status === "True") return false;
    try {
      const preconditions = { uid, resourceVersion: now.metadata?.resourceVersion };
      await client.delete(pathOf(CRDS, undefined, name), { apiVersion: "v1", kind: "DeleteOptions", preconditions });
      return true;
    } catch (error) {
      if (!hasCode(error, 409) || tries === 5) throw error;
    }
  }
}
