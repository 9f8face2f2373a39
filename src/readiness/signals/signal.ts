/** One thing that a status says, for or against. */
export interface Signal {
  state: "ready" | "waiting" | "failed";
  /** The operator's own overall verdict, such as `Ready` or `phase`, which outranks what it says of its parts. */
  overall?: boolean;
  /** Built only for the signal that decides. */
  seen: () => string;
}
