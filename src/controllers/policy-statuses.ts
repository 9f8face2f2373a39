import { pathOf, POLICIES } from "../api/resource.ts";
import { leavesOf, seen } from "../core/binding/finding.ts";
import { isActive, type Policy, type PolicyStatus } from "../core/policies/needs-policy.ts";
import { shortList } from "../core/status/needs-status.ts";
import type { Context } from "../engine/evaluation/context.ts";
import type { Deps } from "../informers/deps.ts";
import { hasCode } from "../kube/client.ts";
import type { Need } from "../needs/need.ts";
import { isSameJson } from "../util/json.ts";
import { printable } from "../util/text.ts";
import { ALL, Controller, SINGLE_KEY } from "./controller.ts";
import type { Registrar } from "./registrar.ts";

/** Each API server learns of new entries through a watch of its own, and nothing reports when it has. */
const SETTLE_MS = 1000;
const SPACING_MS = 250;

type Condition = NonNullable<PolicyStatus["conditions"]>[number];

/** Says in each policy's status whether it is enforced, where, and how its shared needs stand. */
export class PolicyStatuses extends Controller {
  /** When each generation's entries were first known to be in place. */
  private registeredAt = new Map<string, number>();
  private readonly context: Context;

  constructor(
    deps: Deps,
    private readonly registrar: Registrar,
    private readonly settings: { namespace: string; excludedNamespaces: readonly string[]; secrets?: boolean },
  ) {
    super(deps, { ...SINGLE_KEY, what: "write a policy's status", passive: true });
    // Only those who may read policies see this status, so nothing is kept from it.
    this.context = { namespace: settings.namespace, trust: "caller", secrets: settings.secrets };
  }

  override start(): void {
    this.deps.policies.onChange(() => this.enqueue());
    this.registrar.onOutcome = () => {
      this.registeredAt = new Map(
        this.registrar.outcome.registered
          .map(versionOf)
          .map((key) => [key, this.registeredAt.get(key) ?? this.deps.clock.now()]),
      );
      this.queue.add(ALL);
    };
    super.start();
  }

  protected override enqueue(): void {
    this.queue.addAfter(ALL, SPACING_MS);
  }

  protected async reconcile(): Promise<void> {
    const { client, policies, lease } = this.deps;
    if (!lease.isLeader || !policies.synced) return;
    const all = policies.all();
    this.subscriptions.set(
      ALL,
      all.map(({ requirement }) => ({
        needs: requirement.needs.filter((need) => this.isShared(need)),
        context: this.context,
      })),
    );
    const namespaces = policies.namespaceNames().filter((name) => !this.settings.excludedNamespaces.includes(name));
    const covered = new Map(all.map((policy) => [policy, [] as string[]]));
    for (const name of namespaces.sort())
      for (const policy of policies.inNamespace(name)) covered.get(policy)?.push(name);
    const statuses = all.map((policy) => [policy, this.statusOf(policy, covered.get(policy) ?? [])] as const);
    for (const [{ name, object }, status] of statuses) {
      if (!status || isSameJson(status, object.status ?? {})) continue;
      const patch = { metadata: { resourceVersion: object.metadata?.resourceVersion }, status };
      await client.patch(pathOf(POLICIES, undefined, name, "status"), patch, "merge").catch((error: unknown) => {
        if (hasCode(error, 409)) this.enqueue();
        else if (!hasCode(error, 404)) throw error;
      });
    }
  }

  /** The same for every namespace. A NeedSet may have such members. */
  private isShared(need: Need): boolean {
    if (need.kind !== "object") return true;
    const resource = this.deps.engine.types.discovery.served?.resolve(need.type).resource;
    return !need.sameNode && !need.sameImage && (need.namespace !== undefined || !resource?.namespaced);
  }

  /** Undefined until this replica has tried to register the policy. */
  private statusOf(policy: Policy, covered: string[]): PolicyStatus | undefined {
    const { engine, policies } = this.deps;
    const { object, requirement, spec, reach } = policy;
    const registeredAt = this.registeredAt.get(versionOf(policy));
    if (registeredAt === undefined && !this.registrar.outcome.problem) return undefined;
    const findings = leavesOf(
      requirement.needs.filter((need) => this.isShared(need)).map((need) => engine.find(need, this.context)),
    );
    const shared = findings.filter(({ need }) => this.isShared(need));
    const stored = object.status?.reach;
    const exemptions = (spec.exempt?.namespaces ?? []).map((each) => ({
      ...each,
      active: isActive(each, this.deps.clock.now()),
    }));
    return {
      conditions: [this.ready(policy, registeredAt)],
      reach:
        stored?.hash === reach || registeredAt === undefined
          ? stored
          : { hash: reach, since: new Date(registeredAt).toISOString() },
      joined: [...policies.joined(policy)]
        .filter(([name]) => !this.settings.excludedNamespaces.includes(name))
        .map(([name, since]) => ({ name, since: new Date(since).toISOString() }))
        .sort((a, b) => a.name.localeCompare(b.name)),
      namespaces: covered.length,
      covered,
      needs: shared.map((finding) => ({ need: finding.need.text, state: finding.state, reason: seen(finding) })),
      waitingFor: shortList(shared.filter(({ state }) => state !== "ready").map(({ need }) => need.text)),
      exemptions,
      exempt: shortList(exemptions.filter(({ active }) => active).map(({ name }) => name)),
    };
  }

  private ready({ object, requirement }: Policy, registeredAt: number | undefined): Condition {
    const observedGeneration = object.metadata?.generation;
    const was = object.status?.conditions?.find(({ type }) => type === "Ready");
    const condition = (status: string, reason: string, message: string): Condition => {
      const lastTransitionTime =
        was?.status === status
          ? was.lastTransitionTime
          : new Date(this.deps.clock.now()).toISOString().replace(/\.\d+/, "");
      return {
        type: "Ready",
        status,
        reason,
        message: printable(message, 4000),
        observedGeneration,
        lastTransitionTime,
      };
    };
    if (requirement.errors.length > 0) return condition("False", "Malformed", requirement.errors.join("; "));
    if (registeredAt === undefined) return condition("False", "NotRegistered", this.registrar.outcome.problem ?? "");
    const left = registeredAt + SETTLE_MS - this.deps.clock.now();
    const wasEnforced = was?.status === "True" && was.observedGeneration === observedGeneration;
    if (left <= 0 || wasEnforced)
      return condition("True", "Enforced", "The API server sends the gate what this policy selects");
    this.queue.addAfter(ALL, left);
    return condition("False", "Registering", "Its webhook entries are written, and are reaching the API servers");
  }
}

function versionOf({ object }: Policy): string {
  return `${object.metadata?.uid} ${object.metadata?.generation}`;
}
