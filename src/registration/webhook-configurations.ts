import type { KubeObject } from "../api/object.ts";
import { MUTATING_WEBHOOKS, type Resource, VALIDATING_WEBHOOKS } from "../api/resource.ts";
import type { Phase } from "./policy-entries.ts";

export interface WebhookEntry {
  name?: string;
  clientConfig?: { caBundle?: string; service?: object };
  matchConditions?: { expression: string }[];
  timeoutSeconds?: number;
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: WebhookEntry[];
}

export interface ConfigurationName {
  resource: Resource;
  name: string;
  /** Set where the gate writes the entries, for the policies and the kept rollouts. The chart writes the others'. */
  phase?: Phase;
  /** All its entries fail open, so the gate can serve before they have a caBundle. */
  failsOpen?: boolean;
}

/** The five webhook configurations of a release. */
export function configurationsOf(name: string): ConfigurationName[] {
  return [
    { resource: MUTATING_WEBHOOKS, name },
    { resource: VALIDATING_WEBHOOKS, name },
    { resource: MUTATING_WEBHOOKS, name: `${name}-policies`, phase: "mutate" },
    { resource: VALIDATING_WEBHOOKS, name: `${name}-policies`, phase: "validate" },
    // The API server calls mutating webhooks in the order of their configurations' names.
    { resource: MUTATING_WEBHOOKS, name: `0-${name}`, failsOpen: true },
  ];
}

/** A Helm hook copies the policies' entries here before an upgrade, since a forced one empties the originals. */
export function upgradeCopiesOf(name: string): ConfigurationName[] {
  return configurationsOf(name).flatMap((each) => (each.phase ? { ...each, name: `${each.name}-upgrade` } : []));
}
