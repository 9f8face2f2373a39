import parseDuration from "parse-duration";
import type { Need } from "../needs/need.ts";
import { nearest, printable } from "../util/text.ts";
import { ANNOTATION, TIMEOUT } from "../api/keys.ts";

export const MODES = ["hold", "delay", "reject", "reject-pods", "warn"] as const;
export type Mode = (typeof MODES)[number];

export interface Settings {
  mode: Mode;
  updateMode?: "reject" | "delay";
  scope: "pod" | "revision";
  timeoutMs?: number;
  onTimeout: "hold" | "release";
}

/** The needs from one source, and how that source wants them enforced. */
export interface Requirement extends Settings {
  /** `annotation` or `policy/NAME`. */
  source: string;
  needs: readonly Need[];
  /** What is malformed. A requirement with errors is never met. */
  errors: readonly string[];
  message?: string;
}

export function isPolicy({ source }: Requirement): boolean {
  return source !== ANNOTATION;
}

/** Whether each new pod is looked at, rather than only the workload. */
export function checksPods({ mode }: Settings): boolean {
  return mode === "hold" || mode === "reject-pods";
}

/** The remark for a timeout that can never pass. Under `delay` an operator's pod is held, so it can there. */
export function idleTimeout(kind: string, { mode, timeoutMs }: Settings): string | undefined {
  if (timeoutMs === undefined || mode === "hold" || (mode === "delay" && kind === "Pod")) return undefined;
  return `${TIMEOUT} limits a hold, and does nothing in mode ${mode}`;
}

/** Each setting as the user wrote it: its name, for messages, and its value. */
export type Written = Record<"mode" | "updateMode" | "scope" | "timeout" | "onTimeout", [string, string | undefined]>;

/** Case and surrounding space do not matter, and an empty value is no value. Appends to `errors`. */
export function readSettings(written: Written, defaultScope: Settings["scope"], errors: string[]): Settings {
  function choice<T extends string>([name, text]: Written["mode"], allowed: readonly T[]): T | undefined {
    const value = text?.trim().toLowerCase();
    const chosen = allowed.find((option) => option === value);
    if (value && !chosen) {
      const guess = nearest(value, allowed);
      errors.push(
        `${name}: "${printable(value, 40)}" is not one of ${allowed.join(", ")}${guess ? `; did you mean ${guess}?` : ""}`,
      );
    }
    return chosen;
  }
  return {
    mode: choice(written.mode, MODES) ?? "hold",
    updateMode: choice(written.updateMode, ["reject", "delay"]),
    scope: choice(written.scope, ["pod", "revision"]) ?? defaultScope,
    timeoutMs: duration(written.timeout, errors),
    onTimeout: choice(written.onTimeout, ["hold", "release"]) ?? "hold",
  };
}

// The library skips what it does not understand and reads a bare number as milliseconds, so the shape is checked first.
const DURATION = /^(\d+(\.\d+)? ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) ?)+$/;

function duration([name, text]: Written["timeout"], errors: string[]): number | undefined {
  const value = text?.trim().toLowerCase();
  if (!value) return undefined;
  const ms = value.length <= 40 && DURATION.test(value) ? parseDuration(value) : null;
  if (ms) return ms;
  errors.push(
    `${name}: "${printable(value, 40)}" is not a duration above zero; write a number and a unit, such as 90s, 10m or 1h30m`,
  );
  return undefined;
}

/** Needs that parse, but that the gate cannot check where they were written. */
export function misplaced(needs: readonly Need[], sameNodeProblem: string | undefined): string[] {
  return needs.flatMap((need) => {
    if (need.kind === "object" && need.sameNode && sameNodeProblem) return `"${need.text}": ${sameNodeProblem}`;
    return [];
  });
}

export function sameNodeProblem(onDaemonSet: boolean, { mode }: Settings): string | undefined {
  if (!onDaemonSet)
    return `--same-node works only for DaemonSets, whose pods know their node before they are scheduled; elsewhere run "kubeneeds wait" in an init container`;
  if (mode === "reject" || mode === "delay")
    return `--same-node is checked for each pod, which mode ${mode} does not do; use hold or reject-pods`;
  return undefined;
}

export function isSameImage(need: Need): boolean {
  return need.kind === "object" && need.sameImage === true;
}

export function isSameNode(need: Need): boolean {
  return need.kind === "object" && need.sameNode;
}
