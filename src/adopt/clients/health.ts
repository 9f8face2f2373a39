// Which URLs and replies say only that a server is up. Any other GET may do work, or wait for particular data.
import { Keep } from "../keep.ts";
import type { Reply } from "../shell/values.ts";
import type { Address } from "../target.ts";
import { notOnlyACheck, portAt, type Call } from "./client.ts";

const HEALTH =
  /^[-_]{0,2}(health[yz]?|health[-_]?checks?|ready|readyz|readiness|live|livez|liveness|(is[-_]?)?alive|is[-_]?ready|ping|heartbeat|started)(__|\.\w+)?$/;
/** `/assets/ready` may be a marker that a Job uploads, so such a name counts only in a folder that is the server's own. */
const MAY_BE_A_FILE = /^[-_]*((is[-_]?)?(ready|alive)|live|started|heartbeat)$|\.\w+$/;
const DIAGNOSTIC = /^_*(debug|status|probes?|checks?|monitor(ing)?)$/;
const ABOUT =
  /^_?(up|status|version|info|metrics|about|index|login|robots|favicon|models|server-status|buildinfo|overview|subjects|connectors|openid-configuration|docs)(\.\w+)?$/;
const NEUTRAL =
  /^(api|rest|v\d[\w.]*|-|q|actuator|management|manage|admin|system|server|internal|auth|ui|app|public|\.well-known|service)$/;
/** A path such as `/migrations/ready` is about one thing that the server holds, and not about the server. */
const PARTICULAR =
  /migrat|schema|bootstrap|init|seed|setup|^(sys|kv|keys|connectors|jobs|indices|models|tenants|databases|namespaces|buckets|topics|queues|vhosts|collections)$/;
/** Keycloak's own realm is there from the start. Any other has to be imported. */
const MASTER_REALM = /^(\/auth)?\/realms\/master(\/\.well-known\/openid-configuration)?\/?$/;
const HARMLESS_QUERY = /^((pretty|verbose|local|timeout)(=\w*)?&?)*$/;

function isHealthPath(pathAndQuery: string, host: string): boolean {
  const [path = "", query = ""] = pathAndQuery.toLowerCase().split("?");
  if (!HARMLESS_QUERY.test(query)) return false;
  const segments = path.split("/").filter(Boolean);
  const last = segments.at(-1) ?? "";
  const before = segments.slice(0, -1);
  if (before.some((segment) => PARTICULAR.test(segment))) return false;
  if (MASTER_REALM.test(path)) return true;
  const isNeutral = (segment: string) => NEUTRAL.test(segment) || host.split(/[-.]/).includes(segment);
  if (HEALTH.test(last)) {
    const folder = before.findLast((segment) => !/^v\d/.test(segment));
    return !folder || !MAY_BE_A_FILE.test(last) || isNeutral(folder) || HEALTH.test(folder) || DIAGNOSTIC.test(folder);
  }
  return (
    before.every(isNeutral) &&
    (last === "" || ABOUT.test(last) || isNeutral(last) || (/^_?check$/.test(last) && before.length === 0))
  );
}

/** Whether a path ends in a name such as `healthz`. Such a page answers for itself, where `/` often redirects. */
export function isHealthEndpoint(path: string): boolean {
  return HEALTH.test(
    path
      .toLowerCase()
      .replace(/\/?(\?.*)?$/, "")
      .replace(/.*\//, ""),
  );
}

export type Manner = Pick<Address, "unlikeProbe" | "accepts">;

/** A GET. */
export function pageAt(url: string, { unlikeProbe, accepts }: Manner = {}): Address {
  const [, scheme = "http", authority = "", path = ""] = /^(?:(\w+):\/\/)?([^/?#]*)([^#]*)/.exec(url) ?? [];
  const address = portAt(`${scheme}://${authority}`);
  if (scheme === "telnet") return address;
  return {
    ...address,
    check: "http",
    request: { scheme, path },
    unlikeProbe: unlikeProbe ?? (authority.includes("@") ? OWN_SETTINGS : undefined),
    accepts,
    unusualPath: !/^https?$/.test(scheme) || !isHealthPath(path, address.host),
  };
}

const OWN_SETTINGS = "has credentials, headers or TLS settings";

/** How an HTTP client's request differs from the gate's probe, given its options and the container's variables. */
export function mannerOf(
  call: Call,
  { follows, settings, headers }: { follows: boolean; settings: boolean; headers: readonly string[] },
): Manner {
  if (headers.some((header) => /method|^@/i.test(header))) throw notOnlyACheck();
  if (headers.some((header) => /^\s*(x-forwarded-)?host\s*[:=]/i.test(header)))
    throw new Keep("its Host header may lead past a proxy, to a server that a need on the proxy would not wait for");
  const isSet = (pattern: RegExp) => call.variableNames().some((name) => pattern.test(name) && call.variable(name));
  if (isSet(/^(https?|all)_proxy$/i)) return { unlikeProbe: "goes through a proxy" };
  if (follows) return { unlikeProbe: "follows redirects" };
  const own = settings || headers.length > 0 || isSet(/^(CURL_CA_BUNDLE|SSL_CERT_(FILE|DIR))$/);
  return own ? { unlikeProbe: OWN_SETTINGS } : {};
}

const GOOD = /^(up|ok|okay|healthy|ready|alive|live|pass|pong|true|serving|success|200|running)$/;
const BAD = /^(down|unhealthy|error|fail|failed|false|null|refused)$/;
const KEY = /^(status|state|health|healthy|ready|result|message|is)$/;

/** The body of a health endpoint, once its server is ready. */
export const HEALTHY: Reply = {
  present: () => true,
  select: (filter) => (/^\.(status|state|health|healthy|ready)?$/.test(filter) ? HEALTHY : undefined),
  is(text) {
    const words =
      text
        .toLowerCase()
        .replace(/\\[a-z]|\[:\w+:\]/g, " ")
        .match(/[a-z\d]+/g) ?? [];
    if (words.some((word) => BAD.test(word)))
      return words.every((word) => BAD.test(word) || KEY.test(word)) ? false : undefined;
    return words.some((word) => GOOD.test(word)) && words.every((word) => GOOD.test(word) || KEY.test(word))
      ? true
      : undefined;
  },
};
