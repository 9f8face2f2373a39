import { NEEDS } from "../api/keys.ts";
import { templatePath } from "../api/kinds.ts";
import type { KubeObject, Labels } from "../api/object.ts";
import type { Need } from "../needs/need.ts";
import { parseNeeds } from "../needs/parse.ts";
import type { FieldPath } from "../core/declarations/field-error.ts";
import { at, isFields, listAt, textAt } from "../readiness/fields.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { metadataPaths } from "../inspect/lint/source.ts";
import { scalar } from "./environment.ts";
import { nameOf, podSpecOf } from "./input.ts";

/** What is added to an object's own `metadata`. */
export type OwnMetadata = Record<"labels" | "annotations", Labels>;

/** What adopting does to one object. All but `metadata` is about its pod template. */
export interface Change {
  annotations: Labels;
  initContainers: readonly string[];
  volumes: readonly string[];
  /** The port of each container that gets a TCP readiness probe. */
  probes?: readonly { container: string; port: number }[];
  metadata?: OwnMetadata;
}

export const LISTS = ["initContainers", "volumes"] as const;

export function templateAnnotations({ object, kind }: Item): unknown {
  return at(object, ...templatePath(kind), "metadata", "annotations");
}

/** The innermost value that the object's own annotations give a setting. */
export function writtenSetting({ object }: Item, key: string): string | undefined {
  return metadataPaths(object)
    .map((path) => scalar(at(object, ...path, "annotations", key)).trim())
    .findLast(Boolean);
}

/** False where adding an annotation would overwrite something that is malformed. */
export function canBeAnnotated(item: Item): boolean {
  const metadata = at(item.object, ...templatePath(item.kind), "metadata");
  const isMap = (value: unknown) => isFields(value ?? {});
  return (
    isFields(podSpecOf(item)) &&
    isMap(metadata) &&
    isMap(at(metadata, "annotations")) &&
    item.source.errors.length === 0
  );
}

/** The needs annotation with these needs after what it has. Each new need is one of the last lines. */
export function withNeeds(annotations: unknown, needs: readonly Need[]): string {
  const written = textAt(annotations, NEEDS).trimEnd();
  // Nothing can follow a list in brackets.
  const before = /^\s*\[/.test(written) ? parseNeeds(written).needs.map(({ text }) => text) : written ? [written] : [];
  const lines = [...before, ...needs.map(({ text }) => text)].join("\n");
  return lines.includes("\n") ? `${lines}\n` : lines;
}

/** Volumes that only these init containers use. A volume that an annotation names stays, as an injected sidecar may use it. */
export function volumesOnlyOf(workload: Item, removed: readonly string[]): string[] {
  const spec = podSpecOf(workload);
  if (listAt(spec, "volumes").length === 0) return [];
  const volumesOf = (containers: readonly unknown[]) =>
    new Set(
      containers.flatMap((each) => [...listAt(each, "volumeMounts"), ...listAt(each, "volumeDevices")]).map(nameOf),
    );
  const leaving = listAt(spec, "initContainers").filter((container) => removed.includes(nameOf(container)));
  const freed = volumesOf(leaving);
  if (freed.size === 0) return [];
  const all = ["initContainers", "containers", "ephemeralContainers"].flatMap((list) => listAt(spec, list));
  const used = volumesOf(all.filter((container) => !leaving.includes(container)));
  const mentioned = new Set(JSON.stringify(Object.values(templateAnnotations(workload) ?? {})).split(/[^-\w]+/));
  return listAt(spec, "volumes")
    .map(nameOf)
    .filter((name) => freed.has(name) && !used.has(name) && !mentioned.has(name));
}

/** A copy that differs at `path`. A change in place would also show wherever a YAML alias uses the same object. */
export function updated(value: unknown, [key, ...rest]: FieldPath, update: (old: unknown) => unknown): unknown {
  if (key === undefined) return update(value);
  if (Array.isArray(value)) return value.with(Number(key), updated(value[Number(key)], rest, update));
  const fields = isFields(value) ? value : {};
  const field = updated(fields[key], rest, update);
  if (field === undefined) return Object.fromEntries(Object.entries(fields).filter(([name]) => name !== key));
  // A new `metadata` belongs before `spec`.
  return key === "metadata" && !(key in fields) ? { [key]: field, ...fields } : { ...fields, [key]: field };
}

/** The object with the change's labels and annotations. */
export function withMetadata(object: unknown, kind: string, { annotations, metadata }: Change): unknown {
  const maps: [FieldPath, Labels | undefined][] = [
    [[...templatePath(kind), "metadata", "annotations"], annotations],
    [["metadata", "labels"], metadata?.labels],
    [["metadata", "annotations"], metadata?.annotations],
  ];
  return maps
    .filter(([, added = {}]) => Object.keys(added).length > 0)
    .reduce(
      (result, [path, added]) => updated(result, path, (old) => ({ ...(isFields(old) && old), ...added })),
      object,
    );
}

/** The kubelet's default period of 10 s would slow the start of all that waits for the pod. */
export function tcpProbe(port: number): object {
  return { tcpSocket: { port }, periodSeconds: 2 };
}

export function applyChange(object: KubeObject, kind: string, change: Change): KubeObject {
  const template = templatePath(kind);
  let result = withMetadata(object, kind, change);
  for (const list of LISTS.filter((each) => change[each].length > 0)) {
    result = updated(result, [...template, "spec", list], (old) => {
      const rest = listAt(old).filter((entry) => !change[list].includes(nameOf(entry)));
      return rest.length > 0 ? rest : undefined;
    });
  }
  for (const { container, port } of change.probes ?? []) {
    const path = [...template, "spec", "containers"];
    const index = listAt(result, ...path).findIndex((each) => nameOf(each) === container);
    result = updated(result, [...path, index, "readinessProbe"], () => tcpProbe(port));
  }
  return result as KubeObject;
}
