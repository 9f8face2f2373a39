import type { KubeObject } from "../api/object.ts";
import { CRDS, groupVersion, pathOf, type Resource, sameType, SECRETS } from "../api/resource.ts";
import { eachInSlices } from "../util/timing.ts";
import { type Client, hasCode } from "./client.ts";

/** Which objects of one type. */
export interface Scope {
  resource: Resource;
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** Always so for Secrets, unless the resource has `withData`. */
  metadataOnly?: boolean;
  pageSize?: number;
}

interface Page {
  metadata?: { resourceVersion?: string; continue?: string };
  items?: KubeObject[] | null;
}

/** The gate answers no admission while it parses a page, so pages are small by default. */
function limitOf({ resource, metadataOnly, pageSize = 250 }: Scope): number {
  // A CRD can be a hundred times the size of a pod.
  return sameType(resource, CRDS) && !metadataOnly ? 20 : pageSize;
}

export function selectors({ name, labelSelector, fieldSelector }: Scope): Record<string, string | undefined> {
  const named = name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  return { labelSelector, fieldSelector: [named, fieldSelector].filter(Boolean).join(",") };
}

export function accept({ resource, metadataOnly }: Scope, suffix: "" | "List" = ""): Record<string, string> {
  const partial = metadataOnly || (sameType(resource, SECRETS) && !resource.withData);
  return partial ? { accept: `application/json;as=PartialObjectMetadata${suffix};g=meta.k8s.io;v=v1` } : {};
}

/** Gives an object its type, which list items lack, and drops the annotation that repeats a Secret's data. */
export function received<T extends KubeObject>(resource: Resource, object: T): T {
  object.apiVersion = groupVersion(resource);
  object.kind = resource.kind;
  if (sameType(resource, SECRETS) && object.metadata?.annotations) {
    const kept = Object.entries(object.metadata.annotations).filter(([key]) => !/last-applied|original/.test(key));
    object.metadata.annotations = Object.fromEntries(kept);
  }
  return object;
}

/** Hands over each object, page by page. Returns the version to watch from. */
export async function listEach(
  client: Client,
  scope: Scope,
  visit: (object: KubeObject) => void,
  signal?: AbortSignal,
  timeoutMs?: number,
): Promise<string | undefined> {
  // Only a page's metadata outlives this call. Items that were kept while the next page arrives would move to the old
  // generation, and a large list would cause a full garbage collection every few seconds.
  async function visitPage(next: string | undefined): Promise<Page["metadata"]> {
    const query = { ...selectors(scope), limit: String(limitOf(scope)), continue: next };
    const options = { query, headers: accept(scope, "List"), signal, timeoutMs };
    const { metadata, items } = await client.get<Page>(pathOf(scope.resource, scope.namespace), options);
    await eachInSlices(items ?? [], (object) => visit(received(scope.resource, object)));
    return metadata;
  }
  let metadata: Page["metadata"];
  do metadata = await visitPage(metadata?.continue);
  while (metadata?.continue);
  return metadata?.resourceVersion;
}

export async function listAll<T extends KubeObject = KubeObject>(client: Client, scope: Scope): Promise<T[]> {
  const objects: T[] = [];
  await listEach(client, scope, (object) => objects.push(object as T));
  return objects;
}

/** One object, or undefined if there is none of that name. */
export async function getOne<T extends KubeObject = KubeObject>(
  client: Client,
  scope: Scope & { name: string },
  signal?: AbortSignal,
): Promise<T | undefined> {
  try {
    const path = pathOf(scope.resource, scope.namespace, scope.name);
    return received(scope.resource, await client.get<T>(path, { headers: accept(scope), signal }));
  } catch (error) {
    // A 404 that names no object means that the type is not served.
    if (hasCode(error, 404) && error.status.details?.name === scope.name) return undefined;
    throw error;
  }
}

/** As `listEach`, but a scope with a name takes a `get`, which a Role may grant without `list`. */
export async function listOrGet(client: Client, scope: Scope, visit: (object: KubeObject) => void): Promise<void> {
  const { name } = scope;
  if (name === undefined) return void (await listEach(client, scope, visit));
  const object = await getOne(client, { ...scope, name });
  if (object) visit(object);
}
