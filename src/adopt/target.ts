export interface Login {
  to:
    | "PostgreSQL database"
    | "MySQL database"
    | "MongoDB database"
    | "ClickHouse database"
    | "SQL Server database"
    | "vhost"
    | "replica set";
  name: string;
}

/** A host that a script resolves, connects to or requests a page from. Its parts may hold text that is not known. */
export interface Address {
  check: "dns" | "port" | "http";
  host: string;
  port?: string;
  /** For `http`. */
  request?: { scheme: string; path: string };
  /** What the client does that the gate's probe of an outside address would not, such as "follows redirects". */
  unlikeProbe?: string;
  /** What the script goes on after, beside a success. Worked out only for an outside address. */
  accepts?: "a redirect" | "some errors" | "any answer";
  /** What the client logs in to, which a server that is up may still lack. */
  logins?: Login[];
  /** A path that is no known health endpoint. It counts only if it is the provider's readiness probe. */
  unusualPath?: boolean;
  /** The command that requests such a path, as it is written. */
  command?: string;
}

/** Something that a script asks the API server about, in the words of a need. */
export interface ObjectWait {
  check: "object";
  /** `TYPE[/NAME]` and flags, such as `-n data`. */
  words: string[];
  /** The JSONPath that the script reads. */
  field?: string;
  /** More flags, added when the script compares what it read. */
  tests?: string[];
  /** The script also waits while the field has some value, such as Pending. */
  excludesValue?: boolean;
  /** A value such as `false` that the script looks for, and that the simulation takes a ready object not to have. */
  unreadyValue?: string;
  /** All of a Service's pods must be ready, where a need asks for one. */
  everyPod?: boolean;
  /** A pod that has completed counts too, where a need leaves it out. */
  acceptsCompleted?: boolean;
  /** The name is a guess, since kubectl also takes a type's singular and short names. */
  mustBeInInput?: boolean;
}

export type Target = Address | ObjectWait;

/** Targets with one key are up or down together. */
export function keyOf(target: Target): string {
  return target.check === "object" ? `${target.words.join(" ")} ${target.field ?? ""}` : target.host;
}
