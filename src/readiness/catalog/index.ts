import type { RuleSpec } from "../rules.ts";
import { DATA } from "./data.ts";
import { DELIVERY } from "./delivery.ts";
import { NETWORK } from "./network.ts";
import { PLATFORM } from "./platform.ts";

/** Only kinds that the generic rule gets wrong. */
export const CATALOG: readonly RuleSpec[] = [...DATA, ...DELIVERY, ...NETWORK, ...PLATFORM];
