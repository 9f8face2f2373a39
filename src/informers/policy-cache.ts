import type { KubeObject } from "../api/object.ts";
import { NAMESPACES, POLICIES } from "../api/resource.ts";
import type { Policies } from "../core/binding/bindings.ts";
import {
  coversNamespace,
  expiredExemptions,
  type Policy,
  type PolicyObject,
  readPolicy,
} from "../core/policies/needs-policy.ts";
import type { Engine } from "../engine/engine.ts";
import type { Summary } from "../engine/evaluation/summary.ts";
import type { Client } from "../kube/client.ts";
import { Coalescer } from "../kube/coalescer.ts";
import { Informer } from "../kube/informer.ts";
import { listAll } from "../kube/list.ts";
import type { Labels } from "../needs/need.ts";
import type { Clock } from "../util/clock.ts";
import { before, pause } from "../util/timing.ts";

/** What this replica saw happen to a policy. The Lease holder stores it in the policy's status. */
interface History {
  reachChanged: number;
  joined: Map<string, number>;
}

/** The cluster's NeedsPolicies, which namespaces each covers, and since when. */
export class PolicyCache {
  readonly informer: Informer<Policy>;
  namespaces?: Informer<Summary>;
  private readonly histories = new Map<string, History>();
  private readonly byNamespace = new Map<string, Policy[]>();
  private readonly listeners: ((namespace?: string) => void)[] = [];
  private readonly lists: Coalescer<KubeObject[] | undefined>;
  private cancelExpiry = (): void => {};
  private caughtUp = false;

  constructor(
    client: Client,
    private readonly engine: Engine,
    private readonly clock: Clock,
    private readonly excludedNamespaces: readonly string[] = [],
  ) {
    const project = (object: KubeObject): Policy => readPolicy(object as PolicyObject);
    this.informer = new Informer(client, { resource: POLICIES }, { project });
    this.lists = new Coalescer(() =>
      listAll(client, { resource: POLICIES, metadataOnly: true }).catch(() => undefined),
    );
    this.informer.onChange((now, was) => this.policyChanged(now, was));
    this.informer.onHealth(() => this.changed());
  }

  start(): void {
    this.namespaces = this.engine.caches.pin(NAMESPACES).informer;
    this.namespaces.onChange((now, was) => {
      const name = (now ?? was)?.name ?? "";
      for (const policy of this.all()) {
        if (!now) this.historyOf(policy).joined.delete(name);
        else if (was?.uid === now.uid) this.noteJoin(name, [policy, was.labels], [policy, now.labels]);
      }
      this.changed(name);
    });
    this.namespaces.onHealth(() => this.catchUp());
    this.informer.onHealth(() => this.catchUp());
    this.informer.start();
  }

  stop(): void {
    this.cancelExpiry();
    this.informer.stop();
  }

  get synced(): boolean {
    return this.informer.synced && (this.namespaces?.synced ?? false);
  }

  /** `namespace` is given when only that one is affected. */
  onChange(listener: (namespace?: string) => void): void {
    this.listeners.push(listener);
  }

  all(): Policy[] {
    return [...this.informer.values()].sort((a, b) => a.name.localeCompare(b.name));
  }

  get(name: string): Policy | undefined {
    return this.informer.get(name);
  }

  namespaceNames(): string[] {
    return [...(this.namespaces?.values() ?? [])].map(({ name }) => name);
  }

  knows(namespace: string): boolean {
    return this.namespaces?.get(namespace) !== undefined;
  }

  inNamespace(namespace: string): readonly Policy[] {
    let policies = this.byNamespace.get(namespace);
    if (!policies) {
      policies = this.matching(namespace, this.namespaces?.get(namespace)?.labels);
      if (this.knows(namespace)) this.byNamespace.set(namespace, policies);
    }
    return policies;
  }

  /** For `bindings`. No policy binds a pod in an excluded namespace, even one that arrived there with the gate. */
  inForce(namespace: string, covering = this.inNamespace(namespace)): Policies {
    const all = this.excludedNamespaces.includes(namespace) ? [] : covering;
    return { all, since: (policy) => this.enforcedSince(policy, namespace) };
  }

