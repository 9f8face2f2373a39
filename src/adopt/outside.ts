import { addressNeed, hostPort, isAddress } from "../needs/address.ts";
import type { AddressNeed } from "../needs/need.ts";
import { quoted } from "../util/text.ts";
import { isHealthEndpoint } from "./clients/health.ts";
import { Keep, unusualPage } from "./keep.ts";
import { isKnown } from "./shell/values.ts";
import type { Address, Target } from "./target.ts";

/** The need on an address outside the cluster. Undefined for a lookup of a host that `all` also connects to. */
export function outsideNeed(address: Address, all: readonly Target[], external: boolean): AddressNeed | undefined {
  const { check, host, port = "" } = address;
  if (check === "dns") {
    if (all.some((other) => other.check !== "object" && other.check !== "dns" && other.host === host)) return undefined;
    throw new Keep(`it waits only for the name ${quoted(host)} to resolve, which a need cannot say`);
  }
  const request = probeOf(address);
  if (!/^\d+$/.test(port)) throw new Keep(`the port of ${quoted(host)} is not in the input`);
  if (!external) throw new Keep(`${quoted(host)} is outside the cluster; --external converts this`);
  const server = hostPort({ host, port: Number(port) });
  try {
    const need = addressNeed(request ? `${request.scheme}://${server}${request.path}` : `tcp/${server}`);
    if (need && isAddress(need)) return need;
    throw new SyntaxError("it is no address");
  } catch (error) {
    throw error instanceof SyntaxError ? new Keep(`a need cannot say its address (${error.message})`) : error;
  }
}

/** The gate's probe is one plain GET that must answer 2xx. Undefined where an open port is all that the script asks. */
function probeOf(address: Address): Address["request"] {
  const { request, unlikeProbe, accepts, unusualPath } = address;
  if (!request) return undefined;
  if (unusualPath || !isKnown(request.path)) throw unusualPage(address);
  if (unlikeProbe) throw new Keep(`its request ${unlikeProbe}, unlike the gate's probe`);
  if (accepts === "any answer" && request.path.length <= 1) return undefined;
  if (accepts && !(accepts === "a redirect" && isHealthEndpoint(request.path)))
    throw new Keep(
      `it accepts ${accepts === "a redirect" ? accepts : "an error status"}, and the gate's probe does not`,
    );
  return request;
}
