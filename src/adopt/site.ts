import type { Item } from "../inspect/lint/bundle.ts";
import { withText } from "../needs/format.ts";
import type { ObjectNeed } from "../needs/need.ts";
import type { Input } from "./input.ts";

/** The workload whose init containers are being read, and where it stands. */
export interface Site {
  workload: Item;
  input: Input;
  external: boolean;
}

export function serviceNeed(name: string, namespace: string, workload: Item): ObjectNeed {
  const abroad = namespace === workload.namespace ? {} : { namespace };
  return withText({ kind: "object", type: "service", name, ...abroad, tests: [], optional: false, sameNode: false });
}
