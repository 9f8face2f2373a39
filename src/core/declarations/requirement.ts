import { MODE, ON_TIMEOUT, SCOPE, TIMEOUT, UPDATE_MODE } from "../../api/keys.ts";
import type { Need } from "../../needs/need.ts";
import { DURATION_HINT, durationMs } from "../../util/duration.ts";
import { didYouMean, printable } from "../../util/text.ts";
import type { FieldError, FieldPath } from "./field-error.ts";
import type { Source } from "./source.ts";

export const MODES = ["hold", "init", "delay", "reject", "reject-pods", "warn"] as const;
export type Mode = (typeof MODES)[number];

export interface Settings {
  mode: Mode;
  /** `stop-first` lets a controller stop old pods while their replacements would wait. */
  updateMode?: "reject" | "delay" | "stop-first";
  scope: "pod" | "revision";
  timeoutMs?: number;
  onTimeout: "hold" | "release";
}

/** The needs from one source, and how that source wants them enforced. */
export interface Requirement extends Settings {
  source: Source;
  needs: readonly Need[];
  /** What is malformed. A requirement with errors is never met. */
  errors: readonly string[];
  /** The errors say that the owner's declaration cannot be found, which is no mistake of the pod's author. */
  ownerless?: boolean;
  message?: string;
}

export function isPolicy({ source }: Requirement): boolean {
  return source.kind === "policy";
}

/** Whether each new pod is looked at, rather than only the workload. */
export function checksPods({ mode }: Settings): boolean {
  return holdsPods(mode) || mode === "reject-pods";
}

/** Whether a pod is created and then waits: before it is scheduled, or on its node. */
export function holdsPods(mode: Mode | undefined): boolean {
  return mode === "hold" || mode === "init";
}

export function modeFor({ mode, updateMode }: Settings, { update }: { update: boolean }): Mode {
  return update && updateMode && updateMode !== "stop-first" ? updateMode : mode;
}

/** Whether this mode can refuse a workload, and leaves its controller's pods alone. */
export function refusesWorkloads(mode: Mode | Settings["updateMode"]): boolean {
  return mode === "reject" || mode === "delay";
}

/** One setting as the user wrote it: its name for messages, its place, and its value if it has one. */
export interface WrittenSetting {
  name: string;
  path: FieldPath;
  text?: string;
}

/** Each setting's field in a policy's spec, and its annotation. */
export const SETTING_KEYS = {
  mode: MODE,
  updateMode: UPDATE_MODE,
  scope: SCOPE,
  timeout: TIMEOUT,
  onTimeout: ON_TIMEOUT,
};

export type Written = (setting: keyof typeof SETTING_KEYS) => WrittenSetting;

/** Settings that change nothing. `exception` follows the remark on a mode that holds some pods after all. */
export function idleSettings(
  written: Written,
  settings: Settings,
  { holds, exception = "" }: { holds: boolean; exception?: string },
): FieldError[] {
  const [timeout, onTimeout] = [written("timeout"), written("onTimeout")];
  if (settings.onTimeout === "release" && !timeout.text?.trim())
    return [{ path: onTimeout.path, message: `${onTimeout.name} does nothing without ${timeout.name}` }];
  if (settings.timeoutMs === undefined || holds) return [];
  const message = `${timeout.name} limits a hold, and does nothing in mode ${settings.mode}${exception}`;
  return [{ path: timeout.path, message }];
}

/** Case and surrounding space do not matter, and an empty value is no value. Appends to `errors`. */
export function readSettings(written: Written, defaultScope: Settings["scope"], errors: FieldError[]): Settings {
  function choice<T extends string>({ name, path, text }: WrittenSetting, allowed: readonly T[]): T | undefined {
    const value = text?.trim().toLowerCase();
    const chosen = allowed.find((option) => option === value);
    if (value && !chosen) {
      const message = `${name}: "${printable(value, 40)}" is not one of ${allowed.join(", ")}`;
      errors.push({ path, message: message + didYouMean(value, allowed) });
    }
    return chosen;
  }
  return {
    mode: choice(written("mode"), MODES) ?? "hold",
    updateMode: choice(written("updateMode"), ["reject", "delay", "stop-first"]),
    scope: choice(written("scope"), ["pod", "revision"]) ?? defaultScope,
    timeoutMs: duration(written("timeout"), errors),
    onTimeout: choice(written("onTimeout"), ["hold", "release"]) ?? "hold",
  };
}

function duration({ name, path, text }: WrittenSetting, errors: FieldError[]): number | undefined {
  const value = text?.trim().toLowerCase();
  if (!value) return undefined;
  const ms = durationMs(value) ?? 0;
  if (ms > 0) return ms;
  const fix = `write ${DURATION_HINT}`;
  errors.push({ path, message: `${name}: "${printable(value, 40)}" is not a duration above zero; ${fix}` });
  return undefined;
}

export function sameNodeProblem(onDaemonSet: boolean, { mode }: Settings): string | undefined {
  if (!onDaemonSet)
    return `--same-node works only for DaemonSets, whose pods know their node before they are scheduled; elsewhere run "kubeneeds wait" in an init container`;
  if (refusesWorkloads(mode))
    return `--same-node is checked for each pod, which mode ${mode} does not do; use hold or reject-pods`;
  return undefined;
}

export function isSameImage(need: Need): boolean {
  return need.kind === "object" && need.sameImage === true;
}

export function stopsFirst({ updateMode }: Settings): boolean {
  return updateMode === "stop-first";
}

export function isSameNode(need: Need): boolean {
  return need.kind === "object" && need.sameNode;
}
