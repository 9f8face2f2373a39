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
}

function containersOf({ spec }: KubeObject): unknown[] {
  return [...listAt(spec, "initContainers"), ...listAt(spec, "containers")];
}

function statusesOf({ status }: KubeObject): unknown[] {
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
  const required = (resource: Resource, source: unknown, user: string): Reference[] => {
    const name = textAt(source, "name") || textAt(source, "secretName");
    return name && at(source, "optional") !== true ? [{ resource, name, user }] : [];
  };
  const both = (holder: unknown, suffix: string, user: string): Reference[] => [
    ...required(CONFIG_MAPS, at(holder, `configMap${suffix}`), user),
    ...required(SECRETS, at(holder, `secret${suffix}`), user),
  ];
  const mounted = listAt(pod.spec, "volumes").flatMap((volume) =>
    [volume, ...listAt(volume, "projected", "sources")].flatMap((each) =>
      both(each, "", `volume ${textAt(volume, "name")}`),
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

/** Between two back-offs the container is reported as ended, and that is the same loop. */
export function crashLoop(pod: KubeObject): { container: string; reason: string; lastWords: string } | undefined {
  const restarts = (status: unknown): number => numberAt(status, "restartCount") ?? 0;
  const looping = statusesOf(pod).find(
    (status) =>
      waitingReason(status) === "CrashLoopBackOff" ||
      (restarts(status) > 1 && numberAt(status, "state", "terminated", "exitCode")),
  );
  if (!looping || textAt(pod.status, "phase") === "Failed") return undefined;
  const container = textAt(looping, "name");
  const end = at(looping, "state", "terminated") ?? at(looping, "lastState", "terminated");
  const spec = containersOf(pod).find((each) => textAt(each, "name") === container);
  const limit = textAt(end, "reason") === "OOMKilled" && textAt(spec, "resources", "limits", "memory");
  const how = quote(textAt(end, "reason"), 60) + (limit ? `, at its memory limit of ${quote(limit, 20)}` : "");
  const exit = end ? `, last with exit code ${numberAt(end, "exitCode")}${how && ` (${how})`}` : "";
  const times = restarts(looping) === 1 ? "once" : `${restarts(looping)} times`;
  const reason = `CrashLoopBackOff: container ${container} has restarted ${times}${exit}`;
  return { container, reason, lastWords: quote(textAt(end, "message"), 400) };
}
