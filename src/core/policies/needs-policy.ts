import type { KubeObject } from "../../api/object.ts";
import type { Labels, Need, Selector } from "../../needs/need.ts";
import { fromLabelSelector, matches } from "../../needs/selector.ts";
import type { State } from "../../readiness/verdict.ts";
import { digest } from "../../util/digest.ts";
import { printable } from "../../util/text.ts";
import { messagesOf } from "../declarations/field-error.ts";
import type { Requirement } from "../declarations/requirement.ts";
import { policySource } from "../declarations/source.ts";
import { type Exemption, type PolicySpec, readPolicySpec, readSetSpec } from "./policy-spec.ts";

export interface PolicyStatus {
  conditions?: {
    type: string;
    status: string;
    reason: string;
    message: string;
    observedGeneration?: number;
    lastTransitionTime: string;
  }[];
  /** `Policy.reach`, and when it last changed. */
  reach?: { hash: string; since: string };
  /** Namespaces that came under the policy later, and when. */
  joined?: { name: string; since: string }[];
  namespaces?: number;
  /** Their names, so that a starting replica can tell which have joined since. */
  covered?: string[];
  needs?: { need: string; state: State; reason: string }[];
  waitingFor?: string;
  exemptions?: (Exemption & { active: boolean })[];
  exempt?: string;
}

export interface PolicyObject extends KubeObject {
  spec?: PolicySpec;
  status?: PolicyStatus;
}

export interface Policy {
  name: string;
  object: PolicyObject;
  spec: PolicySpec;
  requirement: Requirement;
  namespaceSelector: Selector;
  objectSelector: Selector;
  /** False if a selector is malformed. The API server would refuse its entry, and every other policy's with it. */
  selectable: boolean;
  kinds: readonly string[];
  /** A digest of all that decides whose pods are checked. A revision made before this last changed counts as started. */
  reach: string;
  /** A digest of the namespace selector. Its webhook entries end their path with it. */
  selectorDigest: string;
}

export function readPolicy(object: PolicyObject): Policy {
  const name = object.metadata?.name ?? "";
  const spec = object.spec ?? {};
  const { needs: placed, settings, kinds, errors: found, selectable } = readPolicySpec(spec);
  const [needs, errors] = [placed.map(({ need }) => need), messagesOf(found)];
  const message = spec.message && printable(spec.message, 1024);
  const namespaceSelector = fromLabelSelector(spec.namespaceSelector);
  const objectSelector = fromLabelSelector(spec.objectSelector);
  return {
    name,
    object,
    spec,
    requirement: { source: policySource(name), needs, errors, message, ...settings },
    namespaceSelector,
    objectSelector,
    selectable,
    kinds,
    selectorDigest: digest(namespaceSelector),
    reach: digest([namespaceSelector, objectSelector, kinds, settings.mode, settings.scope]),
  };
}

export function readNeedSet({ spec }: KubeObject): { needs: Need[]; errors: string[] } {
  const { needs, errors } = readSetSpec(spec ?? {});
  return { needs: needs.map(({ need }) => need), errors: messagesOf(errors) };
}

export function isActive({ until }: Exemption, now: number): boolean {
  return until === undefined || now < Date.parse(until);
}

export function exemptionOf({ spec }: Policy, namespace: string, now: number): Exemption | undefined {
  return spec.exempt?.namespaces?.find((exemption) => exemption.name === namespace && isActive(exemption, now));
}

export function coversNamespace(policy: Policy, name: string, labels: Labels | undefined, now: number): boolean {
  return policy.selectable && matches(policy.namespaceSelector, labels) && !exemptionOf(policy, name, now);
}

/** The namespaces whose exemption has run out, and when. */
export function expiredExemptions({ spec }: Policy, now: number): (readonly [string, number])[] {
  return (spec.exempt?.namespaces ?? [])
    .map(({ name, until }) => [name, Date.parse(until ?? "")] as const)
    .filter(([, until]) => until <= now);
}

/** Since when a policy has been enforced in a namespace, as far as its status tells, in epoch ms. */
export function storedSince(policy: Policy, namespace: string, now: number): number {
  const { reach, joined = [] } = policy.object.status ?? {};
  const times = [
    ...joined.map(({ name, since }) => [name, Date.parse(since)] as const),
    ...expiredExemptions(policy, now),
  ];
  const changed = reach?.hash === policy.reach ? Date.parse(reach.since) : now;
  return Math.max(changed, ...times.flatMap(([name, since]) => (name === namespace ? since : [])));
}

export function exemptsUser({ spec }: Policy, user: { username?: string; groups?: readonly string[] }): boolean {
  const { users = [], groups = [] } = spec.exempt ?? {};
  return users.includes(user.username ?? "") || groups.some((group) => user.groups?.includes(group));
}
