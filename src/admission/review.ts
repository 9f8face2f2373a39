import type { KubeObject } from "../api/object.ts";
import type { User } from "../core/workloads/makers.ts";
import { flawOf } from "./shapes.ts";

export interface AdmissionRequest {
  uid: string;
  kind: { group: string; kind: string };
  namespace?: string;
  operation: string;
  subResource?: string;
  userInfo: User;
  object?: KubeObject | null;
  oldObject?: KubeObject | null;
  dryRun?: boolean;
  options?: { fieldManager?: string } | null;
}

/** How a request reached the gate. */
export interface Call {
  /** `delay` is a mutating call too, made before those of all other webhooks. */
  phase: "delay" | "mutate" | "validate";
  /** When the answer is due, in epoch ms. */
  deadline: number;
  /** For a policy's entry: the digest of the namespace selector that the API server matched. */
  selectorDigest?: string;
  /** Calls `listener` if the caller hangs up. */
  onHangUp(listener: () => void): void;
}

export type Patch = { op: "add" | "remove"; path: string; value?: unknown }[];

export interface Reply {
  outcome: "admitted" | "warned" | "held" | "refused" | "retry";
  /** For metrics and logs. */
  mode?: string;
  title?: string;
  message?: string;
  retryAfterSeconds?: number;
  warnings?: readonly string[];
  patch?: Patch;
  /** What `warn` let through. */
  overlooked?: readonly string[];
}

export const ADMITTED: Reply = { outcome: "admitted" };

export class BadReview extends Error {}

export function requestOf(review: unknown): AdmissionRequest {
  const flaw = flawOf(review);
  if (flaw) throw new BadReview(`not an AdmissionReview: ${flaw}`);
  return (review as { request: AdmissionRequest }).request;
}

/** Past this many characters in all, the API server cuts each warning to 256 and then drops the rest. */
const WARNING_BUDGET = 4096;

/** Unmet needs arrive shortened already, so this cuts only when advice or errors are very long. */
export function fitWarnings(warnings: readonly string[]): readonly string[] {
  const size = (lines: readonly string[]): number => lines.reduce((sum, { length }) => sum + length, 0);
  if (size(warnings) <= WARNING_BUDGET) return warnings;
  const kept = warnings.map((line) => line.slice(0, 256));
  if (size(kept) <= WARNING_BUDGET) return kept;
  while (size(kept) > WARNING_BUDGET - 100) kept.pop();
  return [...kept, `and ${warnings.length - kept.length} more warnings`];
}

export function reviewOf(
  uid: string,
  { outcome, message, retryAfterSeconds, warnings, patch, overlooked }: Reply,
): object {
  const response: Record<string, unknown> = { uid, allowed: outcome !== "refused" && outcome !== "retry" };
  if (outcome === "refused") response.status = { code: 403, reason: "Forbidden", message };
  // kubectl and Helm try a 429 again by themselves, but only with the hint.
  if (outcome === "retry")
    response.status = { code: 429, reason: "TooManyRequests", message, details: { retryAfterSeconds } };
  if (warnings?.length) response.warnings = fitWarnings(warnings);
  // The API server puts the webhook's name in front of the key, and drops a key with a slash of its own.
  if (overlooked?.length) response.auditAnnotations = { unmet: overlooked.join("; ").slice(0, 8192) };
  if (patch?.length)
    Object.assign(response, { patchType: "JSONPatch", patch: Buffer.from(JSON.stringify(patch)).toString("base64") });
  return { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response };
}
