import { nameOf, pathOf } from "../api/resource.ts";
import type { Policy } from "../core/policies/needs-policy.ts";
import { keptRolloutIn } from "../core/status/old-pods.ts";
import type { ExtraKind } from "../core/workloads/workload.ts";
import type { Deps } from "../informers/deps.ts";
import { hasCode, ignoring, isConflict } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import { keptEntries, namesWorkload } from "../registration/kept-entries.ts";
import { otherWriters } from "../registration/other-writers.ts";
import { type EntrySettings, type Phase, policyEntries, type ServedExtraKind } from "../registration/policy-entries.ts";
import { RepairBackoff } from "../registration/repair-backoff.ts";
import {
  type ConfigurationName,
  configurationsOf,
  upgradeCopiesOf,
  type WebhookConfiguration,
  type WebhookEntry,
} from "../registration/webhook-configurations.ts";
import { digest } from "../util/digest.ts";
import { messageOf } from "../util/log.ts";
import { ALL, Controller, SINGLE_KEY } from "./controller.ts";

/** Changes that arrive within this long cause one write. */
const GATHER_MS = 10;
/** An entry that outlives its kept rollout only costs a call, so removals can share a write. */
const REMOVAL_MS = 2000;
/** Helm does not say when it has replaced the originals. From its hook to that takes it a second or two. */
const COPY_MS = 30_000;

interface Managed extends ConfigurationName {
  informer: Informer<WebhookConfiguration>;
  backoff: RepairBackoff;
  /** The API server fills in defaults, so what it stored is recognised by its generation. */
  written?: { digest: string; uid?: string; generation: number };
  /** When the present object was first seen. */
  seenAt?: number;
}

/**
 * Keeps `caBundle` in the webhook configurations, and the entries for policies and kept rollouts. It repairs them after
 * `helm upgrade --force`, but never creates a configuration: once `disarm` has deleted them, they stay deleted.
 */
export class Registrar extends Controller {
  /** The policies whose entries are in place, or what is in the way. Known to the Lease holder only. */
  outcome: { registered: readonly Policy[]; problem?: string } = { registered: [] };
  onOutcome: () => void = () => {};
  onArmedChange: () => void = () => {};
  caBundle: () => string | undefined = () => undefined;
  private readonly configurations: Managed[];
  private readonly copies: Managed[];

  constructor(
    deps: Deps,
    private readonly settings: EntrySettings & { extraKinds: readonly ExtraKind[] },
  ) {
    super(deps, { ...SINGLE_KEY, what: "write the webhook configurations", expected: isConflict });
    const { client } = deps;
    const manage = (each: ConfigurationName): Managed => ({
      ...each,
      informer: new Informer(client, { resource: each.resource, name: each.name }),
      backoff: new RepairBackoff(),
    });
    this.configurations = configurationsOf(settings.service.name).map(manage);
    this.copies = upgradeCopiesOf(settings.service.name).map(manage);
  }

  override start(): void {
    this.deps.policies.onChange((namespace) => namespace === undefined && this.enqueue());
    this.deps.statuses.informer.onHealth(() => this.enqueue());
    this.deps.statuses.informer.onChange((now, was) => {
      const [kept, wasKept] = [now, was].map((each) => keptRolloutIn(each) && each?.spec.workloadUID);
      if (kept !== wasKept) this.queue.addAfter(ALL, kept ? GATHER_MS : REMOVAL_MS);
    });
    for (const managed of [...this.configurations, ...this.copies]) {
      const { informer } = managed;
      informer.onChange((now, was) => {
        if (now?.metadata?.uid !== was?.metadata?.uid) managed.seenAt = this.deps.clock.now();
        if (managed === this.configurations[0] && informer.synced && !now !== !was) this.onArmedChange();
        this.enqueue();
      });
      informer.onHealth(() => this.enqueue());
      informer.start();
    }
    super.start();
  }

  override enqueue(): void {
    this.queue.addAfter(ALL, GATHER_MS);
  }

  override stop(): void {
    super.stop();
    for (const { informer } of [...this.configurations, ...this.copies]) informer.stop();
  }

  get informers(): Informer<WebhookConfiguration>[] {
    return this.configurations.map(({ informer }) => informer);
  }

  get synced(): boolean {
    return this.configurations.every(({ informer }) => informer.synced);
  }

  get disarmed(): boolean {
    return this.synced && this.configurations[0]?.informer.size === 0;
  }

  lacksKeptEntry(uid: string): boolean {
    return this.configurations.some(({ informer, name, phase }) => {
      const stored = phase === "validate" && informer.get(name);
      return stored && !stored.webhooks?.some((entry) => namesWorkload(entry, uid));
    });
  }

  /**
   * The entries that must trust a replica before it is ready. In an upgrade, the leader may be too old to know a
   * configuration. If new replicas waited for its caBundle, none would ever take over and write it.
   */
  get entries(): WebhookEntry[] {
    return this.configurations.flatMap(({ informer, name, failsOpen }) =>
      (informer.get(name)?.webhooks ?? []).filter(({ clientConfig }) => !failsOpen || clientConfig?.caBundle),
    );
  }

