// The real controllers and caches on a client that keeps objects in memory, and a clock that a test moves. The cluster
// suite proves the features; this pins orders and timings that a real API server cannot be made to show.
import { PassThrough, Readable } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Manager } from "../../../src/controllers/manager.ts";
import { createDeps } from "../../../src/informers/deps.ts";
import { ApiError, TIMINGS } from "../../../src/kube/client.ts";
import { SILENT } from "../../../src/util/log.ts";
import { deployment, replicaSet } from "../../cluster/support/builders.ts";
import { waitFor } from "../../sandbox/eventually.ts";
import { recordOf } from "../../../src/core/binding/bindings.ts";
import { newPod } from "../../../src/core/binding/dependents.ts";
import { podOf, workloadOf } from "../../../src/core/workloads/workload.ts";

export const NS = "shop";

export function manualClock() {
  let now = Date.now();
  const timers = new Set<{ at: number; run: () => void }>();
  return {
    now: () => now,
    after(ms: number, run: () => void) {
      const timer = { at: now + ms, run };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
    /** Moves on, and lets the work that became due run. */
    async advance(ms: number) {
      now += ms;
      for (const timer of [...timers]) if (timer.at <= now && timers.delete(timer)) timer.run();
      for (let turn = 0; turn < 20; turn++) await nextTurn();
    },
  };
}

function merged(old, patch) {
  if (typeof patch !== "object" || patch === null || Array.isArray(patch)) return patch;
  const result = { ...old };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

function fakeClient() {
  const objects = new Map();
  const watches = new Set<{ plural: string; query; stream: PassThrough }>();
  const requests = [];
  /** `before` may delay or refuse a request. A watch of a type in `stalled` misses events. */
  const hooks = { before: async (request) => void request, stalled: new Set<string>() };
  let version = 0;
  const parse = (path: string) => {
    const [, plural, name, subresource] =
      /^\/apis?(?:\/[a-z0-9.]+)?\/v1\w*(?:\/namespaces\/shop(?=\/))?\/(\w+)\/?([^/]+)?\/?(\w+)?/.exec(path);
    return { plural, name, subresource };
  };
  const selected = (object, query) => !query?.labelSelector || object.metadata.labels?.["kubeneeds.io/held"];
  function store(
    plural: string,
    object,
    type = objects.has(`${plural}/${object.metadata.name}`) ? "MODIFIED" : "ADDED",
  ) {
    const { name } = object.metadata;
    const metadata = {
      uid: `uid-${name}`,
      generation: 1,
      creationTimestamp: new Date().toISOString(),
      ...object.metadata,
    };
    const stored = { ...object, metadata: { ...metadata, resourceVersion: `${++version}` } };
    if (type === "DELETED") objects.delete(`${plural}/${name}`);
    else objects.set(`${plural}/${name}`, stored);
    for (const { query, stream } of [...watches].filter((each) => each.plural === plural && !hooks.stalled.has(plural)))
      if (selected(stored, query)) stream.write(`${JSON.stringify({ type, object: stored })}\n`);
    return stored;
  }
  async function receive(verb: string, path: string, body?) {
    const request = { verb, ...parse(path), body };
    requests.push(request);
    await hooks.before(request);
    const found = objects.get(`${request.plural}/${request.name}`);
    if (request.name && !found) throw new ApiError(404, "not found", undefined, { details: { name: request.name } });
    return { ...request, found };
  }
  const served = (resource, kind) => ({ resource, scope: "Namespaced", responseKind: { kind } });
  const group = (name, resources) => [{ metadata: { name }, versions: [{ version: "v1", resources }] }];
  const discovery = {
    "/api": group("", [served("configmaps", "ConfigMap")]),
    "/apis": group("batch", [served("jobs", "Job")]),
  };
  const client = {
    timings: TIMINGS,
    retry: (attempt) => attempt(),
    async get(path, options) {
      const { plural, found } = await receive("get", path);
      const items = [...objects].filter(
        ([key, each]) => key.startsWith(`${plural}/`) && selected(each, options?.query),
      );
      return structuredClone(
        found ?? { metadata: { resourceVersion: `${version}` }, items: items.map(([, each]) => each) },
      );
    },
    async open(path, { query, signal }) {
      if (path in discovery)
        return Object.assign(Readable.from([JSON.stringify({ items: discovery[path] })]), { headers: {} });
      const watch = { plural: parse(path).plural, query, stream: new PassThrough() };
      watches.add(watch);
      signal.addEventListener("abort", () => watches.delete(watch) && watch.stream.end());
      return watch.stream;
    },
    async post(path, body) {
      const { plural } = await receive("post", path, body);
      if (objects.has(`${plural}/${body.metadata.name}`)) throw new ApiError(409, "exists");
      return store(plural, { ...body, metadata: { namespace: NS, ...body.metadata } });
    },
    async patch(path, body) {
      const { plural, found } = await receive("patch", path, body);
      const { resourceVersion = found.metadata.resourceVersion } = body.metadata ?? {};
      if (resourceVersion !== found.metadata.resourceVersion) throw new ApiError(409, "modified");
      return store(
        plural,
        merged(found, body.spec?.schedulingGates ? { ...body, spec: { schedulingGates: null } } : body),
      );
    },
    async delete(path) {
      const { plural, found } = await receive("delete", path);
      return store(plural, found, "DELETED");
    },
  };
  const remove = (plural: string, name: string) => store(plural, objects.get(`${plural}/${name}`), "DELETED");
  return { client, requests, hooks, store, remove, watches, read: (plural, name) => objects.get(`${plural}/${name}`) };
}

/** A replica whose caches have synced. Its controllers run once `start` is called. */
export async function replica({ isLeader = true } = {}) {
  const api = fakeClient();
  const clock = manualClock();
  const warnings = [];
  const log = { ...SILENT, warn: (message) => warnings.push(message) };
  const deps = createDeps(
    {
      client: api.client,
      lease: { isLeader, onAcquire() {} },
      tenancy: {},
      failurePolicy: "Fail",
      disarmed: () => false,
      lacksKeptEntry: () => false,
      clock,
      log,
    },
    { excludedNamespaces: [] },
  );
  const manager = new Manager(deps);
  const { engine, workloads, policies } = deps;
  api.store("namespaces", { metadata: { name: NS } });
  for (const part of [engine, workloads, policies]) part.start();
  manager.load();
  await waitFor(() => [engine, workloads, policies, manager].every(({ synced }) => synced));
  // The cache of ConfigMaps is warm, as admission would have left it.
  const need = { kind: "object", type: "configmap", name: "warm", text: "configmap/warm", tests: [] };
  await waitFor(() => engine.find(need, { namespace: NS, trust: "annotation" }).state === "missing");
  await clock.advance(0);

  const writes = (plural: string, subresource?: string) =>
    api.requests.filter((each) => each.verb !== "get" && each.plural === plural && each.subresource === subresource);
  return {
    ...api,
    deps,
    clock,
    warnings,
    writes,
    lifted: () => writes("pods").flatMap(({ name, body }) => (body.spec?.schedulingGates ? name : [])),
    start: () => manager.start(),
    meet: (name: string) => api.store("configmaps", { metadata: { namespace: NS, name } }),
    /** A Deployment, its ReplicaSet and held pods, marked as admission marks them. */
    hold(count: number, options: object, heldBy = "annotation") {
      const ownedBy = ({ kind, metadata: { name, uid } }) => [
        { apiVersion: "apps/v1", kind, name, uid, controller: true },
      ];
      const marked = { podAnnotations: { "kubeneeds.io/inherited": "true" } };
      const top = api.store("deployments", deployment(NS, "web", { ...options, ...marked }));
      const template = replicaSet(NS, "web-1", marked);
      const set = api.store("replicasets", {
        ...template,
        spec: top.spec,
        metadata: { ...template.metadata, ownerReferences: ownedBy(top) },
      });
      const labels = { ...top.spec.template.metadata.labels, "kubeneeds.io/held": "true" };
      const chain = [podOf(workloadOf(set)), workloadOf(set), workloadOf(top)] as const;
      const record = recordOf(newPod(NS, chain, set.metadata.uid), policies.inForce(NS), []);
      const annotations = {
        ...marked.podAnnotations,
        "kubeneeds.io/held-by": heldBy,
        "kubeneeds.io/revision": set.metadata.uid,
        "kubeneeds.io/record": JSON.stringify(record),
      };
      const spec = { schedulingGates: [{ name: "kubeneeds.io/needs" }] };
      const creationTimestamp = new Date(clock.now()).toISOString();
      return Array.from({ length: count }, (_, index) =>
        api.store("pods", {
          spec,
          metadata: {
            namespace: NS,
            name: `pod-${index}`,
            labels,
            annotations,
            creationTimestamp,
            ownerReferences: ownedBy(set),
          },
        }),
      );
    },
    async stop() {
      await manager.stop();
      for (const part of [policies, engine]) part.stop();
    },
  };
}
