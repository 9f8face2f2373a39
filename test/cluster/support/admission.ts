import { expect } from "@jest/globals";
import { once } from "node:events";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { issueCa, issueServing } from "../../../src/tls/issue.ts";
import type { Json } from "../../sandbox/api.ts";
import { apply, eventually, get, pod, ref, tryCreate, unique } from "./index.ts";

export const MARKER = "kubeneeds.io/inherited";

/** Waits until the gate says `state (reason)` of a need, both from its caches (`warn`) and from live reads (`reject`). */
export async function untilNeed(namespace: string, need: string, wanted: string | RegExp): Promise<void> {
  for (const mode of ["warn", "reject"]) {
    await eventually(async () => {
      const { message, warnings } = await tryCreate(pod(namespace, "probe", { needs: need, mode }), { dryRun: true });
      const said = message || warnings.join("\n");
      if (wanted === "ready") expect(said).toBe("");
      else expect(said).toMatch(wanted);
    });
  }
}

/** Waits until a workload's NeedsStatus lists exactly these unmet needs, each as `need: state (reason)`. */
export function untilUnmet({ kind, metadata }: Json, ...wanted: (string | RegExp)[]) {
  const name = `${kind.toLowerCase()}-${metadata.name}`;
  return eventually(async () => {
    const { status } = await get(ref("kubeneeds.io/v1alpha1", "NeedsStatus", metadata.namespace, name));
    const unmet = status.needs.filter(({ state }: Json) => state !== "ready");
    expect(unmet.map(({ need, state, reason }: Json) => `${need}: ${state} (${reason})`)).toEqual(
      wanted.map((each) => (typeof each === "string" ? expect.stringContaining(each) : expect.stringMatching(each))),
    );
  });
}

/** Lets the gate read a group, as an operator's chart would: by a role aggregated to `view`. */
export function viewRole(group: string, verbs = ["get", "list", "watch"]): Json {
  return {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: `view-${group}`, labels: { "rbac.authorization.k8s.io/aggregate-to-view": "true" } },
    rules: [{ apiGroups: [group], resources: ["*"], verbs }],
  };
}

export function uniqueGroup(): string {
  return `${unique("g")}.example.com`;
}

/** An HTTPS server on loopback with a certificate for `host`, for the API server to call. */
export async function serveTls(host: string, listener: Parameters<typeof https.createServer>[1]) {
  const ca = await issueCa(3600_000);
  const { "tls.crt": cert, "tls.key": key } = await issueServing(ca, [host], 3600_000);
  const server = https.createServer({ cert, key }, listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return { port, caBundle: btoa(ca.cert), close: () => server.close().closeAllConnections() };
}

/** Registers `GROUP/v1`, which serves an empty list of Gauges while `healthy` is set. */
export async function aggregatedApi(namespace: string, group: string) {
  const base = `/apis/${group}/v1`;
  const gauges = { name: "gauges", singularName: "gauge", kind: "Gauge", namespaced: true, verbs: ["get", "list"] };
  const backend = { healthy: true };
  const { port, caBundle, close } = await serveTls(`backend.${namespace}.svc`, ({ url = "" }, response) => {
    const body = url.split("?")[0]?.endsWith(base)
      ? { kind: "APIResourceList", apiVersion: "v1", groupVersion: `${group}/v1`, resources: [gauges] }
      : url.includes("/gauges") && { kind: "GaugeList", apiVersion: `${group}/v1`, metadata: {}, items: [] };
    response.writeHead(!backend.healthy ? 500 : body ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify((backend.healthy && body) || {}));
  });
  const apiService = await apply(
    // EndpointSlices refuse loopback addresses, so a ClusterIP Service would never be Available.
    { ...ref("v1", "Service", namespace, "backend"), spec: { type: "ExternalName", externalName: "localhost" } },
    {
      ...ref("apiregistration.k8s.io/v1", "APIService", undefined, `v1.${group}`),
      spec: {
        group,
        version: "v1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        caBundle,
        service: { namespace, name: "backend", port },
      },
    },
  );
  return Object.assign(backend, { apiService, close });
}
