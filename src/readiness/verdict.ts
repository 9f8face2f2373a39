import { printable } from "../util/text.ts";

const MAX_DETAIL = 400;

export type State = "ready" | "waiting" | "missing" | "failed" | "unknown";

/** A Service's port. An EndpointSlice repeats its name and protocol, which make up `key`. */
export interface ServicePort {
  key: string;
  port?: number;
  /** The name of the container port that it leads to, if it goes by name. */
  target?: string;
}

/** Something outside the object that must hold too. The engine follows these. */
export type Link =
  | { to: "node"; name: string }
  /** A ready endpoint must carry one of the Service's `ports`, or the one `port` that the API server calls. */
  | { to: "endpoints"; namespace: string; name: string; ports?: readonly ServicePort[]; port?: number }
  | { to: "api"; group: string; version: string }
  /** A TCP port of an ExternalName Service, which is `unknown` unless all such ports are probed. */
  | { to: "address"; host: string; port: number }
  | { to: "discovery"; group: string; plural: string }
  /** Holds if that StorageClass has `volumeBindingMode: WaitForFirstConsumer`. */
  | { to: "storageClass"; name: string };

/** What one object says about itself. */
export interface Verdict {
  state: State;
  /** Our own fixed words. Other tenants may read this, so it holds no text, name or count from the object. */
  reason: string;
  /** What was seen: counts, the deciding field, the operator's message. Trimmed, and safe to print. */
  detail?: string;
  /** The engine reports `ready` only if these hold too. In other states it uses them to find the pods behind the object. */
  links?: readonly Link[];
  /** A custom object with no status and no rule. It is ready after all if its CRD has no status. */
  blank?: true;
  /** A DaemonSet that selects no node. `--optional` takes it for absent. */
  onNoNode?: true;
}

const inState =
  (state: State) =>
  (reason: string, detail?: string): Verdict =>
    detail ? { state, reason, detail: printable(detail, MAX_DETAIL) } : { state, reason };

export const ready = inState("ready");
export const waiting = inState("waiting");
export const failed = inState("failed");
export const unknown = inState("unknown");

/** Ends a custom kind's detail with the rule that judged it. The text is cut first, so that the name always shows. */
export function byRule(rule: string, text = ""): string {
  const tag = `[${printable(rule, 80)}]`;
  return `${printable(text, MAX_DETAIL - tag.length - 1)} ${tag}`;
}
