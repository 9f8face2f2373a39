import { hostPort } from "../../needs/address.ts";
import type { Address } from "../../needs/need.ts";
import { worst } from "../../core/binding/finding.ts";
import type { Verdict } from "../../readiness/verdict.ts";
import { printable } from "../../util/text.ts";
import type { Outcome, Reader } from "./reader.ts";
import { howToAllow } from "../probes/resolver.ts";

const MAX_PORTS = 16;

export const NOT_PROBED: Outcome = {
  state: "unknown",
  reason: 'the gate has not reported on this address; "kubeneeds check" probes it from this machine',
};

export function addressOutcome(address: Address, reader: Reader): Outcome {
  return reader.dial?.(address) ?? NOT_PROBED;
}

/**
 * An ExternalName Service, or undefined for any other object. Its host goes in the detail only, which a tenant of
 * another namespace does not get.
 */
export function externalNameOutcome({ state, reason, links = [] }: Verdict, reader: Reader): Outcome | undefined {
  const addresses = links.flatMap((link): Address[] =>
    link.to === "address" ? [{ kind: "tcp", host: link.host, port: link.port }] : [],
  );
  if (addresses.length === 0 || !reader.dial) return undefined;
  if (addresses.length > MAX_PORTS) return { state, reason, detail: `it has more than ${MAX_PORTS} ports to probe` };
  const outcomes = addresses.map((address) => ({ address, ...addressOutcome(address, reader) }));
  const barred = outcomes.find(({ obstacle }) => obstacle === "denied" || obstacle === "unlisted");
  if (barred) return { state, reason, detail: printable(`or ${howToAllow(barred.address)}`, 400) };

  // The engine retries a capped need and reads a cold one live, so neither may hide behind another port's state.
  const blocked = outcomes.find(({ obstacle }) => obstacle === "capped") ?? outcomes.find(({ obstacle }) => obstacle);
  const decisive = blocked ?? worst(outcomes);
  if (!decisive) return undefined;
  const { address, ...outcome } = decisive;
  if (outcome.state === "ready") return outcome;
  const detail = printable([hostPort(address), outcome.detail ?? []].flat().join(", "), 400);
  // `missing` would say that there is no such Service.
  return { ...outcome, state: outcome.state === "missing" ? "waiting" : outcome.state, detail };
}
