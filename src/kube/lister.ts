import type { KubeObject } from "../api/object.ts";
import type { Scope } from "./list.ts";

/**
 * A cache reads this many names, or this many namespaces, of one type separately. For any more it reads the whole
 * namespace or the whole cluster once, so that the number of requests and watches does not grow with the workloads.
 */
const NARROW_READS = 8;

/** Whether a cache that has this many narrow lists or watches of a type should make the next one wide. */
export function shouldWiden(narrowReads: number): boolean {
  return narrowReads >= NARROW_READS;
}

/** Where code that only reads gets its objects. Callers share the objects, and must not change them. */
export interface Lister {
  /** With a name in the scope, the list has one object or none. Throws what the API server answered. */
  list<T extends KubeObject = KubeObject>(scope: Scope): Promise<readonly T[]>;
}
