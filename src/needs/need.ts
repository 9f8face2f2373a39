import type { Labels } from "../api/object.ts";

/** A label selector, as a conjunction. `a=b` is `In` with one value, and `a!=b` is `NotIn`. */
export type Selector = readonly SelectorTerm[];

export interface SelectorTerm {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  values: readonly string[];
}

export type { Labels };

export type Comparison = "!=" | ">=" | "<=" | ">" | "<";

/** One `--for`. `text` is its canonical spelling, such as `condition=Ready=False`. */
export type Test = { text: string } & (
  | { kind: "create" | "delete" | "rollout" | "finished" }
  | { kind: "condition"; type: string; value: string }
  /** With a `value` and no `operator`, it asks for equality. */
  | { kind: "jsonpath"; path: string; operator?: Comparison; value?: string }
);

export interface ObjectNeed {
  kind: "object";
  /** The canonical line: it parses back to this need, and holds no control character. */
  text: string;
  /** Lower case, and not yet resolved: `svc`, `certificates.cert-manager.io`. */
  type: string;
  name?: string;
  namespace?: string;
  selector?: Selector;
  /** Only a caller may write these two: the gate looks in one namespace, and shares its watches among needs. */
  allNamespaces?: true;
  fieldSelector?: string;
  /** Empty for the type's default test. */
  tests: readonly Test[];
  min?: number;
  optional: boolean;
  sameNode: boolean;
  /** Only a Job that runs an image of the dependent's pod counts. */
  sameImage?: boolean;
  priorityClasses?: readonly string[];
}

/** What a probe dials. An IPv6 `host` has no brackets, and `path` includes the query. */
export type Address = { host: string; port: number } & ({ kind: "tcp" } | { kind: "http"; tls: boolean; path: string });

export type AddressNeed = Address & { text: string };

export type Need =
  | ObjectNeed
  | { kind: "apiversion"; text: string; group: string; version: string; optional: boolean }
  | { kind: "needset"; text: string; name: string; optional: boolean }
  | AddressNeed;

/** Whose text it is: stored in the cluster for the gate, or given to `check` or `wait`. */
export type Origin = "stored" | "caller";

export interface NeedError {
  /** Counted from 1, within the declaration. */
  line: number;
  /** Safe to print: quotes the line, and gives the cause and the fix. */
  message: string;
}

export interface Parsed {
  needs: Need[];
  /** The line of each need. */
  lines: number[];
  errors: NeedError[];
}
