// What the kubelet says of a pod only in Events. Each function takes the pod's Events, newest first.
import type { KubeObject } from "../api/object.ts";
import { at, quote, textAt } from "../readiness/fields.ts";
import { type Reference, statusesOf, waitingMessages } from "./pod-trouble.ts";

export const POD_WARNINGS = "involvedObject.kind=Pod,type=Warning";

const SET_UP_FAILURES = ["FailedMount", "FailedAttachVolume", "FailedMapVolume", "FailedCreatePodSandBox"];
/** The kubelet repeats this beside the error of the volume itself, and it says less. */
const VOLUMES_TIMED_OUT = "Unable to attach or mount volumes";

/** A probe's last answer, for the container given or else for one that runs and is not ready. */
export function failedProbe(
  pod: KubeObject,
  events: readonly KubeObject[],
  probe: "Readiness" | "Startup" | "Liveness",
  container?: string,
): { container: string; reason: string } | undefined {
  // Until its startup probe has passed, no other probe runs. After that, the startup probe's Event is out of date.
  const isProbed = (status: unknown): boolean =>
    Boolean(at(status, "state", "running")) &&
    at(status, "ready") !== true &&
    (at(status, "started") === false) === (probe === "Startup");
  const names = container
    ? [container]
    : statusesOf(pod).flatMap((status) => (isProbed(status) ? textAt(status, "name") : []));
  for (const event of events) {
    const [, verb, answer = ""] =
      new RegExp(`^${probe} probe (failed|errored)[^:]*:?(.*)`, "s").exec(textAt(event, "message")) ?? [];
    const name = /\{(.*)\}/.exec(textAt(event, "involvedObject", "fieldPath"))?.[1] ?? names[0];
    if (textAt(event, "reason") !== "Unhealthy" || !verb || !name || !names.includes(name)) continue;
    const said = quote(answer, 400) || "it printed nothing";
    return { container: name, reason: `the ${probe.toLowerCase()} probe of container ${name} fails: ${said}` };
  }
  return undefined;
}

/** Whether the kubelet has yet to get past the pod's volumes and network, so that an Event about those still holds. */
function isBeingSetUp(pod: KubeObject): boolean {
  const isUntried = (status: unknown): boolean =>
    ["ContainerCreating", "PodInitializing"].includes(textAt(status, "state", "waiting", "reason"));
  return textAt(pod.status, "phase") === "Pending" && statusesOf(pod).every(isUntried);
}

function setUpErrors(pod: KubeObject, events: readonly KubeObject[]): string[] {
  const failures = isBeingSetUp(pod) ? events.filter((event) => SET_UP_FAILURES.includes(textAt(event, "reason"))) : [];
  return failures.map((event) => textAt(event, "message"));
}

/** Why the kubelet cannot mount the pod's volumes, or give it a network. */
export function setUpFailure(pod: KubeObject, events: readonly KubeObject[]): string | undefined {
  const errors = setUpErrors(pod, events);
  const error = errors.find((message) => !message.startsWith(VOLUMES_TIMED_OUT)) ?? errors[0];
  return error && quote(error, 400);
}

/** The keys that the kubelet missed in a ConfigMap or Secret. Its word spares us reading a Secret's data. */
export function missingKeys(pod: KubeObject, events: readonly KubeObject[], reference: Reference): string[] {
  const { resource, name, keys, volume } = reference;
  const words = resource.kind === "Secret" ? "secret" : "config";
  const inVolume = (key: string): boolean =>
    setUpErrors(pod, events).some(
      (error) =>
        error.includes(`volume "${volume}"`) &&
        [...error.matchAll(new RegExp(`non-existent ${words} key: ([\\w.-]+)`, "g"))].some(
          ([, named]) => named === key,
        ),
    );
  const inEnvironment = (key: string): boolean =>
    waitingMessages(pod).includes(`couldn't find key ${key} in ${resource.kind} ${pod.metadata?.namespace}/${name}`);
  return keys.filter(volume === undefined ? inEnvironment : inVolume);
}
