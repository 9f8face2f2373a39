import type { Labels, Need, ObjectNeed } from "../../needs/need.ts";
import { fromLabels, matches } from "../../needs/selector.ts";
import { printable } from "../../util/text.ts";
import type { KubeObject } from "../../api/object.ts";
import type { PlacedNeed } from "../../policy/field-error.ts";
import { provides } from "../../policy/providers.ts";
import { at, titleOf, type Workload, WORKLOAD_KINDS, workloadOf } from "../../policy/workload.ts";
import { isOurs, readSource, type Source } from "./source.ts";
import { groupOf, KnownTypes } from "./types.ts";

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

/** Manifests that are applied together, and which of them would meet a need. */
export class Bundle {
  readonly items: readonly Item[];
  readonly types: KnownTypes;
  private readonly byPlace = new Map<string, Item[]>();

  constructor(objects: readonly KubeObject[], defaultNamespace: string) {
    this.types = new KnownTypes(objects);
    this.items = objects.map((object, index) => {
      const { kind = "", metadata } = object;
      const group = groupOf(object);
      const name = String(metadata?.name ?? metadata?.generateName ?? "");
      const namespace = this.types.isNamespaced(group, kind) ? (metadata?.namespace ?? defaultNamespace) : "";
      const isWorkload = WORKLOAD_KINDS.includes(kind) && !group.includes(".");
      const workload = isWorkload ? workloadOf({ ...object, metadata: { name, labels: metadata?.labels } }) : undefined;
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
      for (const key of [`${group}/${kind}/${namespace}`, ...(workload ? [`workloads/${namespace}`] : [])]) {
        if (!this.byPlace.get(key)?.push(item)) this.byPlace.set(key, [item]);
      }
      return item;
    });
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

  /** The objects that must be applied for a need to be met. For pods, these are the workloads that make them. */
  targets(need: Need, home: string): Item[] {
    if (need.kind === "apiversion")
      return this.named("apiregistration.k8s.io", "APIService", "", `${need.version}.${need.group}`);
    if (need.kind !== "object" || need.tests.some(({ kind }) => kind === "delete")) return [];
    const { name, selector } = need;
    if (this.types.resolve(need.type)?.kind !== "Pod") {
      return this.candidates(need, home).filter(({ object }) => matches(selector ?? [], object.metadata?.labels));
    }
    const inClass = ({ object, kind }: Item) =>
      need.priorityClasses?.includes(
        String(at(object.spec, [...(kind === "Pod" ? [] : ["template", "spec"]), "priorityClassName"])),
      ) ?? true;
    return this.makersOf({ namespace: need.namespace ?? home, name, selector }).filter(inClass);
  }

  /** The objects of a need's type, namespace and name, whatever their labels. */
  candidates(need: ObjectNeed, home: string): Item[] {
    const type = this.types.resolve(need.type);
    if (!type) return [];
    return this.named(
      type.group,
      type.kind,
      this.types.isNamespaced(type.group, type.kind) ? (need.namespace ?? home) : "",
      need.name,
    );
  }

  /** What must run for a need to be met: one workload out of each list. */
  runners(need: Need, home: string): Item[][] {
    const tests = need.kind === "object" ? need.tests : [];
    const running = this.targets(need, home).flatMap((target) => {
      if (!target.workload) return tests.length === 0 ? this.behind(target) : [];
      return target.kind === "CronJob" || (tests.length > 0 && tests.every(({ kind }) => kind === "create"))
        ? []
        : [[target]];
    });
    return (need.kind === "object" && need.min ? [running.flat()] : running).filter((list) => list.length > 0);
  }

  private behind({ kind, object, namespace }: Item): Item[][] {
    if (kind === "Service") {
      const selector = fromLabels((at(object.spec, ["selector"]) ?? {}) as Labels);
      return selector.length > 0 ? [this.makersOf({ namespace, selector })] : [];
    }
    const webhooks = at(object, ["webhooks"]);
    const clients = Array.isArray(webhooks) ? webhooks.map((webhook) => at(webhook, ["clientConfig"])) : [];
    return (kind === "APIService" ? [object.spec] : clients)
      .flatMap((client) =>
        this.named(
          "",
          "Service",
          String(at(client, ["service", "namespace"])),
          String(at(client, ["service", "name"])),
        ),
      )
      .flatMap((service) => this.behind(service));
  }

  private makersOf(pods: Pick<ObjectNeed, "name" | "selector"> & { namespace: string }): Item[] {
    const workloads = this.byPlace.get(`workloads/${pods.namespace}`) ?? [];
    return workloads.filter(
      ({ workload, namespace }) => workload && provides({ kind: "Pod", ...pods }, namespace, [workload]),
    );
  }

  private named(group: string, kind: string, namespace: string, name: string | undefined): Item[] {
    return (this.byPlace.get(`${group}/${kind}/${namespace}`) ?? []).filter(
      (item) => name === undefined || item.name === name,
    );
  }
}
