// Serves a Store to the gate, in place of its client of the API server.
import { PassThrough, Readable } from "node:stream";
import * as known from "../../../src/api/resource.ts";
import { ApiError, TIMINGS } from "../../../src/kube/client.ts";
import { matches, parseSelector } from "../../../src/needs/selector.ts";
import type { Json } from "../../sandbox/api.ts";
import { copy, NAMESPACE, type Store } from "./store.ts";

const TYPES: known.Resource[] = Object.values(known).filter((each: Json) => each.plural) as Json;

function discovery(core: boolean): string {
  const items = [...new Set(TYPES.map(({ group }) => group))]
    .filter((name) => (name === "") === core)
    .map((name) => {
      const types = TYPES.filter(({ group }) => group === name);
      const resources = types.map(({ plural, kind, namespaced }) => ({
        resource: plural,
        scope: namespaced ? "Namespaced" : "Cluster",
        responseKind: { kind },
      }));
      return { metadata: { name }, versions: [{ version: types[0]!.version, resources }] };
    });
  return JSON.stringify({ items });
}
const DISCOVERY: Record<string, string> = { "/api": discovery(true), "/apis": discovery(false) };

function parse(path: string) {
  const [, plural, name] = /\/v1\w*(?:\/namespaces\/[^/]+(?=\/))?\/(\w+)\/?([^/]+)?/.exec(path)!;
  const type = TYPES.find((each) => each.plural === plural);
  if (!type) throw new ApiError(404, `the simulation does not serve ${path}`);
  return { type, kind: type.kind, name };
}

function selector(path: string, { labelSelector, fieldSelector = "" }: Json = {}): (object: Json) => boolean {
  const { kind } = parse(path);
  const labels = labelSelector ? parseSelector(labelSelector) : [];
  const fields: string[][] = fieldSelector
    .split(",")
    .filter(Boolean)
    .map((term: string) => term.split("="));
  const has = (object: Json, [field, value]: string[]) =>
    (field!.split(".").reduce((part, key) => part?.[key], object) ?? "") === value;
  return (object) =>
    object.kind === kind && matches(labels, object.metadata.labels) && fields.every((field) => has(object, field));
}

/** A merge patch. A strategic one also merges conditions by type, and can delete a scheduling gate. */
export function merge(target: Json, patch: Json, strategic = false): void {
  for (const [key, value] of Object.entries<Json>(patch)) {
    if (value === null || (strategic && key === "schedulingGates")) delete target[key];
    else if (strategic && key === "conditions") {
      const byType = new Map<string, Json>((target[key] ?? []).map((each: Json) => [each.type, each]));
      for (const each of value) byType.set(each.type, { ...byType.get(each.type), ...each });
      target[key] = [...byType.values()];
    } else if (typeof value === "object" && !Array.isArray(value)) merge((target[key] ??= {}), value, strategic);
    else if (value !== undefined) target[key] = value;
  }
}

/** `isBroken` says whether writes of a kind fail at the moment. */
export function clientOf(store: Store, isBroken: (kind: string) => boolean): Json {
  function existing(path: string, { uid, resourceVersion }: Json = {}, writes = false): Json {
    const { kind, name } = parse(path);
    if (writes && isBroken(kind)) throw new ApiError(500, "injected fault");
    const found = store.find(kind, name!);
    if (!found) throw new ApiError(404, "not found", undefined, { details: { name } });
    if (uid && uid !== found.metadata.uid)
      throw new ApiError(422, "immutable", undefined, { details: { causes: [{ field: "metadata.uid" }] } });
    if (resourceVersion && resourceVersion !== found.metadata.resourceVersion) throw new ApiError(409, "modified");
    return found;
  }

  function watch(path: string, { query, signal }: Json): PassThrough {
    const [stream, selects, shown] = [new PassThrough(), selector(path, query), new Set<Json>()];
    const listener = (object: Json, deleted = false) => {
      const inside = !deleted && selects(object);
      const type = inside ? (shown.has(object) ? "MODIFIED" : "ADDED") : shown.has(object) && "DELETED";
      shown[inside ? "add" : "delete"](object);
      if (type) stream.write(`${JSON.stringify({ type, object })}\n`);
    };
    for (const object of store.objects.filter(selects)) {
      if (Number(object.metadata.resourceVersion) > Number(query.resourceVersion)) listener(object);
      shown.add(object);
    }
    store.listeners.add(listener);
    signal.addEventListener("abort", () => store.listeners.delete(listener) && stream.end());
    return stream;
  }

  return {
    timings: TIMINGS,
    retry: (attempt: () => unknown) => attempt(),
    async get(path: string, { query }: Json = {}) {
      if (parse(path).name) return copy(existing(path));
      return copy({
        metadata: { resourceVersion: `${store.version}` },
        items: store.objects.filter(selector(path, query)),
      });
    },
    async open(path: string, options: Json) {
      return path in DISCOVERY
        ? Object.assign(Readable.from([DISCOVERY[path]]), { headers: {} })
        : watch(path, options);
    },
    async post(path: string, body: Json) {
      const { kind } = parse(path);
      if (kind === "Event") return body;
      if (store.find(kind, body.metadata.name)) throw new ApiError(409, "exists");
      return copy(store.add({ ...body, metadata: { namespace: NAMESPACE, ...body.metadata } }));
    },
    async put(path: string, body: Json) {
      const found = existing(path, body.metadata, true);
      Object.assign(found, copy({ ...body, metadata: { ...found.metadata, ...body.metadata } }));
      store.commit(found);
      return copy(found);
    },
    async patch(path: string, body: Json, type: string, { query }: Json = {}) {
      const found = existing(path, body.metadata, true);
      if (!query?.dryRun) merge(found, body, type === "strategic");
      store.commit(found);
      return copy(found);
    },
    async delete(path: string, { preconditions }: Json = {}) {
      store.remove(existing(path, preconditions, true));
    },
  };
}
