import type { KubeObject } from "../api/object.ts";
import { nameOf, NAMESPACES, PODS, type Resource, sameType, SECRETS } from "../api/resource.ts";
import { aboutListed, type FieldError, messagesOf } from "../core/declarations/field-error.ts";
import { coversNamespace, type Policy, type PolicyObject, readPolicy } from "../core/policies/needs-policy.ts";
import { coveredAgents, coveredProviders, unknownExemptions } from "../core/policies/policy-warnings.ts";
import { type Validated, validatePolicy } from "../core/policies/validate.ts";
import type { ExtraKind } from "../core/workloads/workload.ts";
import { forbidden } from "../engine/evaluation/reader.ts";
import type { Deps } from "../informers/deps.ts";
import { isAllowed } from "../kube/access.ts";
import { isAddress } from "../needs/address.ts";
import type { ObjectNeed } from "../needs/need.ts";
import { compileRule } from "../readiness/rules.ts";
import { messageOf } from "../util/log.ts";
import { printable } from "../util/text.ts";
import { before } from "../util/timing.ts";
import { providedNeeds } from "./provided-needs.ts";
import type { Reply } from "./review.ts";

interface Messages {
  errors: string[];
  warnings: string[];
}

/** The longest that the reads behind a policy's warnings may delay its apply. */
const ADVICE_MS = 2000;

/** Refuses a NeedsPolicy, NeedSet or ReadinessRule that could never work, while its author is still there to mend it. */
export class OwnKinds {
  constructor(
    private readonly deps: Deps,
    private readonly options: { extraKinds: readonly ExtraKind[]; excludedNamespaces: readonly string[] },
  ) {}

  async judge(kind: string, object: KubeObject, deadline: number): Promise<Reply> {
    const title = printable(`${kind.toLowerCase()}/${object.metadata?.name}`, 300);
    const { errors, warnings } =
      kind === "ReadinessRule" ? this.checkRule(object) : await this.checkPolicyOrSet({ ...object, kind }, deadline);
    if (errors.length === 0) return { outcome: "admitted", title, warnings };
    return {
      outcome: "refused",
      title,
      warnings,
      message: [`${title} cannot work:`, ...errors.map((line) => `  - ${line}`)].join("\n"),
    };
  }

  private checkRule({ metadata, spec }: KubeObject): Messages {
    try {
      compileRule(metadata?.name ?? "", spec);
    } catch (error) {
      return { errors: [printable(messageOf(error), 2000)], warnings: [] };
    }
    const { group, kind } = spec as { group: string; kind: string };
    const served = this.deps.engine.types.discovery.served?.resolve(`${kind}.${group}`.toLowerCase()).resource;
    if (!served || (served.kind === kind && served.group === group)) return { errors: [], warnings: [] };
    const warning = printable(`this rule matches no object; write group: ${served.group} and kind: ${served.kind}`);
    return { errors: [], warnings: [warning] };
  }

  private async checkPolicyOrSet(object: KubeObject, deadline: number): Promise<Messages> {
    const validated = validatePolicy(object, { extraKinds: this.options.extraKinds, now: this.deps.clock.now() });
    const { errors, warnings } = validated;
    if (!(await before(deadline, this.checkNeeds(validated, deadline))))
      errors.push({ path: [], message: "the gate could not check its own rights in time; try again" });
    if (object.kind === "NeedsPolicy" && errors.length === 0) {
      const soon = Math.min(deadline, this.deps.clock.now() + ADVICE_MS);
      warnings.push(...(await this.checkNamespaces(readPolicy(object as PolicyObject), validated, soon)));
    }
    return { errors: messagesOf(errors), warnings: messagesOf(warnings) };
  }

  /** Reads live, since one apply often creates a namespace just before the policy. What cannot be read gives no warning. */
  private checkNamespaces(policy: Policy, { needs }: Validated, deadline: number): Promise<FieldError[]> {
    const agents = [...this.deps.workloads.all()].filter(({ workload }) => workload?.nodeCritical);
    return this.deps.engine.look((reader) => {
      const provided = providedNeeds(needs, reader);
      if (provided.length < 2 && agents.length === 0 && !policy.spec.exempt?.namespaces?.length) return [];
      const namespaces = reader.list({ resource: NAMESPACES, free: true }).value;
      if (!namespaces) return [];
      const labels = new Map(namespaces.map((namespace) => [namespace.name, namespace.labels]));
      const covers = (name: string): boolean =>
        !this.options.excludedNamespaces.includes(name) &&
        coversNamespace(
          policy,
          name,
          labels.get(name) ?? { "kubernetes.io/metadata.name": name },
          this.deps.clock.now(),
        );
      return [
        ...coveredProviders(policy, provided, covers),
        ...coveredAgents(policy, agents, covers),
        ...unknownExemptions(policy, new Set(labels.keys())),
      ];
    }, deadline);
  }

  private async checkNeeds({ needs, errors, warnings }: Validated, deadline: number): Promise<true> {
    const { engine, tenancy } = this.deps;
    await engine.types.discovery.refresh();
    for (const placed of needs) {
      const { need } = placed;
      const say = (list: FieldError[], text: string): number => list.push(aboutListed(placed, text));
      const denied = isAddress(need) && engine.denial(need);
      if (denied) say(errors, denied.reason);
      if (need.kind === "needset") {
        const { state, parts } = await engine.settle(
          need,
          { namespace: "default", trust: "policy", ...tenancy },
          deadline,
        );
        if (!parts && state === "missing") say(warnings, "there is no such NeedSet yet, so the need is unmet");
      }
      const resolution = need.kind === "object" ? engine.types.discovery.served?.resolve(need.type) : undefined;
      if (need.kind !== "object" || !resolution) continue;
      const { resource } = resolution;
      if (!resource) say(resolution.code === "ambiguous" ? errors : warnings, resolution.reason);
      else if ((need.sameNode || need.priorityClasses) && !sameType(resource, PODS))
        say(errors, `--same-node and --priority-class select pods, not ${nameOf(resource)}`);
      else if (sameType(resource, SECRETS) && !tenancy.secrets)
        say(errors, "the gate may not look at Secrets; set the chart value secrets.enabled");
      else if (!(await this.mayRead(resource, need))) {
        say(errors, `the gate is ${forbidden(resource).reason} to the chart value rbac.extraRules`);
      }
    }
    return true;
  }

  /** The gate's cache needs `list` even for one name, and its live read of a name needs `get`. Without `watch` it polls. */
  private async mayRead({ group, plural, namespaced }: Resource, { namespace, name }: ObjectNeed): Promise<boolean> {
    const may = (verb: string): Promise<boolean> =>
      isAllowed(this.deps.client, {
        group,
        resource: plural,
        verb,
        name,
        namespace: namespaced ? namespace : undefined,
      });
    return (await Promise.all((name ? ["get", "list"] : ["list"]).map(may))).every(Boolean);
  }
}
