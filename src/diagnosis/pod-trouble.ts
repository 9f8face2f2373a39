// What a pod's own spec and status say of why it is not ready.
import type { KubeObject } from "../api/object.ts";
import { CONFIG_MAPS, type Resource, SECRETS } from "../api/resource.ts";
import { at, listAt, numberAt, quote, textAt } from "../readiness/fields.ts";

const PULL_FAILURES = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];

export interface Reference {
  resource: Resource;
  name: string;
  /** `volume certs`, `container app`. */
  user: string;
  /** The keys that must be there. Empty if any will do. */
  keys: string[];
  /** Absent for an environment variable. */
  volume?: string;
}

function containersOf({ spec }: KubeObject): unknown[] {
  return [...listAt(spec, "initContainers"), ...listAt(spec, "containers")];
}

export function statusesOf({ status }: KubeObject): unknown[] {
  return [...listAt(status, "initContainerStatuses"), ...listAt(status, "containerStatuses")];
}

const waitingReason = (status: unknown): string => textAt(status, "state", "waiting", "reason");

/** The claims that its volumes name. Kubernetes makes an ephemeral volume's claim under the name POD-VOLUME. */
export function claimsOf({ metadata, spec }: KubeObject): string[] {
  return listAt(spec, "volumes").flatMap((volume) =>
    at(volume, "ephemeral")
      ? `${metadata?.name}-${textAt(volume, "name")}`
      : textAt(volume, "persistentVolumeClaim", "claimName") || [],
  );
}

/** The ConfigMaps and Secrets without which the kubelet starts no container. Empty once it has got past that. */
export function requiredConfig(pod: KubeObject): Reference[] {
  const stopped = statusesOf(pod).some((status) => waitingReason(status) === "CreateContainerConfigError");
  if (textAt(pod.status, "phase") !== "Pending" && !stopped) return [];
  const required = (resource: Resource, source: unknown, user: string, volume?: string): Reference[] => {
    const name = textAt(source, "name") || textAt(source, "secretName");
    const keys = [source, ...listAt(source, "items")].flatMap((each) => textAt(each, "key") || []);
    return name && at(source, "optional") !== true ? [{ resource, name, user, keys, volume }] : [];
  };
  const both = (holder: unknown, suffix: string, user: string, volume?: string): Reference[] => [
    ...required(CONFIG_MAPS, at(holder, `configMap${suffix}`), user, volume),
    ...required(SECRETS, at(holder, `secret${suffix}`), user, volume),
  ];
  const mounted = listAt(pod.spec, "volumes").flatMap((volume) =>
    [volume, ...listAt(volume, "projected", "sources")].flatMap((each) =>
      both(each, "", `volume ${textAt(volume, "name")}`, textAt(volume, "name")),
    ),
  );
  const inEnvironment = containersOf(pod).flatMap((container) => {
    const user = `container ${textAt(container, "name")}`;
    return [
      ...listAt(container, "envFrom").flatMap((each) => both(each, "Ref", user)),
      ...listAt(container, "env").flatMap((each) => both(at(each, "valueFrom"), "KeyRef", user)),
    ];
  });
  return [...mounted, ...inEnvironment];
}

/** What the kubelet says of its waiting containers. */
export function waitingMessages(pod: KubeObject): string[] {
  return statusesOf(pod).map((status) => textAt(status, "state", "waiting", "message"));
}

export function failedPulls(pod: KubeObject): { image: string; why: string }[] {
  return statusesOf(pod)
    .filter((status) => PULL_FAILURES.includes(waitingReason(status)))
    .map((status) => {
      const container = containersOf(pod).find((each) => textAt(each, "name") === textAt(status, "name"));
      const message = quote(textAt(status, "state", "waiting", "message"), 400);
      const image = textAt(container, "image") || textAt(status, "image");
      return { image, why: [waitingReason(status), message].filter(Boolean).join(": ") };
    });
}

/** How a container ended. */
export interface Exit {
  container: string;
  reason: string;
  restarts: number;
  lastWords: string;
  /** The kubelet has moved on from that run, so its log takes `--previous`. */
  previous: boolean;
}

const exitCodeOf = (status: unknown): number | undefined => numberAt(status, "state", "terminated", "exitCode");

function exitOf(pod: KubeObject, status: unknown, say: (container: string, how: string) => string): Exit {
  const container = textAt(status, "name");
  const ended = at(status, "state", "terminated");
  const end = ended ?? at(status, "lastState", "terminated");
  const spec = containersOf(pod).find((each) => textAt(each, "name") === container);
  const limit = textAt(spec, "resources", "limits", "memory");
  const [why, lastWords] = [quote(textAt(end, "reason"), 60), quote(textAt(end, "message"), 400)];
  const memory = limit ? `at its memory limit of ${quote(limit, 20)}` : "with no memory limit of its own";
  // The runtime reports a mount at a bad path, or a command that does not exist, in this message alone.
  const neverRan = ["StartError", "ContainerCannotRun"].includes(why);
  const detail = why === "OOMKilled" ? `${why}, ${memory}` : neverRan ? `${why}: ${lastWords}` : why;
  const how = end ? `exit code ${numberAt(end, "exitCode")}${detail && ` (${detail})`}` : "";
  const restarts = numberAt(status, "restartCount") ?? 0;
  return { container, reason: say(container, how), restarts, lastWords: neverRan ? "" : lastWords, previous: !ended };
}

/** Between two back-offs the kubelet reports the container as ended, or as failing to start, and that is the same loop. */
export function crashLoop(pod: KubeObject): Exit | undefined {
  const looping = statusesOf(pod).find(
    (status) =>
      ["CrashLoopBackOff", "RunContainerError"].includes(waitingReason(status)) ||
      ((numberAt(status, "restartCount") ?? 0) > 0 && exitCodeOf(status)),
  );
  if (!looping || textAt(pod.status, "phase") === "Failed") return undefined;
  return exitOf(
    pod,
    looping,
    (name, how) => `CrashLoopBackOff: container ${name} keeps ending${how && `, last with ${how}`}`,
  );
}

/** The container that made a pod fail. Undefined if the pod has a reason of its own, such as an eviction. */
export function fatalExit(pod: KubeObject): Exit | undefined {
  if (textAt(pod.status, "phase") !== "Failed" || textAt(pod.status, "reason")) return undefined;
  const failed = statusesOf(pod).filter(exitCodeOf);
  // The kubelet stops a failed pod's sidecars too, and they end with an error that explains nothing.
  const killed = failed.find((status) => textAt(status, "state", "terminated", "reason") === "OOMKilled");
  const fatal =
    killed ?? failed.find((status) => listAt(pod.status, "containerStatuses").includes(status)) ?? failed.at(-1);
  return fatal ? exitOf(pod, fatal, (name, how) => `container ${name} ended with ${how}`) : undefined;
}
