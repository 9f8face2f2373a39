import type { KubeObject } from "../../api/object.ts";
import { listAt, textAt } from "../../readiness/fields.ts";
import { digest } from "../../util/digest.ts";

/** The images in a Job's own template. Its pods may have more, such as an injected sidecar. */
export interface JobImages {
  containers: string[];
  initContainers?: string[];
  /** Each image has been through `hashedImages`. */
  hashed?: boolean;
}

export function jobImagesOf({ spec }: KubeObject): JobImages {
  const imagesIn = (field: string) => listAt(spec, "template", "spec", field).map((each) => textAt(each, "image"));
  const initContainers = imagesIn("initContainers");
  return { containers: imagesIn("containers"), ...(initContainers.length > 0 && { initContainers }) };
}

interface Reference {
  repository: string;
  tag?: string;
  digest?: string;
}

/** Fills in what a container runtime would: `app` is `docker.io/library/app:latest`. */
function parse(image: string): Reference {
  const [named = "", digest] = image.trim().split("@");
  const colon = named.lastIndexOf(":");
  const tagged = colon > named.lastIndexOf("/");
  const [first = "", ...rest] = (tagged ? named.slice(0, colon) : named).split("/");
  const hasRegistry = rest.length > 0 && (/[.:A-Z]/.test(first) || first === "localhost");
  const registry = hasRegistry ? first.toLowerCase().replace(/^(index|registry-1)\.(?=docker\.io$)/, "") : "docker.io";
  const path = hasRegistry ? rest : [first, ...rest];
  if (registry === "docker.io" && path.length === 1) path.unshift("library");
  const tag = tagged ? named.slice(colon + 1) : digest ? undefined : "latest";
  return { repository: [registry, ...path].join("/"), tag, digest };
}

/** A runtime ignores the tag beside a digest. Where only one side is pinned, the tag is all there is to go by. */
function isSame(a: Reference, b: Reference): boolean {
  if (a.digest && b.digest) return a.digest === b.digest;
  return a.repository === b.repository && a.tag !== undefined && a.tag === b.tag;
}

function hashed(image: string): string {
  const { repository, tag, digest: pinned } = parse(image);
  return `${digest(repository)}${tag ? `:${digest([repository, tag])}` : ""}${pinned ? `@${digest(pinned)}` : ""}`;
}

/** Compares as the original does and names no image, for a record that a tenant of another namespace can read. */
export function hashedImages({ containers, initContainers }: JobImages): JobImages {
  return {
    containers: containers.map(hashed),
    ...(initContainers && { initContainers: initContainers.map(hashed) }),
    hashed: true,
  };
}

/**
 * `--same-image`. A proxy or a busybox in both templates stays the same from release to release, so any shared image is
 * not enough. The shared one must be in the first container of the Job or of the pod, and the two must not run
 * different versions of one image.
 */
export function runsSameImage(job: JobImages, podImages: readonly string[]): boolean {
  const pod = (job.hashed ? podImages.map(hashed) : podImages).map(parse);
  const main = job.containers.map(parse);
  const all = [...main, ...(job.initContainers ?? []).map(parse)];
  const isIn = (others: readonly Reference[]) => (image: Reference) => others.some((other) => isSame(image, other));
  const differsIn = (others: readonly Reference[]) => (image: Reference) =>
    !isIn(others)(image) && others.some(({ repository }) => repository === image.repository);
  const first = pod.slice(0, 1);
  const shared = first.some(isIn(all)) || main.slice(0, 1).some(isIn(pod));
  return shared && !main.some(differsIn(pod)) && !first.some(differsIn(all));
}

const MOVING_TAG =
  /^(\D*-)?(stable|main|master|edge|nightly|canary|dev|develop|staging|prod|production)(-\D*)?$|(^|-)(latest|snapshot)(-\D*)?$/i;

/** Whether each release is likely to push this same reference again, so that comparing it tells no release from another. */
export function hasMovingTag(image: string): boolean {
  const { tag = "", digest: pinned } = parse(image);
  return !pinned && MOVING_TAG.test(tag.slice(0, 128));
}

/**
 * The pod's own image, and the other version of it that a Job runs. As in `runsSameImage`, one of the two must be a first
 * container's. A Job's `busybox` or `postgres` is a tool that a pod's init container may pin differently, and no release.
 */
export function otherVersion(
  jobImages: readonly string[],
  podImages: readonly string[],
): { job: string; pod: string } | undefined {
  for (const [index, pod] of podImages.entries()) {
    const own = parse(pod);
    const candidates =
      index === 0 ? jobImages : own.repository.startsWith("docker.io/library/") ? [] : jobImages.slice(0, 1);
    const versions = candidates.filter((job) => parse(job).repository === own.repository);
    if (versions.some((job) => isSame(parse(job), own))) return undefined;
    if (versions[0]) return { job: versions[0], pod };
  }
  return undefined;
}
