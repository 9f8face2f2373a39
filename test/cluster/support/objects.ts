import { type Answer, type Api, bodyOf, type Json, PATCHES } from "../../sandbox/api.ts";
import { waitFor } from "../../sandbox/eventually.ts";

/** Any object will do as a reference to itself. */
export interface Ref {
  apiVersion: string;
  kind: string;
  metadata?: { name?: string; namespace?: string };
}

export function ref(apiVersion: string, kind: string, namespace?: string, name?: string): Ref {
  return { apiVersion, kind, metadata: { namespace, name } };
}

/** Reads and writes objects of any kind, as the user of `api`. `onCreate` hears of each one made. */
export function objectsThrough(api: Api, onCreate: (object: Ref) => void) {
  const served = new Map<string, Json>();

  async function pathOf({ apiVersion, kind, metadata = {} }: Ref, collection = false): Promise<string> {
    const base = apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const key = `${base}/${kind}`;
    if (!served.has(key)) {
      // A CRD made a moment ago is not served yet.
      const discover = async () => {
        const { resources } = await api.get(base);
        const found = resources.find((resource: Json) => resource.kind === kind && !resource.name.includes("/"));
        if (!found) throw new Error(`${apiVersion} serves no ${kind}`);
        return found;
      };
      served.set(key, await waitFor(discover, { timeoutMs: 10_000 }));
    }
    const { name: plural, namespaced } = served.get(key);
    const scope = namespaced && metadata.namespace ? `/namespaces/${metadata.namespace}` : "";
    return `${base}${scope}/${plural}${collection ? "" : `/${encodeURIComponent(metadata.name ?? "")}`}`;
  }

  function noted(answer: Answer, dryRun: boolean): Answer {
    if (answer.code === 201 && !dryRun) onCreate(answer.body);
    return answer;
  }

  /** Gives the whole answer, refusal or not: `{code, message, warnings, body}`. It does not retry a 429. */
  async function tryCreate(object: Json, { dryRun = false } = {}): Promise<Answer> {
    const path = (await pathOf(object, true)) + (dryRun ? "?dryRun=All" : "");
    return noted(await api.request("POST", path, object), dryRun);
  }

  /** As `tryCreate`, by server-side apply, so it also updates. */
  async function tryApply(object: Json, { dryRun = false } = {}): Promise<Answer> {
    const path = `${await pathOf(object)}?fieldManager=test&force=true${dryRun ? "&dryRun=All" : ""}`;
    return noted(await api.request("PATCH", path, object, PATCHES.apply), dryRun);
  }

  async function tryPatch(target: Ref, patch: unknown, type: keyof typeof PATCHES = "merge"): Promise<Answer> {
    return api.request("PATCH", await pathOf(target), patch, PATCHES[type]);
  }

  /** Undefined if there is none. */
  async function find(target: Ref): Promise<Json> {
    const answer = await api.request("GET", await pathOf(target));
    return answer.code === 404 ? undefined : bodyOf(answer);
  }

  /** Takes `ref(apiVersion, kind, namespace?)`. */
  async function list(type: Ref, labelSelector = ""): Promise<Json[]> {
    const { items } = await api.get(`${await pathOf(type, true)}?${new URLSearchParams({ labelSelector })}`);
    return items.map((item: Json) => ({ apiVersion: type.apiVersion, kind: type.kind, ...item }));
  }

  /** Applies objects in order, throws at a refusal, and gives the last one as stored. */
  async function apply(...objects: Json[]): Promise<Json> {
    let stored;
    for (const object of objects) stored = bodyOf(await tryApply(object));
    return stored;
  }

  /** Deletes, dependents included, without waiting. What is gone already is no error. */
  async function remove(...targets: Ref[]): Promise<void> {
    for (const target of targets) {
      const answer = await api.request("DELETE", `${await pathOf(target)}?propagationPolicy=Background`);
      if (answer.code !== 404) bodyOf(answer);
    }
  }

  return {
    api,
    pathOf,
    tryCreate,
    tryApply,
    tryPatch,
    find,
    list,
    apply,
    remove,
    create: async (object: Json): Promise<Json> => bodyOf(await tryCreate(object)),
    get: async (target: Ref): Promise<Json> => api.get(await pathOf(target)),
    patch: async (...args: Parameters<typeof tryPatch>): Promise<Json> => bodyOf(await tryPatch(...args)),
    patchStatus: async (target: Ref, status: unknown, type: "merge" | "strategic" = "merge"): Promise<Json> =>
      api.patch(`${await pathOf(target)}/status`, { status }, type),
  };
}
