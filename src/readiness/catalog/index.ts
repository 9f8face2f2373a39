import type { RuleSpec } from "../rules.ts";

export const CATALOG: readonly RuleSpec[] = [];
