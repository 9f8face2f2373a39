import { LRUCache } from "lru-cache";
import type { KubeObject } from "../api/object.ts";
import { nameOf } from "../api/resource.ts";
import { LabelIndex } from "../needs/label-index.ts";
import type { Selector } from "../needs/need.ts";
import { matches, parseSelector } from "../needs/selector.ts";
import { cached, groupBy } from "../util/maps.ts";
import { hasCode } from "./client.ts";
import type { Scope } from "./list.ts";
import { type Lister, shouldWiden } from "./lister.ts";

/** A command keeps every page anyway, so it saves round trips with large ones. */
const PAGE_SIZE = 2000;

const selectors = new LRUCache<string, Selector>({ max: 10_000, memoMethod: parseSelector });

/** `managedFields` is often half of an object's size, and nothing reads it. */
export function slim(object: KubeObject): KubeObject {
  delete object.metadata?.managedFields;
  return object;
}

/** The objects of one list, indexed on first use so that a thousand narrow reads do not each go through them all. */
export class Objects {
  private byNamespace?: Map<string | undefined, KubeObject[]>;
  private readonly byName = new Map<string | undefined, Map<string | undefined, KubeObject[]>>();
  private readonly byLabel = new Map<string | undefined, LabelIndex<KubeObject>>();

  constructor(private readonly all: readonly KubeObject[]) {}

  select({ namespace, name, labelSelector }: Scope): readonly KubeObject[] {
    const here = this.in(namespace);
    if (name !== undefined)
      return cached(this.byName, namespace, () => groupBy(here, ({ metadata }) => metadata?.name)).get(name) ?? [];
    if (!labelSelector) return here;
    const selector = selectors.memo(labelSelector);
    const index = cached(this.byLabel, namespace, () => new LabelIndex(here, ({ metadata }) => metadata?.labels));
    return index.candidates(selector).filter(({ metadata }) => matches(selector, metadata?.labels));
  }

  private in(namespace: string | undefined): readonly KubeObject[] {
    if (namespace === undefined) return this.all;
    return (this.byNamespace ??= groupBy(this.all, ({ metadata }) => metadata?.namespace)).get(namespace) ?? [];
  }
}

/** One list, or one watch. */
export interface Store {
  readonly scope: Scope;
  /** Resolves after the first try at a list, however it went. */
  readonly tried: Promise<void>;
  readonly error?: unknown;
  /** Undefined before the first list has arrived, and while the store is out of date. */
  read(): Objects | undefined;
}

/**
 * A command's copy of whatever it has asked about, as controller-runtime's cache is a controller's. This class chooses
 * how wide each list is. `ListCache` then lists once, and `WatchCache` keeps the list current.
 */
export abstract class ReadCache<S extends Store = Store> implements Lister {
  protected readonly stores = new Map<string, S>();

  /** For what has no list, such as an address or discovery. `ask` is given a deadline, in epoch ms. */
  abstract poll<T>(key: string, ask: (deadline: number) => Promise<T>, deadline: number): Promise<T>;

  protected abstract open(scope: Scope): S;

  async list<T extends KubeObject = KubeObject>(scope: Scope): Promise<readonly T[]> {
    const ready = this.peek(scope);
    if (ready) return ready as readonly T[];
    let error: unknown;
    for (const choice of this.choices(scope)) {
      const store = cached(this.stores, keyOf(choice), () => this.open({ ...choice, pageSize: PAGE_SIZE }));
      await store.tried;
      const objects = store.read();
      if (objects) return objects.select(placed(scope)) as readonly T[];
      ({ error } = store);
      // RBAC may allow a single namespace, or a single name.
      if (!hasCode(error, 403, 405)) break;
    }
    throw error;
  }

  /** As `list`, with no wait. Undefined unless a list that covers the scope has arrived. */
  peek(scope: Scope): readonly KubeObject[] | undefined {
    for (const each of widestFirst(scope)) {
      const objects = this.stores.get(keyOf(each))?.read();
      if (objects) return objects.select(placed(scope));
    }
    return undefined;
  }

  /** Starts lists that will be needed, so that they do not wait for one another. Whoever reads one hears if it failed. */
  prefetch(scopes: readonly Scope[]): void {
    for (const scope of scopes) this.list(scope).catch(() => {});
  }

  /** The narrowest store that has been opened on more than this scope, and covers it. */
  protected widerStore(scope: Scope): S | undefined {
    const wider = widestFirst(scope).slice(0, -1);
    return wider.map((each) => this.stores.get(keyOf(each))).findLast(Boolean);
  }

  /** The lists that could answer, in the order to try them. */
  private choices(scope: Scope): Scope[] {
    const scopes = widestFirst(scope);
    const started = scopes.findIndex((each) => this.stores.has(keyOf(each)));
    if (started >= 0) return scopes.slice(started);
    const siblings = [...this.stores.values()].map((store) => store.scope).filter((other) => sameFamily(other, scope));
    const { namespace } = placed(scope);
    if (shouldWiden(new Set(siblings.flatMap((other) => other.namespace ?? [])).size)) return scopes;
    return scopes.slice(shouldWiden(siblings.filter((other) => other.namespace === namespace).length) ? -2 : -1);
  }
}

function placed(scope: Scope): Scope {
  return scope.resource.namespaced ? scope : { ...scope, namespace: undefined };
}

/** The whole cluster, the scope's namespace, and its name or labels, as far as it has those. */
function widestFirst(asked: Scope): Scope[] {
  const scope = placed(asked);
  const { resource, namespace, fieldSelector, metadataOnly } = scope;
  const scopes: Scope[] = [{ resource, fieldSelector, metadataOnly }];
  if (namespace !== undefined) scopes.push({ resource, namespace, fieldSelector, metadataOnly });
  if (scope.name !== undefined || scope.labelSelector) scopes.push(scope);
  return scopes;
}

function sameFamily(a: Scope, b: Scope): boolean {
  return nameOf(a.resource) === nameOf(b.resource) && a.fieldSelector === b.fieldSelector;
}

function keyOf({
  resource,
  namespace = "",
  name = "",
  labelSelector = "",
  fieldSelector = "",
  ...rest
}: Scope): string {
  return `${nameOf(resource)} ${resource.version} ${!rest.metadataOnly} ${namespace} ${name}\n${labelSelector}\n${fieldSelector}`;
}
