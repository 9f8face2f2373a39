import { LRUCache } from "lru-cache";
import { SHARED_WITH } from "../../api/keys.ts";
import { CONTROLLERS } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { nameOf, type Resource } from "../../api/resource.ts";
import type { Labels, Need, Test } from "../../needs/need.ts";
import { sharedWith } from "../../core/declarations/access.ts";
import { type JobImages, jobImagesOf } from "../../core/workloads/images.ts";
import { readNeedSet } from "../../core/policies/needs-policy.ts";
import { observedWorkload } from "../../core/workloads/rollout.ts";
import type { Workload } from "../../core/workloads/workload.ts";
import { at, listAt } from "../../readiness/fields.ts";
import { judge } from "../../readiness/judge.ts";
import { finished } from "../../readiness/kinds/job.ts";
import { portKey } from "../../readiness/kinds/network.ts";
import type { Rules } from "../../readiness/rules.ts";
import { applyTests } from "../../readiness/tests.ts";
import type { Verdict } from "../../readiness/verdict.ts";
import { cached } from "../../util/maps.ts";
import { type Mutator, mutatorOf } from "./mutator.ts";
import { servingSince } from "./serving-since.ts";

/** What evaluation needs to know about particular kinds. */
export interface Facts {
  pod?: { node?: string; priorityClass?: string; finished: boolean; succeeded: boolean };
  workload?: Workload;
  /** A Job that completed, even if it is being deleted. */
  complete?: boolean;
  /** A Job that has the condition Failed. */
  failed?: boolean;
  images?: JobImages;
  /** A Job that is gone, recalled for a need whose name and labels it matched. */
  remembered?: boolean;
  /** A Service's selector. */
  selects?: Labels;
  /** An EndpointSlice's ports, as `portKey` writes them. */
  ports?: readonly string[];
  /** Since when an EndpointSlice has had a ready endpoint, in epoch ms. */
  servingSince?: number;
  mutator?: Mutator;
  sharedWith?: readonly string[];
  /** A CRD's objects can have a status. */
  hasStatus?: boolean;
  bindsOnFirstConsumer?: boolean;
  needSet?: { needs: readonly Need[]; errors: readonly string[] };
}

/** All that is kept of an object. It is judged once, as it arrives, so no rule runs during a warm request. */
export interface Summary extends Facts {
  namespace?: string;
  name: string;
  uid: string;
  /** Epoch ms, in whole seconds. */
  created: number;
  labels?: Labels;
  verdict: Verdict;
}

// The pods of one workload share their labels, and most objects share their verdict. A pod's verdict and facts name its
// node, so there is room for those of 5,000 nodes.
const shared = new LRUCache<string, object | string>({
  maxSize: 2 ** 22,
  sizeCalculation: (_, key) => key.length + 50,
});

function intern<T extends object | string | undefined>(value: T): T {
  if (!value) return value;
  const key = JSON.stringify(value);
  const known = shared.get(key);
  if (!known) shared.set(key, value);
  return (known as T | undefined) ?? value;
}

function podFacts({ spec, status }: KubeObject): Facts {
  const { nodeName, priorityClassName } = (spec ?? {}) as Record<string, string | undefined>;
  const phase = at(status, "phase");
  return {
    pod: intern({
      node: nodeName,
      priorityClass: priorityClassName,
      succeeded: phase === "Succeeded",
      finished: phase === "Succeeded" || phase === "Failed",
    }),
  };
}

function workloadFacts(object: KubeObject): Facts {
  const workload = observedWorkload(object);
  const { labels, podLabels, outer, images } = workload;
  const complete = listAt(object.status, "conditions").some(
    (each) => at(each, "type") === "Complete" && at(each, "status") === "True",
  );
  return {
    workload: {
      ...workload,
      labels: intern(labels),
      podLabels: intern(podLabels),
      outer: intern(outer),
      images: intern(images),
    },
    complete,
  };
}

function jobFacts(job: KubeObject): Facts {
  const facts = workloadFacts(job);
  return {
    ...facts,
    failed: !facts.complete && finished(job).state === "ready",
    images: intern(jobImagesOf(job)),
  };
}

function crdFacts({ spec }: KubeObject): Facts {
  const paths = [
    ["subresources", "status"],
    ["schema", "openAPIV3Schema", "properties", "status"],
  ];
  return {
    hasStatus: listAt(spec, "versions").some((version) => paths.some((path) => at(version, ...path) !== undefined)),
  };
}

function sliceFacts(slice: KubeObject): Facts {
  return {
    ports: intern(listAt(slice, "ports").map(portKey)),
    servingSince: servingSince(slice, judge(slice).state === "ready", Date.now()),
  };
}

const FACTS = new Map<string, (object: KubeObject) => Facts>([
  ["pods", podFacts],
  ["services", ({ spec }) => ({ selects: at(spec, "selector") as Labels | undefined })],
  ["endpointslices.discovery.k8s.io", sliceFacts],
  ["mutatingwebhookconfigurations.admissionregistration.k8s.io", (object) => ({ mutator: mutatorOf(object) })],
  ["namespaces", ({ metadata }) => ({ sharedWith: sharedWith(metadata?.annotations?.[SHARED_WITH]) })],
  ["customresourcedefinitions.apiextensions.k8s.io", crdFacts],
  [
    "storageclasses.storage.k8s.io",
    (object) => ({ bindsOnFirstConsumer: at(object, "volumeBindingMode") === "WaitForFirstConsumer" }),
  ],
  ["needsets.kubeneeds.io", (object) => ({ needSet: readNeedSet(object) })],
  ...CONTROLLERS.map((resource) => [nameOf(resource), workloadFacts] as const),
  ["jobs.batch", jobFacts],
]);

export function summarize(resource: Resource, object: KubeObject, tests: readonly Test[] = [], rules?: Rules): Summary {
  return { ...judged(object, tests, rules), ...FACTS.get(nameOf(resource))?.(object) };
}

function judged(object: KubeObject, tests: readonly Test[] = [], rules?: Rules): Summary {
  const { namespace, name = "", uid = "", creationTimestamp = "", labels } = object.metadata ?? {};
  return {
    namespace: intern(namespace),
    name,
    uid,
    created: Date.parse(creationTimestamp),
    labels: intern(labels),
    verdict: intern(tests.length > 0 ? applyTests(object, tests) : judge(object, rules)),
  };
}

const summaries = new WeakMap<KubeObject, Summary>();

/** A `ReadCache` hands out the same object until it changes, so a command that looks again judges only what is new. */
export function builtInSummary(resource: Resource, object: KubeObject): Summary {
  return cached(summaries, object, () => {
    if (FACTS.get(nameOf(resource)) !== workloadFacts) return summarize(resource, object);
    // Reading a workload costs several times what judging it does, and `check` and `wait` never ask for the result.
    let facts: Facts | undefined;
    const get = () => (facts ??= workloadFacts(object)).workload;
    return Object.defineProperty(judged(object), "workload", { get, enumerable: true });
  });
}