  /** For when the API server seems to know of a policy or a label that has not arrived here. Undefined if it cannot be told. */
  async liveInNamespace(name: string, deadline: number): Promise<Policy[] | undefined> {
    const [listed, { value }] = await Promise.all([
      before(deadline, this.lists.run()),
      this.engine.live.settle((reader) => reader.list({ resource: NAMESPACES, name }), deadline),
    ]);
    const arrived = ({ metadata }: KubeObject): boolean => {
      const known = this.get(metadata?.name ?? "")?.object.metadata;
      return known?.uid === metadata?.uid && (known?.generation ?? 0) >= (metadata?.generation ?? 0);
    };
    // The watch never brings a policy that was deleted just after the list, so this wait needs an end.
    const arrivalBy = Math.min(deadline, this.clock.now() + 1000);
    while (listed && !listed.every(arrived) && this.clock.now() < arrivalBy) await pause(20);
    return listed?.every(arrived) && value ? this.matching(name, value[0]?.labels) : undefined;
  }

  /** When the policy last changed whose pods it checks, in epoch ms. */
  reachChanged(policy: Policy): number {
    const stored = policy.object.status?.reach;
    return stored?.hash === policy.reach ? Date.parse(stored.since) : this.historyOf(policy).reachChanged;
  }

  /** The namespaces that came under the policy after that, and when. */
  joined(policy: Policy): Map<string, number> {
    const stored = (policy.object.status?.joined ?? []).map(({ name, since }) => [name, Date.parse(since)] as const);
    const reachChanged = this.reachChanged(policy);
    const all = [...stored, ...this.historyOf(policy).joined, ...expiredExemptions(policy, this.clock.now())].sort(
      (a, b) => a[1] - b[1],
    );
    return new Map(all.filter(([name, since]) => since > reachChanged && this.knows(name)));
  }

  /** A revision born before this moment counts as started: the policy had no say when its first pods were made. */
  enforcedSince(policy: Policy, namespace: string): number {
    return this.joined(policy).get(namespace) ?? this.reachChanged(policy);
  }

  /** Finds the namespaces that came under a policy while no replica was there to see it. */
  private catchUp(): void {
    if (this.caughtUp || !this.synced) return;
    this.caughtUp = true;
    for (const policy of this.all()) {
      const { reach, covered } = policy.object.status ?? {};
      if (!covered || reach?.hash !== policy.reach) continue;
      const known = new Set([...covered, ...expiredExemptions(policy, this.clock.now()).map(([name]) => name)]);
      for (const name of this.namespaceNames()) {
        if (!known.has(name) && this.inNamespace(name).includes(policy))
          this.historyOf(policy).joined.set(name, this.clock.now());
      }
    }
  }

  private matching(namespace: string, labels: Labels | undefined): Policy[] {
    return this.all().filter((policy) => coversNamespace(policy, namespace, labels, this.clock.now()));
  }

  private historyOf({ name }: Policy): History {
    return this.histories.get(name) ?? { reachChanged: this.clock.now(), joined: new Map() };
  }

  private noteJoin(name: string, was: [Policy, Labels | undefined], now: [Policy, Labels | undefined]): void {
    const covers = ([policy, labels]: typeof now): boolean => coversNamespace(policy, name, labels, this.clock.now());
    if (!covers(was) && covers(now)) this.historyOf(now[0]).joined.set(name, this.clock.now());
  }

  private policyChanged(now: Policy | undefined, was: Policy | undefined): void {
    if (was && !now) this.histories.delete(was.name);
    if (now && (now.reach !== was?.reach || now.object.metadata?.uid !== was.object.metadata?.uid)) {
      this.histories.set(now.name, { reachChanged: this.clock.now(), joined: new Map() });
    } else if (now && was) {
      if (now.object.metadata?.generation === was.object.metadata?.generation) return this.byNamespace.clear();
      // An expired exemption may be tidied away before the status has recorded it.
      const { joined } = this.historyOf(now);
      for (const [name, since] of expiredExemptions(was, this.clock.now()))
        joined.set(name, Math.max(since, joined.get(name) ?? 0));
      for (const { name, labels } of this.namespaces?.values() ?? []) this.noteJoin(name, [was, labels], [now, labels]);
    }
    this.changed();
  }

  private changed(namespace?: string): void {
    if (namespace === undefined) {
      this.byNamespace.clear();
      this.awaitExpiry();
    } else this.byNamespace.delete(namespace);
    for (const listener of this.listeners) listener(namespace);
  }

  private awaitExpiry(): void {
    this.cancelExpiry();
    const ends = this.all()
      .flatMap(({ spec }) => spec.exempt?.namespaces ?? [])
      .map(({ until }) => Date.parse(until ?? "") - this.clock.now());
    const next = Math.min(...ends.filter((ms) => ms >= 0));
    if (Number.isFinite(next))
      this.cancelExpiry = this.clock.after(Math.min(next + 1, 3_600_000), () => this.changed());
  }
}
