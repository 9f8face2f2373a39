import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { planAdoption, type AdoptOptions } from "../../../src/adopt/plan.ts";
import { readManifests } from "../../../src/manifests/files.ts";

export const PROBED = { containers: [{ name: "app", image: "app:1", readinessProbe: { tcpSocket: { port: 80 } } }] };

export function workload(
  name: string,
  podSpec: object = {},
  { kind = "Deployment", metadata = {}, annotations = undefined, spec = {} } = {},
) {
  return {
    apiVersion: kind === "Job" ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name, ...metadata },
    spec: {
      ...spec,
      template: {
        metadata: { labels: { app: name }, ...(annotations && { annotations }) },
        spec: { ...PROBED, ...podSpec },
      },
    },
  };
}

export function service(name: string, spec: object = {}, metadata: object = {}) {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, ...metadata },
    spec: { selector: { app: name }, ports: [{ port: 80 }], ...spec },
  };
}

export const configMap = (name: string, data: object) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data,
});
export const env = (values: object) =>
  Object.entries(values).map(([name, value]) =>
    typeof value === "string" ? { name, value } : { name, valueFrom: value },
  );
export const SECRET = { secretKeyRef: { name: "keys", key: "value" } };

export const init = (container: string | object, name = "wait") => ({
  name,
  image: "tools:1",
  ...(typeof container === "string" ? { command: ["bash", "-c", container] } : container),
});
export const waiting = (name: string, container: string | object, options = {}) =>
  workload(name, { initContainers: [init(container)] }, options);
export const until = (command: string) => `until ${command}; do sleep 1; done`;

/** The first workload's new needs, joined by commas, or `kept: REASON`. */
export function outcomeOf(objects: object[], options: AdoptOptions = {}): string {
  const { needs, kept } = planAdoption(objects, { namespace: "shop", external: true, ...options }).workloads[0];
  return kept.length > 0 && needs.length === 0 ? `kept: ${kept[0].reason}` : needs.map(({ need }) => need).join(", ");
}

export const outcome = (container: string | object, others: object[] = []): string =>
  outcomeOf([waiting("web", container), ...others]);
export const keptFor = (words: string) => expect.stringMatching(new RegExp(`^kept: .*${words}`));

/** A text's objects, as adopt reads them from a file. */
export async function manifestsOf(text: string) {
  const folder = mkdtempSync(join(tmpdir(), "kubeneeds-adopt-"));
  writeFileSync(join(folder, "input.yaml"), text);
  return readManifests([folder]).finally(() => rmSync(folder, { recursive: true }));
}
