import { once } from "node:events";
import type { Server } from "node:http";
import { Admission, type AdmissionOptions } from "../admission/admission.ts";
import { referentOf, subjectOf } from "../admission/subject.ts";
import { MUTATING_WEBHOOKS } from "../api/resource.ts";
import { Manager } from "../controllers/manager.ts";
import { PolicyStatuses } from "../controllers/policy-statuses.ts";
import { Registrar } from "../controllers/registrar.ts";
import { WarnEvents } from "../controllers/warn-events.ts";
import type { EngineOptions } from "../engine/engine.ts";
import type { Tenancy } from "../engine/evaluation/checks.ts";
import { createDeps, type Deps } from "../informers/deps.ts";
import type { Client } from "../kube/client.ts";
import { updateCrds } from "../kube/crds.ts";
import { Lease } from "../kube/lease.ts";
import type { Certificates } from "../tls/certificates.ts";
import { SYSTEM_CLOCK } from "../util/clock.ts";
import { type Log, messageOf } from "../util/log.ts";
import { backoff, before, pause } from "../util/timing.ts";
import type { Callers } from "./callers.ts";
import { InformerHealth } from "./informer-health.ts";
import { createMetrics } from "./metrics.ts";
import { opsServer } from "./ops.ts";
import { PodCallers } from "./pod-callers.ts";
import { WebhookServer } from "./webhooks.ts";

export interface GateOptions extends AdmissionOptions {
  host: string;
  port: number;
  opsPort: number;
  namespace: string;
  name: string;
  identity: string;
  servicePort: number;
  failurePolicy: "Fail" | "Ignore";
  timeoutSeconds: number;
  shutdownSeconds: number;
  callers?: Callers;
  allowPodCallers?: boolean;
  namespaceMetrics?: number;
  tenancy: Tenancy;
  engine: EngineOptions;
  certificates: (published: () => string | undefined) => Certificates;
}

/** One replica: puts the parts together, starts them in order and stops them gently. */
export class Gate {
  private readonly deps: Deps & { lease: Lease };
  private readonly manager: Manager;
  private readonly health: InformerHealth;
  private readonly admission: Admission;
  private readonly registrar: Registrar;
  private readonly statuses: PolicyStatuses;
  private readonly certificates: Certificates;
  private readonly webhooks: WebhookServer;
  private readonly warnEvents: WarnEvents;
  private readonly ops: Server;
  private readonly stopping = new AbortController();
  private judging = false;
  private ready = false;

  constructor(
    client: Client,
    log: Log,
    private readonly options: GateOptions,
  ) {
    const { namespace, name, identity, tenancy, timeoutSeconds, failurePolicy } = options;
    const lease = new Lease(client, { namespace, name, identity }, log);
    const disarmed = (): boolean => this.registrar.disarmed;
    const lacksKeptEntry = (uid: string): boolean => this.registrar.lacksKeptEntry(uid);
    const given = { client, lease, log, tenancy, failurePolicy, disarmed, lacksKeptEntry, clock: SYSTEM_CLOCK };
    this.deps = { ...createDeps(given, options), lease };
    this.manager = new Manager(this.deps);
    this.health = new InformerHealth(log);
    this.admission = new Admission(this.deps, options);
    this.registrar = new Registrar(this.deps, {
      ...options,
      service: { namespace, name, port: options.servicePort },
    });
    this.statuses = new PolicyStatuses(this.deps, this.registrar, { ...options, ...tenancy });
    this.certificates = options.certificates(() => this.registrar.published());
    this.registrar.onArmedChange = () => this.manager.resync();
    this.registrar.caBundle = () => this.certificates.caBundle();
    const metrics = createMetrics(this.deps, this.manager, this.health, this.certificates, options.namespaceMetrics);
    const review = this.admission.review.bind(this.admission);
    this.warnEvents = new WarnEvents(this.deps);
    this.webhooks = new WebhookServer({
      judge: () => (this.judging ? review : undefined),
      observe: metrics.decided,
      onOverlooked: (request, unmet) => {
        const subject = subjectOf(request, options.extraKinds);
        if (subject?.namespace && !request.dryRun) this.warnEvents.add(referentOf(subject), unmet);
      },
      timeoutSeconds,
      callers: options.callers,
      podCallers: options.allowPodCallers ? undefined : new PodCallers({ client, log }, options),
      log,
    });
    this.ops = opsServer(metrics.registry, () => this.waitingFor(), log);
  }

