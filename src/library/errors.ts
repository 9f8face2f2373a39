import type { NeedResult, Problem } from "./types.ts";

/** A need, an option, an object or the kubeconfig cannot be used. Trying again will not help. */
export class InputError extends Error {
  override readonly name = "InputError";
  /** The needs or rules that could not be read, if that is the cause. */
  readonly problems: readonly Problem[];

  constructor(cause: string | readonly Problem[]) {
    super(typeof cause === "string" ? cause : cause.map(({ message }) => message).join("; "));
    this.problems = typeof cause === "string" ? [] : cause;
  }
}

/** `wait` has given up. */
export class NotMetError extends Error {
  override readonly name = "NotMetError";
  readonly reason: "failed" | "timeout";
  /** The last results, the met ones included. */
  readonly results: readonly NeedResult[];

  constructor(message: string, reason: "failed" | "timeout", results: readonly NeedResult[]) {
    super(message);
    this.reason = reason;
    this.results = results;
  }
}

/** No need was looked at, because something that they depend on, such as this pod's node, could not be read. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
}
