import type { Engine } from "../engine/engine.ts";
import type { PolicyBook } from "../engine/policy-book.ts";
import { type Client, hasCode } from "../kube/client.ts";
import { type Log, messageOf } from "../kube/log.ts";
import { Mirror } from "../kube/mirror.ts";
import { MUTATING_WEBHOOKS, nameOf, pathOf, type Resource, VALIDATING_WEBHOOKS } from "../kube/resource.ts";
import { digest, type Policy } from "../policy/needs-policy.ts";
import type { ExtraKind } from "../policy/workload.ts";
import type { KubeObject } from "../readiness/object.ts";
import { Duty } from "./duty.ts";
import { type EntrySettings, type Phase, policyEntries, type ServedExtraKind } from "./policy-entries.ts";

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
  mirror: Mirror<Configuration>;
  /** The server fills in defaults, so what it stored is recognised by its generation. */
  written?: { digest: string; uid?: string; generation: number };
}

export interface RegistrarDependencies {
  client: Client;
  engine: Engine;
  policies: PolicyBook;
  lease: { readonly held: boolean; onAcquire(listener: () => void): void };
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
  readonly duty: Duty;
  private readonly slots: Slot[];

  constructor(
    private readonly dependencies: RegistrarDependencies,
    private readonly settings: EntrySettings & { extraKinds: readonly ExtraKind[] },
  ) {
    const { client, engine, lease, log } = dependencies;
    this.duty = new Duty("the webhook configurations", lease, log, () => this.reconcile());
    this.slots = configurationsOf(settings.service.name).map((slot) => ({
      ...slot,
      mirror: new Mirror<Configuration>(
        client,
        { resource: slot.resource, name: slot.name },
        { timings: engine.timings },
      ),
    }));
  }

  start(): void {
    this.dependencies.policies.onChange((namespace) => namespace === undefined && this.duty.request());
    for (const { mirror } of this.slots) {
      mirror.onChange(() => this.duty.request());
      mirror.onHealth(() => this.duty.request());
      mirror.start();
    }
    this.duty.start();
  }

  stop(): void {
    this.duty.stop();
    for (const { mirror } of this.slots) mirror.stop();
  }

  get synced(): boolean {
    return this.slots.every(({ mirror }) => mirror.synced);
  }

  get entries(): Entry[] {
    return this.slots.flatMap(({ mirror, name }) => mirror.get(name)?.webhooks ?? []);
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
    const absent = this.slots.find(({ phase, mirror, name }) => phase && !mirror.get(name));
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
    const stored = slot.mirror.get(slot.name);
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
