import { templatePath } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { isAddress } from "../../needs/address.ts";
import type { Labels, Need, ObjectNeed } from "../../needs/need.ts";
import { fromLabels } from "../../needs/selector.ts";
import type { PlacedNeed } from "../../core/declarations/field-error.ts";
import { waitsForPods } from "../../core/policies/policy-warnings.ts";
import { titleOf, type Workload, workloadOf } from "../../core/workloads/workload.ts";
import { at, groupOf, listAt, textAt } from "../../readiness/fields.ts";
import { cached, memoized } from "../../util/maps.ts";
import { printable } from "../../util/text.ts";
import { InputBudget, type Limits } from "../../manifests/limits.ts";
import { ItemIndex } from "./item-index.ts";
import { isReleased } from "./hooks.ts";
import { isOurs, isWorkload, readSource, type Source } from "./source.ts";
import { KnownTypes } from "./types.ts";

const SERVICE_HOST = /^(?:[^.]+\.)?([^.]+)\.([^.]+)\.svc(?:\.cluster\.local)?\.?$/;
/** What the files give, and no pod has to run for. */
const WRITTEN_FIELD = /^\{?\.(metadata\.(name|labels)|spec\.(template|replicas))\b/;

/** One object of a bundle. */
export interface Item {
  /** Its position, which is the order that kubectl applies in. */
  index: number;
  object: KubeObject;
  kind: string;
  name: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  title: string;
  source: Source;
  workload?: Workload;
}

/**
 * Manifests that are applied together, and which of them would meet a need. Equal needs get the same arrays back, so a
 * caller can do its work on each array once. Throws a UsageError past its limits.
 */
export class Bundle {
  readonly items: readonly Item[];
  readonly types: KnownTypes;
  readonly budget: InputBudget;
  private readonly objects = new Map<string, ItemIndex<Item>>();
  private readonly podMakers = new Map<string, ItemIndex<Item>>();
  private readonly knownTargets = new Map<string, Item[]>();
  private readonly knownRunners = new Map<string, Item[][]>();
  private readonly knownBehind = new Map<Item, Item[][]>();

  constructor(objects: readonly KubeObject[], defaultNamespace: string, limits?: Partial<Limits>) {
    this.budget = new InputBudget(limits);
    this.types = new KnownTypes(objects);
    this.items = objects.map((object, index) => {
      const { kind = "", metadata } = object;
      const group = groupOf(object);
      const name = String(metadata?.name ?? metadata?.generateName ?? "");
      const namespace = this.types.isNamespaced(group, kind) ? (metadata?.namespace ?? defaultNamespace) : "";
      const workload = isWorkload(object)
        ? workloadOf({ ...object, metadata: { ...metadata, name, ownerReferences: undefined } })
        : undefined;
      const item = {
        index,
        object,
        kind,
        name,
        namespace,
        title: printable(titleOf({ kind, name })),
        source: readSource(object),
        workload,
      };
      this.budget.spend("needs", item.source.needs.length);
      this.indexIn(this.objects, `${group}/${kind}/${namespace}`).add(item, name, metadata?.labels);
      if (workload) this.indexIn(this.podMakers, namespace).add(item, `${kind}/${name}`, podLabelsOf(workload));
      return item;
    });
    for (const item of this.items)
      this.budget.spend("needs", Math.max(0, this.needsOf(item).length - item.source.needs.length));
  }

  /** An item's needs, with the NeedSets that the bundle defines opened up. */
  needsOf({ source }: Item): PlacedNeed[] {
    return source.needs.flatMap((placed) => {
      const { need } = placed;
      const [set] = need.kind === "needset" ? this.named("kubeneeds.io", "NeedSet", "", need.name) : [];
      return set && isOurs(set.object, "NeedSet")
        ? set.source.needs.map((member) => ({ ...placed, need: member.need }))
        : placed;
    });
  }

  /** The objects that must be applied for a need to be met. For pods and ReplicaSets, these are the workloads that make them. */
  targets(need: Need, home: string): Item[] {
    return cached(this.knownTargets, keyOf(need, home), () => this.findTargets(need, home));
  }

  private findTargets(need: Need, home: string): Item[] {
    if (need.kind === "apiversion")
      return this.named("apiregistration.k8s.io", "APIService", "", `${need.version}.${need.group}`);
    if (isAddress(need)) {
      const [, name, namespace = ""] = SERVICE_HOST.exec(need.host) ?? [];
      return name ? this.named("", "Service", namespace, name) : [];
    }
    if (need.kind !== "object" || need.tests.some(({ kind }) => kind === "delete")) return [];
    const { name, selector } = need;
    const type = this.types.resolve(need.type)?.kind;
    if (type !== "Pod") {
      const written = this.indexFor(need, home)?.find(name, selector) ?? [];
      // A Deployment's ReplicaSets have its pods' labels, and names that are not known beforehand.
      if (type === "ReplicaSet" && name === undefined) {
        const makers = this.makersOf({ namespace: need.namespace ?? home, selector });
        return [...written, ...makers.filter(({ kind }) => kind === "Deployment")];
      }
      if (type !== "Endpoints" || written.length > 0) return written;
      // Kubernetes gives each Service an Endpoints object with its name and labels.
      return this.indexFor({ ...need, type: "service" }, home)?.find(name, selector) ?? [];
    }
    const inClass = ({ object, kind }: Item) =>
      need.priorityClasses?.includes(textAt(object, ...templatePath(kind), "spec", "priorityClassName")) ?? true;
    const makers = this.makersOf({ namespace: need.namespace ?? home, name, selector }).filter(inClass);
    return makers.some(isReleased) ? makers.filter(isReleased) : makers;
  }

  /** The objects of a need's type, namespace and name, whatever their labels. */
  candidates(need: ObjectNeed, home: string): Item[] {
    return this.indexFor(need, home)?.find(need.name) ?? [];
  }

  /** What must run for a need to be met: one workload out of each list. */
  runners(need: Need, home: string): Item[][] {
    return cached(this.knownRunners, keyOf(need, home), () => {
      const tests = need.kind === "object" ? need.tests : [];
      const paths = tests.map((test) => (test.kind === "jsonpath" ? test.path : ""));
      if (paths.length > 0 && paths.every((path) => WRITTEN_FIELD.test(path))) return [];
      const forEndpoints = tests.length === 0 || paths.some((path) => /\.addresses\b/.test(path));
      const running = this.targets(need, home).flatMap((target) => {
        if (target.workload) return target.kind !== "CronJob" && waitsForPods(need) ? [[target]] : [];
        return forEndpoints ? this.behind(target) : [];
      });
      const merges = need.kind === "object" && need.min;
      // Each separate list takes about four times the memory of one more entry in a merged list.
      this.budget.spend(
        "matches",
        running.reduce((sum, { length }) => sum + (merges ? length : 4), 0),
      );
      return (merges ? [running.flat()] : running).filter((list) => list.length > 0);
    });
  }

  named(group: string, kind: string, namespace: string, name: string | undefined): Item[] {
    return this.objects.get(`${group}/${kind}/${namespace}`)?.find(name) ?? [];
  }

  /** The Services that a webhook configuration or an APIService sends its requests to. */
  servicesOf({ kind, object }: Item): Item[] {
    const clients = listAt(object, "webhooks").map((webhook) => at(webhook, "clientConfig"));
    return (kind === "APIService" ? [object.spec] : clients).flatMap((client) =>
      this.named("", "Service", textAt(client, "service", "namespace"), textAt(client, "service", "name")),
    );
  }

  /** The workloads that answer for a Service, a webhook configuration or an APIService: one out of each list. */
  behind(item: Item): Item[][] {
    const lists = cached(this.knownBehind, item, () => this.findBehind(item));
    this.budget.spend("matches", lists.length);
    return lists;
  }

  private findBehind(item: Item): Item[][] {
    if (item.kind !== "Service") return this.servicesOf(item).flatMap((service) => this.behind(service));
    const selector = fromLabels((at(item.object.spec, "selector") ?? {}) as Labels);
    if (selector.length === 0 || at(item.object.spec, "type") === "ExternalName") return [];
    // A chart's test pod usually has the labels that its Service selects.
    return [released(this.makersOf({ namespace: item.namespace, selector }))];
  }

  private makersOf({
    namespace,
    name,
    selector,
  }: Pick<ObjectNeed, "name" | "selector"> & { namespace: string }): Item[] {
    const index = this.podMakers.get(namespace);
    if (!index || name === undefined) return index?.find(undefined, selector) ?? [];
    // Only a bare pod's and a StatefulSet's pod names are known beforehand.
    const makers = [`Pod/${name}`, `StatefulSet/${name.replace(/-\d+$/, "")}`];
    return makers.flatMap((maker) => index.find(maker, selector));
  }

  private indexFor(need: ObjectNeed, home: string): ItemIndex<Item> | undefined {
    const { group, kind } = this.types.resolve(need.type) ?? {};
    if (group === undefined || kind === undefined) return undefined;
    return this.objects.get(`${group}/${kind}/${this.types.isNamespaced(group, kind) ? (need.namespace ?? home) : ""}`);
  }

  private indexIn(indexes: Map<string, ItemIndex<Item>>, key: string): ItemIndex<Item> {
    return cached(indexes, key, () => new ItemIndex<Item>(this.budget));
  }
}

const released = memoized((makers: Item[]) => makers.filter(isReleased));

/** With the labels that a controller adds, as far as they are known beforehand. */
function podLabelsOf({ kind, name, podLabels }: Workload): Labels | undefined {
  if (kind === "Job") return { "job-name": name, "batch.kubernetes.io/job-name": name, ...podLabels };
  return kind === "StatefulSet" ? { "statefulset.kubernetes.io/pod-name": `${name}-0`, ...podLabels } : podLabels;
}

function keyOf(need: Need, home: string): string {
  return `${need.kind === "object" ? (need.namespace ?? home) : ""} ${need.text}`;
}
