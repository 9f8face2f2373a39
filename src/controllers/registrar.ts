import type { Engine } from "../engine/engine.ts";
import type { PolicyCache } from "../engine/policy-cache.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { type Log, messageOf } from "../util/log.ts";
import { Informer } from "../kube/informer.ts";
import { MUTATING_WEBHOOKS, nameOf, pathOf, type Resource, VALIDATING_WEBHOOKS } from "../api/resource.ts";
import { digest, type Policy } from "../policy/needs-policy.ts";
import type { ExtraKind } from "../policy/workload.ts";
import type { KubeObject } from "../api/object.ts";
import type { WorkQueue } from "../util/work-queue.ts";
import { ALL, leaderQueue } from "./leader-queue.ts";
import { type EntrySettings, type Phase, policyEntries, type ServedExtraKind } from "./policy-entries.ts";

/** Changes that arrive within this long cause one write. */
const GATHER_MS = 10;

interface Entry {
  clientConfig?: { caBundle?: string };
}

interface Configuration extends KubeObject {
  webhooks?: Entry[];
}

interface Slot {
  resource: Resource;
  name: string;
  /** Set for the two whose entries come from the policies. The chart writes the others' entries. */
  phase?: Phase;
  informer: Informer<Configuration>;
  /** The server fills in defaults, so what it stored is recognised by its generation. */
  written?: { digest: string; uid?: string; generation: number };
}

export interface RegistrarDependencies {
  client: Client;
  engine: Engine;
  policies: PolicyCache;
  lease: { readonly isLeader: boolean; onAcquire(listener: () => void): void };
  log: Log;
}

/** The four webhook configurations of a release. */
export function configurationsOf(name: string): Pick<Slot, "resource" | "name" | "phase">[] {
  return [
    { resource: MUTATING_WEBHOOKS, name },
    { resource: VALIDATING_WEBHOOKS, name },
    { resource: MUTATING_WEBHOOKS, name: `${name}-policies`, phase: "mutate" },
    { resource: VALIDATING_WEBHOOKS, name: `${name}-policies`, phase: "validate" },
  ];
}

/**
 * Keeps `caBundle` and the policies' entries in the webhook configurations, and repairs them after `helm upgrade --force`.
 * It never creates a configuration: once `disarm` has deleted them, they stay deleted.
 */
export class Registrar {
  /** The policies whose entries are in place, or what is in the way. Known to the Lease holder only. */
  outcome: { registered: readonly Policy[]; problem?: string } = { registered: [] };
  onOutcome: () => void = () => {};
  caBundle: () => string | undefined = () => undefined;
  private readonly queue: WorkQueue;
  private readonly slots: Slot[];

  constructor(
    private readonly dependencies: RegistrarDependencies,
    private readonly settings: EntrySettings & { extraKinds: readonly ExtraKind[] },
  ) {
    const { client, engine } = dependencies;
    this.queue = leaderQueue("write the webhook configurations", dependencies, () => this.reconcile());
    this.slots = configurationsOf(settings.service.name).map((slot) => ({
      ...slot,
      informer: new Informer<Configuration>(
        client,
        { resource: slot.resource, name: slot.name },
        { timings: engine.timings },
      ),
    }));
  }

  start(): void {
    this.dependencies.policies.onChange((namespace) => namespace === undefined && this.enqueue());
    for (const { informer } of this.slots) {
      informer.onChange(() => this.enqueue());
      informer.onHealth(() => this.enqueue());
      informer.start();
    }
    this.enqueue();
  }

  enqueue(): void {
    this.queue.addAfter(ALL, GATHER_MS);
  }

  stop(): void {
    this.queue.stop();
    for (const { informer } of this.slots) informer.stop();
  }

  get synced(): boolean {
    return this.slots.every(({ informer }) => informer.synced);
  }

  get entries(): Entry[] {
    return this.slots.flatMap(({ informer, name }) => informer.get(name)?.webhooks ?? []);
  }

  /** The bundle that every entry carries. */
  published(): string | undefined {
    const bundles = new Set(this.entries.map(({ clientConfig }) => clientConfig?.caBundle));
    const [bundle] = bundles;
    return this.synced && bundles.size === 1 && bundle ? Buffer.from(bundle, "base64").toString() : undefined;
  }

  private servedExtraKinds(): ServedExtraKind[] {
    const types = this.dependencies.engine.types.discovery.served?.types ?? [];
    return this.settings.extraKinds.flatMap(({ group, kind, templatePath }) => {
      const resource = types.find((type) => type.group === group && type.kind === kind);
      return resource ? { resource, templatePath } : [];
    });
  }

  private async reconcile(): Promise<void> {
    const pem = this.caBundle();
    if (!pem || !this.synced) return;
    const caBundle = Buffer.from(pem).toString("base64");
    const { policies } = this.dependencies;
    const registered = policies.all();
    // Policies that have not been read yet would look deleted.
    const entries = policies.synced
      ? policyEntries(registered, this.servedExtraKinds(), this.settings, Date.now())
      : undefined;
    const results = await Promise.allSettled(
      this.slots.map((slot) => this.write(slot, caBundle, slot.phase && entries?.[slot.phase])),
    );
    const error = results.find((result) => result.status === "rejected")?.reason as unknown;
    const absent = this.slots.find(({ phase, informer, name }) => phase && !informer.get(name));
    const problem = error
      ? messageOf(error)
      : absent && `${nameOf(absent.resource)}/${absent.name} does not exist; upgrade the Helm release to bring it back`;
    if (entries && !hasCode(error, 409)) {
      this.outcome = problem ? { registered: [], problem } : { registered };
      this.onOutcome();
    }
    if (error) throw error;
  }

  private async write(slot: Slot, caBundle: string, entries: Entry[] | undefined): Promise<void> {
    const stored = slot.informer.get(slot.name);
    if (!stored) return;
    const { uid, generation = 0, resourceVersion } = stored.metadata ?? {};
    const webhooks = (entries ?? stored.webhooks ?? []).map((entry) => ({
      ...entry,
      clientConfig: { ...entry.clientConfig, caBundle },
    }));
    const { written } = slot;
    const current = entries
      ? written?.digest === digest(webhooks) && written.uid === uid && written.generation >= generation
      : (stored.webhooks ?? []).every(({ clientConfig }) => clientConfig?.caBundle === caBundle);
    if (current) return;
    const patch = { metadata: { resourceVersion }, webhooks };
    const { metadata } = await this.dependencies.client.patch<Configuration>(
      pathOf(slot.resource, undefined, slot.name),
      patch,
      "merge",
    );
    slot.written = { digest: digest(webhooks), uid, generation: metadata?.generation ?? 0 };
    if (metadata?.generation !== generation)
      this.dependencies.log.info("wrote webhook entries", {
        kind: slot.resource.kind,
        name: slot.name,
        entries: webhooks.length,
      });
  }
}
