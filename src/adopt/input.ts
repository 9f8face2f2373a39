import { templatePath } from "../api/kinds.ts";
import type { KubeObject, OwnerReference } from "../api/object.ts";
import { controllerOf } from "../core/workloads/workload.ts";
import { at, groupOf, isFields, listAt, textAt } from "../readiness/fields.ts";
import { Bundle, type Item } from "../inspect/lint/bundle.ts";

export function podSpecOf({ object, kind }: Item): unknown {
  return at(object, ...templatePath(kind), "spec");
}

export function nameOf(entry: unknown): string {
  return textAt(entry, "name");
}

/** What controls the object, as in a dump of a cluster. */
export function ownerOf({ object }: Item): OwnerReference | undefined {
  const owners = object.metadata?.ownerReferences;
  return Array.isArray(owners) && owners.every(isFields) ? controllerOf(object) : undefined;
}

/** The objects to adopt, with what a pod can refer to by name. */
export class Input {
  readonly bundle: Bundle;
  readonly namespaces = new Set(["default", "kube-system"]);
  private readonly byName = new Map<string, Map<string, Item>>();
  /** KEDA's and Knative's objects, which may scale a workload to zero. */
  readonly scalers: readonly Item[];
  private readonly byClusterIp = new Map<string, Item>();
  /** Where objects that name no namespace are assumed to go, and whether the caller said so. */
  readonly namespace: string;
  private readonly assumed: boolean;

  constructor(
    readonly objects: readonly KubeObject[],
    namespace: string | undefined,
  ) {
    this.namespace = namespace ?? "default";
    this.assumed = namespace === undefined;
    this.bundle = new Bundle(objects, this.namespace);
    this.scalers = this.bundle.items.filter(({ object }) =>
      /^((http\.)?keda\.sh|serving\.knative\.dev)$/.test(groupOf(object)),
    );
    for (const item of this.bundle.items) {
      this.namespaces.add(item.kind === "Namespace" ? item.name : item.namespace);
      if (item.object.apiVersion !== "v1") continue;
      const key = `${item.kind}/${item.name}`;
      this.byName.set(key, (this.byName.get(key) ?? new Map()).set(item.namespace, item));
      if (item.kind !== "Service") continue;
      for (const ip of [textAt(item.object.spec, "clusterIP"), ...listAt(item.object.spec, "clusterIPs")])
        if (typeof ip === "string" && /^[\d:]/.test(ip)) this.byClusterIp.set(ip, item);
    }
  }

  /**
   * A Service, ConfigMap or Secret. Helm does not tell a post-renderer the release's namespace, and charts name it on
   * some objects only. So without `-n`, an object that names none is taken to be wherever it is looked for.
   */
  find(kind: string, name: string, namespace: string, seeker: Item): Item | undefined {
    const all = this.byName.get(`${kind}/${name}`);
    const exact = all?.get(namespace);
    if (exact || !this.assumed || all?.size !== 1) return exact;
    const [only] = all.values();
    return only && (this.lacksNamespace(only) || (this.lacksNamespace(seeker) && namespace === seeker.namespace))
      ? only
      : undefined;
  }

  /** Undefined where neither the object nor `-n` gives one, and empty for a cluster-scoped object. */
  statedNamespace(item: Item): string | undefined {
    return this.lacksNamespace(item) ? undefined : item.namespace;
  }

  /** A cluster-scoped object is within reach of every namespace. */
  mayShareNamespace(a: Item, b: Item): boolean {
    return a.namespace === b.namespace || !this.statedNamespace(a) || !this.statedNamespace(b);
  }

  private lacksNamespace({ object, namespace }: Item): boolean {
    return this.assumed && namespace !== "" && object.metadata?.namespace === undefined;
  }

  serviceAt(clusterIp: string): Item | undefined {
    return this.byClusterIp.get(clusterIp);
  }
}
