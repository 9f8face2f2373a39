import { ACCESS_REVIEWS, nameOf, pathOf, PODS, type Resource, sameType, SECRETS } from "../api/resource.ts";
import { forbidden } from "../engine/reader.ts";
import type { Deps } from "../engine/deps.ts";
import { messageOf } from "../util/log.ts";
import { before } from "../util/timing.ts";
import type { Need, ObjectNeed } from "../needs/need.ts";
import { printable } from "../util/text.ts";
import { isActive, type PolicyObject, readNeedSet, readPolicy } from "../policy/needs-policy.ts";
import { type ExtraKind, WORKLOAD_KINDS } from "../policy/workload.ts";
import type { KubeObject } from "../api/object.ts";
import { compileRule } from "../readiness/rules.ts";
import type { Reply } from "./review.ts";

interface Remarks {
  errors: string[];
  warnings: string[];
}

/** Refuses a NeedsPolicy, NeedSet or ReadinessRule that could never work, while its author is still there to mend it. */
export class OwnKinds {
  constructor(
    private readonly deps: Deps,
    private readonly extraKinds: readonly ExtraKind[],
  ) {}

  async judge(kind: string, object: KubeObject, deadline: number): Promise<Reply> {
    const title = printable(`${kind.toLowerCase()}/${object.metadata?.name}`, 300);
    const remarks: Remarks = { errors: [], warnings: [] };
    if (kind === "ReadinessRule") this.checkRule(object, remarks);
    else {
      const { needs, errors } =
        kind === "NeedSet" ? readNeedSet(object) : this.checkPolicy(object as PolicyObject, remarks);
      remarks.errors.push(...errors);
      const checked = await before(deadline, this.checkNeeds(needs, remarks, deadline));
      if (!checked) remarks.errors.push("the gate could not check its own rights in time; try again");
    }
    const { errors, warnings } = remarks;
    if (errors.length === 0) return { outcome: "admitted", title, warnings };
    return {
      outcome: "refused",
      title,
      warnings,
      message: [`${title} cannot work:`, ...errors.map((line) => `  - ${line}`)].join("\n"),
    };
  }

  private checkRule({ metadata, spec }: KubeObject, { errors, warnings }: Remarks): void {
    try {
      compileRule(metadata?.name ?? "", spec);
    } catch (error) {
      return void errors.push(printable(messageOf(error), 2000));
    }
    const { group, kind } = spec as { group: string; kind: string };
    const served = this.deps.engine.types.discovery.served?.resolve(`${kind}.${group}`.toLowerCase()).resource;
    if (served && (served.kind !== kind || served.group !== group))
      warnings.push(printable(`this rule matches no object; write group: ${served.group} and kind: ${served.kind}`));
  }

  private checkPolicy(
    object: PolicyObject,
    { errors, warnings }: Remarks,
  ): { needs: readonly Need[]; errors: readonly string[] } {
    const { requirement, kinds, spec } = readPolicy(object);
    const known = [...WORKLOAD_KINDS, ...this.extraKinds.map(({ kind }) => kind)];
    for (const kind of kinds.filter((each) => !known.includes(each))) {
      errors.push(
        `spec.kinds: "${printable(kind, 80)}" is not one of ${known.join(", ")}; the chart value extraKinds adds others`,
      );
    }
    if (requirement.needs.length + requirement.errors.length === 0) errors.push("spec.needs: it names no need");
    const { users = [], groups = [], namespaces = [] } = spec.exempt ?? {};
    const judgesUsers = [requirement.mode, requirement.updateMode].some(
      (mode) => mode === "reject" || mode === "delay",
    );
    if (users.length + groups.length > 0 && !judgesUsers)
      warnings.push(
        "exempt.users and exempt.groups count only in the modes reject and delay: pods are made by controllers",
      );
    for (const exemption of namespaces)
      if (!isActive(exemption, Date.now()))
        warnings.push(`the exemption of ${printable(exemption.name, 80)} has expired`);
    if (requirement.onTimeout === "release" && !requirement.timeoutMs)
      warnings.push("onTimeout does nothing without timeout");
    return requirement;
  }

  private async checkNeeds(needs: readonly Need[], { errors, warnings }: Remarks, deadline: number): Promise<true> {
    const { engine, tenancy } = this.deps;
    await engine.types.discovery.refresh();
    for (const need of needs) {
      const say = (list: string[], text: string): number => list.push(`spec.needs: "${need.text}": ${text}`);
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
      if (!resource) say(resolution.reason.includes("ambiguous") ? errors : warnings, resolution.reason);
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

  /** Caches list, even for one name, and a live look at a name is a get. Without `watch` the gate polls. */
  private async mayRead({ group, plural, namespaced }: Resource, { namespace, name }: ObjectNeed): Promise<boolean> {
    const may = async (verb: string): Promise<boolean> => {
      const resourceAttributes = { group, resource: plural, verb, name, namespace: namespaced ? namespace : undefined };
      const { status } = await this.deps.client.post<{ status: { allowed: boolean } }>(pathOf(ACCESS_REVIEWS), {
        spec: { resourceAttributes },
      });
      return status.allowed;
    };
    return (await Promise.all((name ? ["get", "list"] : ["list"]).map(may))).every(Boolean);
  }
}