  /** The bundle that every entry carries. */
  published(): string | undefined {
    const bundles = new Set(this.entries.map(({ clientConfig }) => clientConfig?.caBundle));
    const [bundle] = bundles;
    return this.synced && bundles.size === 1 && bundle ? Buffer.from(bundle, "base64").toString() : undefined;
  }

  private servedExtraKinds(): ServedExtraKind[] {
    const types = this.deps.engine.types.discovery.served?.types ?? [];
    return this.settings.extraKinds.flatMap(({ group, kind, templatePath }) => {
      const resource = types.find((type) => type.group === group && type.kind === kind);
      return resource ? { resource, templatePath } : [];
    });
  }

  /** Undefined until the caches have synced, since what has not been read yet would look deleted. */
  private wantedEntries(): Record<Phase, WebhookEntry[]> | undefined {
    const { policies, statuses, clock } = this.deps;
    if (!policies.synced || !statuses.informer.synced) return undefined;
    const { mutate, validate } = policyEntries(policies.all(), this.servedExtraKinds(), this.settings, clock.now());
    const kept = [...statuses.informer.values()].filter(keptRolloutIn).map(({ spec }) => spec.workloadUID);
    return { mutate, validate: [...validate, ...keptEntries(kept, this.settings)] };
  }

  protected async reconcile(): Promise<void> {
    const pem = this.caBundle();
    if (!this.deps.lease.isLeader || !pem || !this.synced) return;
    const caBundle = Buffer.from(pem).toString("base64");
    const registered = this.deps.policies.all();
    const entries = this.wantedEntries();
    const write = (managed: Managed): Promise<string | undefined> =>
      this.write(managed, caBundle, managed.phase && entries?.[managed.phase]);
    const results = await Promise.allSettled(this.configurations.map(write));
    const error = results.find((result) => result.status === "rejected")?.reason as unknown;
    const problem = error
      ? messageOf(error)
      : results.map((result) => (result.status === "fulfilled" ? result.value : undefined)).find(Boolean);
    if (entries && !hasCode(error, 409)) {
      this.outcome = problem ? { registered: [], problem } : { registered };
      this.onOutcome();
    }
    if (error) throw error;
    for (const copy of this.copies.filter(({ informer, name }) => informer.get(name))) {
      const leftMs = (copy.seenAt ?? 0) + COPY_MS - this.deps.clock.now();
      this.queue.addAfter(ALL, Math.max(leftMs, 1000));
      await (leftMs <= 0 && entries && !problem ? this.delete(copy) : write(copy));
    }
  }

  /** Says why the policies' entries are not in place, if they are not. */
  private async write(managed: Managed, caBundle: string, entries?: WebhookEntry[]): Promise<string | undefined> {
    const { client, log } = this.deps;
    const { resource, name, written } = managed;
    const title = `${nameOf(resource)}/${name}`;
    const stored = managed.informer.get(name);
    if (!stored) return managed.phase && `${title} does not exist; upgrade the Helm release to bring it back`;
    const { uid, generation = 0, resourceVersion } = stored.metadata ?? {};
    const trusting = (stored.webhooks ?? []).filter(({ clientConfig }) => clientConfig?.caBundle === caBundle);
    if (!entries && trusting.length === (stored.webhooks ?? []).length) return undefined;

    const wanted = digest([caBundle, entries]);
    const isRepair = written?.digest === wanted && written.uid === uid;
    if (isRepair && written.generation >= generation) return undefined;
    const delayMs = isRepair ? managed.backoff.delay(this.deps.clock.now()) : 0;
    if (delayMs > 0) {
      this.queue.addAfter(ALL, delayMs);
      const lost = entries?.some((entry) => !trusting.some((each) => each.name === entry.name));
      return lost ? `another controller keeps changing ${title}; see its managedFields` : undefined;
    }

    const webhooks = (entries ?? stored.webhooks ?? []).map((entry) => ({
      ...entry,
      clientConfig: { ...entry.clientConfig, caBundle },
    }));
    const patch = { metadata: { resourceVersion }, webhooks };
    const { metadata } = await client.patch<WebhookConfiguration>(pathOf(resource, undefined, name), patch, "merge");
    managed.written = { digest: wanted, uid, generation: metadata?.generation ?? 0 };
    if (metadata?.generation === generation) return undefined;
    const fields = { kind: resource.kind, name, entries: webhooks.length };
    if (isRepair && managed.backoff.repaired(this.deps.clock.now()))
      log.warn("another controller keeps changing the webhook entries, so repairs slow down", {
        ...fields,
        writers: otherWriters(stored),
      });
    else log.info("wrote webhook entries", fields);
    return undefined;
  }

  private async delete({ resource, name, informer }: Managed): Promise<void> {
    const preconditions = { uid: informer.get(name)?.metadata?.uid };
    await this.deps.client.delete(pathOf(resource, undefined, name), { preconditions }).catch(ignoring(404));
  }
}