  /** Resolves once the gate is ready, or has been stopped. */
  async start(): Promise<void> {
    const { host, port, opsPort } = this.options;
    const { client, engine, workloads, policies, lease, log } = this.deps;
    await Promise.all([
      once(this.ops.listen(opsPort, host), "listening"),
      once(this.webhooks.server.listen(port, host), "listening"),
    ]);
    log.info("listening", { host, port, opsPort });
    this.certificates.onChange(() => {
      const serving = this.certificates.serving();
      if (serving) this.webhooks.present(serving);
      this.registrar.enqueue();
    });
    this.certificates.start();
    lease.start();
    this.registrar.start();
    engine.start();
    const mutators = engine.caches.pin(MUTATING_WEBHOOKS).informer;
    workloads.start();
    policies.start();
    this.manager.load();
    const informers = [...this.manager.informers, policies.informer, policies.namespaces, engine.ruleCache.informer];
    for (const informer of [
      ...informers,
      workloads.controllerRevisions.informer,
      ...workloads.informers.values(),
      ...this.registrar.informers,
    ])
      if (informer) this.health.add(informer);

    const { signal } = this.stopping;
    for (let failures = 0; !signal.aborted; await pause(backoff(++failures), signal)) {
      const error = await updateCrds(client, log).catch((reason: unknown) => reason);
      if (!error) break;
      log.warn("cannot check the CRDs", { error: messageOf(error) });
    }
    await this.until(() => this.unsynced().length === 0 && mutators.synced);
    if (signal.aborted) return;
    this.manager.start();
    this.statuses.start();
    this.judging = true;
    await this.until(() => this.waitingFor().length === 0);
    this.ready = true;
    if (!signal.aborted) log.info("ready");
  }

  /** Keeps answering while the API server finds out that this replica is going. */
  async stop(): Promise<void> {
    const { client, engine, policies, lease, log } = this.deps;
    log.info("stopping");
    this.stopping.abort();
    this.webhooks.draining = true;
    this.admission.room.close();
    await Promise.all([lease.stop(), pause(this.judging ? this.options.shutdownSeconds * 1000 : 0)]);
    await before(Date.now() + this.options.timeoutSeconds * 1000, this.webhooks.close());
    this.ops.close();
    for (const part of [this.certificates, this.registrar, this.statuses, this.warnEvents, policies]) part.stop();
    await this.manager.stop();
    engine.stop();
    client.close();
  }

  private unsynced(): string[] {
    const { engine, workloads, policies } = this.deps;
    const parts = {
      "discovery and ReadinessRules": engine,
      workloads,
      "policies and namespaces": policies,
      "held pods and statuses": this.manager,
    };
    return Object.entries(parts).flatMap(([what, { synced }]) => (synced ? [] : `the first list of ${what}`));
  }

  /** Once ready, a replica stays ready through an outage: `unknown` with a reason is a better answer than none. */
  private waitingFor(): string[] {
    if (this.stopping.signal.aborted) return ["shutdown"];
    if (this.ready) return [];
    const trusted =
      this.registrar.synced && (this.registrar.published() !== undefined || this.registrar.entries.length === 0);
    const unsynced = this.unsynced();
    return [
      ...(this.certificates.serving() ? [] : ["a serving certificate"]),
      ...(trusted ? [] : ["caBundle in the webhook configurations"]),
      ...(this.judging || unsynced.length > 0 ? unsynced : ["the CRDs"]),
    ];
  }

  private async until(done: () => boolean): Promise<void> {
    const { signal } = this.stopping;
    for (let turn = 1; !done() && !signal.aborted; turn++) {
      if (turn % 500 === 0) this.deps.log.warn("not ready yet", { waitingFor: this.waitingFor() });
      await pause(20, signal);
    }
  }
}
