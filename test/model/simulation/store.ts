// The objects of a simulated cluster. Whoever changes one in place commits it afterwards.
import type { Json } from "../../sandbox/api.ts";
import { controllerOf, isNeed, Snapshot } from "../cluster/snapshot.ts";

export const NAMESPACE = "model";

export const copy = (value: Json): Json => JSON.parse(JSON.stringify(value));

/** The time, as Kubernetes records it. */
export const wholeSeconds = () => new Date().toISOString().replace(/\.\d+/, "");

export class Store {
  readonly objects: Json[] = [];
  readonly listeners = new Set<(object: Json, deleted: boolean) => void>();
  version = 0;
  /** Counts the changes that a workload controller could act on. */
  changes = 0;
  private readonly committed = new WeakMap<Json, { whole: string; spec: string }>();

  get snapshot(): Snapshot {
    return new Snapshot(this.objects.filter((object) => !isNeed(object)));
  }

  find(kind: string, name: string): Json {
    return this.objects.find((object) => object.kind === kind && object.metadata.name === name);
  }

  /** What the API server fills in before validating admission. */
  stamped(object: Json): Json {
    const stamps = { uid: `uid-${++this.version}`, creationTimestamp: wholeSeconds(), generation: 1 };
    return copy({ ...object, metadata: { ...stamps, ...object.metadata } });
  }

  add(object: Json): Json {
    const stored = this.stamped(object);
    this.objects.push(stored);
    this.commit(stored);
    return stored;
  }

  commit(object: Json): void {
    const was = this.committed.get(object);
    if (was?.whole === JSON.stringify(object)) return;
    const spec = JSON.stringify(object.spec);
    if (was && was.spec !== spec) object.metadata.generation++;
    object.metadata.resourceVersion = String(++this.version);
    this.committed.set(object, { whole: JSON.stringify(object), spec });
    this.announce(object, false);
  }

  /** With what the garbage collector does next. */
  remove(object: Json, { orphan = false } = {}): void {
    const ownerOf = (each: Json) => controllerOf(each) ?? each.metadata.ownerReferences?.[0];
    const dependents = this.objects.filter((each) => ownerOf(each)?.uid === object.metadata.uid);
    for (const dependent of orphan ? dependents : []) {
      delete dependent.metadata.ownerReferences;
      this.commit(dependent);
    }
    this.objects.splice(this.objects.indexOf(object), 1);
    this.version++;
    this.announce(object, true);
    for (const dependent of orphan ? [] : dependents) this.remove(dependent);
  }

  private announce(object: Json, deleted: boolean): void {
    if (object.kind !== "NeedsStatus") this.changes++;
    for (const listener of this.listeners) listener(object, deleted);
  }
}
