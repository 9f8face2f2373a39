import { textAt } from "../fields.ts";
import type { KubeObject } from "../../api/object.ts";

/** One thing that a status says, for or against. */
export interface Signal {
  /** `unclear` is a state word that we do not know. It is no evidence, but nothing lesser may stand in for it. */
  state: "ready" | "waiting" | "failed" | "unclear";
  /** The operator's own overall verdict, such as `Ready` or `phase`, which outranks what it says of its parts. */
  overall?: boolean;
  /** Speaks of a failure, so it counts against even beside an overall verdict. */
  grave?: boolean;
  /** Built only for the signal that decides. */
  seen: () => string;
}

/** What the readers of signals need to know about the object. */
export interface Subject {
  object: KubeObject;
  /** It runs to completion, so "running" is not ready. */
  isRun: boolean;
  /** Matches the names of conditions and fields that are not about the object's own health. */
  aside: RegExp;
}

const RUN = /(Job|Run|Workflow|Experiment|Backup|Restore|Migration|Build|Task)$/;
const RECURRING = /Cron|Scheduled/;
const PAST_OR_WISHED = /^(last|previous|prev|desired|expected|requested|target)(?![a-z])|[hH]istory/;
const PAST_WISHED_OR_BACKUP = new RegExp(`${PAST_OR_WISHED.source}|[bB]ackup`);

export function subjectOf(object: KubeObject): Subject {
  const kind = textAt(object, "kind");
  return {
    object,
    isRun: RUN.test(kind) && !RECURRING.test(kind),
    // A database whose backup failed is still usable.
    aside: kind.includes("Backup") ? PAST_OR_WISHED : PAST_WISHED_OR_BACKUP,
  };
}
