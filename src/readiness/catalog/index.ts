import { DATA } from "./data.ts";
import { DELIVERY } from "./delivery.ts";
import type { Entry } from "./expressions.ts";
import { NETWORK } from "./network.ts";
import { PLATFORM } from "./platform.ts";

/** Add only kinds that the generic rule gets wrong. The chart's rbac-catalog.yaml lets the gate read each of them. */
export const CATALOG: readonly Entry[] = [...DATA, ...DELIVERY, ...NETWORK, ...PLATFORM];
