import type { KubeObject } from "../../../api/object.ts";
import { CRDS, pathOf } from "../../../api/resource.ts";
import { type Client, hasCode } from "../../../kube/client.ts";
import { accept } from "../../../kube/list.ts";
import { at, listAt, textAt } from "../../../readiness/fields.ts";
import { CliError, EXIT } from "../../../util/errors.ts";

// The API server refuses to drop a version that is in `status.storedVersions`, because it could not read an object that
// is still stored in it. Nothing says in which version an object is stored, so only a kind with no objects is surely safe.

const versionsOf = ({ spec }: KubeObject) => listAt(spec, "versions");
const namesIn = (crd: KubeObject) => versionsOf(crd).map((version) => textAt(version, "name"));
const storedIn = ({ status }: KubeObject) => listAt(status, "storedVersions").map(String);
const storageOf = (crd: KubeObject) =>
  textAt(
    versionsOf(crd).find((version) => at(version, "storage")),
    "name",
  );

/** The versions that objects were once stored in, and that the new definition lacks. */
export function retiredVersions(existing: KubeObject, wanted: KubeObject): string[] {
  return storedIn(existing).filter((name) => !namesIn(wanted).includes(name));
}

/** The new definition with the retired versions still in it, which the API server takes. New objects avoid them. */
export function withRetired(existing: KubeObject, wanted: KubeObject): KubeObject {
  const retired = retiredVersions(existing, wanted);
  const kept = versionsOf(existing).filter((version) => retired.includes(textAt(version, "name")));
  const versions = [...versionsOf(wanted), ...kept.map((version) => ({ ...(version as object), storage: false }))];
  return { ...wanted, spec: { ...(wanted.spec as object), versions } };
}

/** Throws, with the steps to take, unless the kind has no objects. */
export async function assertNoObjects(client: Client, existing: KubeObject, wanted: KubeObject): Promise<void> {
  const served = versionsOf(existing).filter((version) => at(version, "served"));
  // A list in the storage version calls no conversion webhook, which may not be running yet.
  const version = textAt(served.find((each) => at(each, "storage")) ?? served[0], "name");
  if (!version) throw howToRetire(existing, wanted, "it serves no version in which to look for objects");
  const names = { plural: textAt(existing.spec, "names", "plural"), kind: textAt(existing.spec, "names", "kind") };
  const resource = { group: textAt(existing.spec, "group"), version, ...names, namespaced: false };
  const options = { query: { limit: "1" }, headers: accept({ resource, metadataOnly: true }, "List") };
  const { items } = await client
    .get<{ items?: unknown[] | null }>(pathOf(resource), options)
    .catch((error: unknown) => {
      throw hasCode(error, 403) ? howToRetire(existing, wanted, "you may not list its objects") : error;
    });
  if (items?.length) throw howToRetire(existing, wanted, "it has objects");
}

/** Fails with a conflict if the CRD has changed since `existing` was read. */
export async function forgetRetired(client: Client, existing: KubeObject, wanted: KubeObject): Promise<void> {
  const { name, resourceVersion } = existing.metadata ?? {};
  const patch = { metadata: { resourceVersion }, status: { storedVersions: [storageOf(wanted)] } };
  await client.patch(pathOf(CRDS, undefined, name, "status"), patch, "merge");
}

function howToRetire(existing: KubeObject, wanted: KubeObject, cause: string): CliError {
  const [name, storage] = [existing.metadata?.name, storageOf(wanted)];
  const retired = retiredVersions(existing, wanted).join(", ");
  const current = storageOf(existing);
  const isStoringKept = namesIn(wanted).includes(current);
  const status = JSON.stringify({ status: { storedVersions: [isStoringKept ? current : storage] } });
  const steps = [
    ...(isStoringKept ? [] : [`apply a definition that still lists ${retired}, with storage: true on ${storage}`]),
    `rewrite the objects: kubectl get ${name} -A -o json | kubectl replace -f -`,
    `record that: kubectl patch crd ${name} --subresource=status --type=merge -p '${status}'`,
    "run this again",
  ];
  const list = steps.map((step, index) => `(${index + 1}) ${step}`).join(" ");
  return new CliError(
    `objects may still be stored in ${retired}, and ${cause}. To retire ${retired}: ${list}`,
    EXIT.unmet,
  );
}
