import { ANNOTATION } from "../../api/keys.ts";
import type { Trust } from "./access.ts";

/** Where needs come from: the workload's own annotations, or a policy. */
export interface Source {
  kind: "annotation" | "policy";
  /** A policy's name. */
  name?: string;
  trust: Trust;
  /** As it is stored and shown: `annotation` or `policy/NAME`. */
  text: string;
}

export const OWN: Source = { kind: "annotation", trust: "annotation", text: ANNOTATION };

export function policySource(name: string): Source {
  return { kind: "policy", name, trust: "policy", text: `policy/${name}` };
}

/** Reads the stored form. */
export function parseSource(text: string): Source {
  const [kind, name] = text.trim().split("/");
  return kind === "policy" && name ? policySource(name) : OWN;
}
