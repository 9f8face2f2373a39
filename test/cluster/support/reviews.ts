// AdmissionReviews, good and bad, for sending straight to a gate that the test has started.
import https from "node:https";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";
import fc from "fast-check";
import type { Json } from "../../sandbox/api.ts";
import { workload, WORKLOAD_KINDS } from "./builders.ts";

export const MIB = 2 ** 20;

export function reviewOf(object: Json, request: object = {}): Json {
  const [, group = ""] = object.apiVersion.split("/").reverse();
  const { namespace } = object.metadata;
  return {
    apiVersion: "admission.k8s.io/v1",
    kind: "AdmissionReview",
    request: {
      uid: "1",
      kind: { group, version: "v1", kind: object.kind },
      namespace,
      operation: "CREATE",
      userInfo: { username: "someone", groups: ["system:authenticated"] },
      dryRun: true,
      object,
      ...request,
    },
  };
}

export interface Sending {
  path?: string;
  /** Announced in place of the true length; `null` announces none. */
  length?: number | null;
  /** What follows the body: by default the end of the request. */
  then?: "stall" | "hang up";
}

/** TLS encrypts a whole write at once, so a flood of whole bodies would stall the sender. */
function* piecesOf(bytes: Buffer) {
  for (let at = 0; at < bytes.length; at += 65_536) yield bytes.subarray(at, at + 65_536);
}

/** Posts to `host:port`, trusting `ca` for `servername`. Code 0 stands for a connection that ended with no answer. */
export function poster(
  address: string,
  {
    servername,
    localAddress,
    ...pem
  }: { ca: string; servername: string; localAddress?: string; cert?: string; key?: string },
) {
  const agent = new https.Agent({ secureContext: createSecureContext(pem), servername, localAddress, keepAlive: true });
  function post(body: Buffer | string | object, { path = "/validate", length, then }: Sending = {}) {
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
    const headers = length === null ? {} : { "content-length": length ?? bytes.length };
    return new Promise<{ code: number; text: string }>((resolve) => {
      const lost = (error: Error) => resolve({ code: 0, text: error.message });
      const request = https.request(`https://${address}${path}`, { method: "POST", headers, agent }, (response) =>
        text(response).then((text) => resolve({ code: response.statusCode!, text }), lost),
      );
      request.on("error", lost);
      if (then) request.write(bytes, () => then === "hang up" && request.destroy());
      else Readable.from(piecesOf(bytes)).pipe(request);
    });
  }
  return Object.assign(post, { close: () => agent.destroy() });
}

function goodReviews(namespace: string): Json[] {
  const settings = { "kubeneeds.io/timeout": "1m", "kubeneeds.io/scope": "revision" };
  const affinity = {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "In", values: ["node-1"] }] }],
      },
    },
  };
  const options = {
    needs: "configmap/absent",
    annotations: settings,
    podAnnotations: { "kubeneeds.io/inherited": "true", "kubeneeds.io/needs": "service/absent" },
    podSpec: { affinity, schedulingGates: [{ name: "other" }], activeDeadlineSeconds: 5 },
    spec: { strategy: { type: "Recreate" } },
  };
  const owned = workload("Pod", namespace, "owned", options);
  owned.metadata.ownerReferences = [
    { apiVersion: "apps/v1", kind: "ReplicaSet", name: "a", uid: "a", controller: true },
  ];
  const own = (kind: string, spec: object) => ({
    apiVersion: "kubeneeds.io/v1alpha1",
    kind,
    metadata: { name: "a" },
    spec,
  });
  const selector = { matchLabels: { a: "b" }, matchExpressions: [{ key: "c", operator: "In", values: ["d"] }] };
  const policy = {
    needs: ["widget/a"],
    kinds: ["Pod"],
    mode: "reject",
    timeout: "1m",
    message: "a",
    namespaceSelector: selector,
    objectSelector: selector,
    exempt: { users: ["a"], groups: ["b"], namespaces: [{ name: "a", until: "2020-01-01T00:00:00Z" }] },
  };
  return [
    ...WORKLOAD_KINDS.flatMap((kind) => {
      const object = workload(kind, namespace, "fuzz", options);
      const oldObject = workload(kind, namespace, "fuzz", { needs: "configmap/old", image: "app:0" });
      return [reviewOf(object), reviewOf(object, { operation: "UPDATE", oldObject })];
    }),
    reviewOf(owned, { userInfo: { username: "system:kube-controller-manager" } }),
    reviewOf(own("NeedsPolicy", policy)),
    reviewOf(own("NeedSet", { needs: ["widget/a"] })),
    reviewOf(own("ReadinessRule", { group: "a.io", kind: "A", ready: "true", failed: "false" })),
  ];
}

function pathsIn(value: Json): string[][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])]);
}

const AWKWARD = [null, 0, true, "", "..", "\ud800", [], [null], [[]], {}, { toString: 1 }, { length: 1 }];

/** Good reviews with a value or two replaced by anything at all, and the path to post each to. */
export function garbledReviews(namespace: string) {
  const junk = fc.oneof(fc.constantFrom(...AWKWARD), fc.constantFrom(...AWKWARD), fc.jsonValue({ maxDepth: 2 }));
  const garbled = goodReviews(namespace).map((review) =>
    fc.array(fc.tuple(fc.constantFrom(...pathsIn(review)), junk), { minLength: 1, maxLength: 2 }).map((changes) => {
      const copy = JSON.parse(JSON.stringify(review));
      // The deepest first, so that every path still exists.
      for (const [path, value] of changes.toSorted(([a], [b]) => b.length - a.length))
        path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)!] = value;
      return JSON.stringify(copy);
    }),
  );
  return fc.tuple(fc.oneof(...garbled), fc.constantFrom("/validate", "/mutate"));
}
