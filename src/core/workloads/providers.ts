import type { Selector } from "../../needs/need.ts";
import { matches } from "../../needs/selector.ts";
import type { Chain } from "./workload.ts";

/** The workloads whose starting would meet a need. For a Service, these are the pods that it selects. */
export interface Provider {
  namespace: string;
  kind: string;
  name?: string;
  selector?: Selector;
}

export function provides({ namespace, kind, name, selector = [] }: Provider, home: string, chain: Chain): boolean {
  if (namespace !== home) return false;
  if (kind !== "Pod") {
    return chain.some(
      (link) => link.kind === kind && (name ?? link.name) === link.name && matches(selector, link.labels),
    );
  }
  const [self] = chain;
  // Only a bare pod's and a StatefulSet's pod names are known beforehand.
  const named =
    name === undefined ||
    (self.kind === "Pod" ? self.name === name : self.kind === "StatefulSet" && self.name === name.replace(/-\d+$/, ""));
  return named && matches(selector, self.podLabels);
}

/**
 * Drops the unmet needs of a policy that this workload provides. It then also skips those that its neighbours in the
 * namespace provide, or the parts of one add-on would wait for each other for ever.
 */
export function withoutProvided<T extends { providers?: readonly Provider[] }>(
  unmet: T[],
  home: string,
  chain: Chain,
): T[] {
  const isProvider = unmet.some(({ providers }) => providers?.some((provider) => provides(provider, home, chain)));
  return isProvider ? unmet.filter(({ providers }) => !providers?.some(({ namespace }) => namespace === home)) : unmet;
}
