import { conditionsOf, describe } from "../conditions.ts";
import { isFields, quote, type Fields } from "../fields.ts";
import { conditionSignals } from "./conditions.ts";
import { shortCounts } from "./counts.ts";
import { faultIn } from "./reasons.ts";
import type { Signal, Subject } from "./signal.ts";
import { MAIN, stateSignals } from "./states.ts";

const NOT_A_PART = /conditions$|^atProvider$|^deprecated$/i;

/** Conditions and states further down: `parents[0].conditions`, `health.status`, `statuses.NAME.state`. */
export function partSignals(subject: Subject, holder: Fields, path: string, depth: number): Signal[] {
  return Object.entries(holder).flatMap(([key, value]) => {
    if (NOT_A_PART.test(key) || subject.aside.test(key)) return [];
    const isList = Array.isArray(value);
    const members = isList ? (value as unknown[]) : [value];
    const byMember = members.map((part, index) => {
      if (!isFields(part)) return [];
      const here = isList ? `${path}.${key}[${index}]` : `${path}.${key}`;
      const states = stateSignals(subject, part, here).flatMap((signal): Signal[] => {
        if (!isList) return [signal];
        // One ready member does not make the object ready, and one failed member does not make it `failed`.
        return signal.state === "waiting" || signal.state === "failed" ? [{ ...signal, state: "waiting" }] : [];
      });
      const own = [...conditionSignals(subject, conditionsOf(part), here), ...states];
      // A part of a part of a part is too small to vouch for the whole, but its trouble still counts.
      const found =
        depth === 1
          ? own.filter(({ state }) => state === "waiting" || state === "failed")
          : own.length > 0
            ? own
            : partSignals(subject, part, here, depth - 1);
      // An object can do without one impaired member of a list, and its overall verdict says whether it does.
      return [...found, ...shortCounts(part, here)].map((signal) =>
        isList && signal.fault === "impaired" ? { ...signal, fault: undefined } : signal,
      );
    });
    // If gateway A has accepted a policy and gateway B's conditions say nothing of it, B has not accepted it yet.
    const silent = byMember.findIndex((own, index) => own.length === 0 && conditionsOf(members[index]).length > 0);
    const signals = byMember.flat();
    if (silent < 0 || !signals.some(({ state }) => state === "ready")) return signals;
    const seen = () =>
      `${quote(`${path}.${key}`, 80)}[${silent}] has only ${quote(conditionsOf(members[silent]).map(describe).join(", "))}`;
    return [...signals, { state: "waiting", seen }];
  });
}

/**
 * `atProvider` holds a cloud API's whole answer, so only the resource's own state is read. `Ready=True` may say just that
 * it was created, as for a certificate that is `PENDING_VALIDATION`.
 */
export function cloudSignals(holder: unknown, path: string, depth: number): Signal[] {
  return Object.entries(isFields(holder) && depth > 0 ? holder : {}).flatMap(([key, value]): Signal[] => {
    if (typeof value !== "string") return /^last/.test(key) ? [] : cloudSignals(value, `${path}.${key}`, depth - 1);
    if (!MAIN.test(key) || !faultIn(value)) return [];
    return [{ state: "waiting", seen: () => `${quote(`${path}.${key}`, 80)} is ${quote(value, 80)}` }];
  });
}
