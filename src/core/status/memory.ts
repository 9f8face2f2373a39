import type { Labels } from "../../api/object.ts";
import type { JobImages } from "../workloads/images.ts";
import { withoutMarker } from "../workloads/rollout.ts";
import { type Revision, REVISION_FIELDS } from "./revision.ts";

/** A Job that a workload saw complete. Of one in another namespace, nothing is kept that the tenant did not write. */
export interface JobRecord {
  namespace: string;
  /** A digest of the Job's uid. */
  run: string;
  /** The needs that it met. */
  meets: string[];
  name?: string;
  labels?: Labels;
  images?: JobImages;
  /** It ended without completing, and meets `--for finished` only. */
  failed?: boolean;
  /** Set on a record that is kept by its images, after another Job takes the name. The lowest is dropped first. */
  sequence?: number;
}

/** What the gate must not forget about a workload. Any replica adds to these maps, by merge patch. */
export type Memory = { [Field in keyof Revision]?: Record<string, NonNullable<Revision[Field]>> } & {
  /** By a digest of the Job's namespace and name. */
  jobs?: Record<string, JobRecord>;
  /** When the rollout that a `kubeneeds.io/released` label freed came to its end, by the value of that label. */
  endedReleases?: Record<string, string>;
};

export const MEMORY_MAPS = [...REVISION_FIELDS, "jobs", "endedReleases"] as const;

export type MemoryEntry<K extends keyof Memory> = NonNullable<Memory[K]>[string];

export interface WorkloadMemory {
  get<K extends keyof Memory>(map: K, key: string): MemoryEntry<K> | undefined;
  keys(map: keyof Memory): string[];
}

/** For the commands, which read what the gate has stored. */
export function storedMemory(memory: Memory | undefined): WorkloadMemory {
  return {
    get: <K extends keyof Memory>(map: K, key: string) => memory?.[map]?.[key] as MemoryEntry<K> | undefined,
    keys: (map) => Object.keys(memory?.[map] ?? {}),
  };
}

export function readRevision(memory: WorkloadMemory | undefined, name: string | undefined): Revision {
  const revision: Record<string, unknown> = {};
  if (!memory || !name) return revision;
  for (const field of REVISION_FIELDS) {
    const value = memory.get(field, name);
    if (value !== undefined) revision[field] = value;
  }
  return revision;
}

/** The same, from the `status` of a NeedsStatus. */
export function revisionIn(status: Memory | undefined, name: string): Revision {
  return readRevision(storedMemory(status), name);
}

export function newestFirst(memory: WorkloadMemory, map: "started" | "held" | "refused"): string[] {
  return memory.keys(map).sort((a, b) => (memory.get(map, b) ?? "").localeCompare(memory.get(map, a) ?? ""));
}

/** The revision, if any, that has run with the template of this digest, with or without the marker. */
export function ranWith(memory: WorkloadMemory, digest: string | undefined): string | undefined {
  const names = memory
    .keys("template")
    .filter((name) => digest && memory.get("template", name) === withoutMarker(digest));
  return names.find((name) => memory.get("started", name)) ?? names[0];
}
