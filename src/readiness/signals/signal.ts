import type { KubeObject } from "../../api/object.ts";
import { at, textAt } from "../fields.ts";
import type { Fault } from "./words.ts";

/** One thing that a status says, for or against. */
export interface Signal {
  /**
   * `weak` is a True condition or a good word that does not show the object to be usable, such as `Accepted=True`.
   * `unclear` is a state word that is not in the vocabulary: it is no evidence, and keeps flags, counts and parts from
   * making the object ready.
   */
  state: "ready" | "weak" | "waiting" | "failed" | "unclear";
  /** For a weak signal, the `--for` that would accept it. */
  test?: string;
  /** The operator's own overall verdict, such as `Ready` or `phase`, which outranks what it says of its parts. */
  overall?: boolean;
  /** Its words, such as `ReconcileSuccess` or `Deployed`, say what the controller did, and not how the result is doing. */
  lastPass?: boolean;
  /** What plainly is wrong. Only a signal that has one can count against an overall verdict. */
  fault?: Fault;
  /** Built only for the signal that decides. */
  seen: () => string;
}

/** What the readers of signals need to know about the object. */
export interface Subject {
  object: KubeObject;
  kind: string;
  /** It runs to completion, so "running" is not ready. */
  isRun: boolean;
  /** It only configures something else, so there is nothing to wait for once it is accepted. */
  isConfiguration: boolean;
  /** Its spec asks for pods, storage or a cloud resource, which take time to start after the controller has acted. */
  provisions: boolean;
  /** Matches the names of conditions and fields that are not about the object's own health. */
  aside: RegExp;
}

const RUN =
  /(Job|Run|Workflow|Experiment|Backup|Restore|Migration|Build|Task|Snapshot|Import|Upload|Download|Scan|Test|Execution|Operation|Request|Upgrade)$/;
const CONFIGURATION =
  /(Class|Policy|Route|Rules?|Config|Configuration|Settings|Secret|Template|Profile|Filter|Grant|Role|Binding|Backend|Upstream|Middleware|Mapping|Parameters)$/;
const PROVISIONED = `replicas replicaCount instances size clusterSize nodeSets nodePools image containers podTemplate
  template.spec.containers resources.requests storage persistence volumeClaimTemplate volumeClaimTemplates forProvider`
  .split(/\s+/)
  .map((path) => path.split("."));
const RECURRING = /Cron|Schedule/;
/** `lastOperation` is left out, since it describes the operation that is running now. */
const PAST_OR_WISHED =
  /^(last(?!Operation)|previous|prev|desired|expected|requested|target)(?![a-z])|[hH]istory|^events$/;
const PAST_WISHED_OR_BACKUP = new RegExp(`${PAST_OR_WISHED.source}|[bB]ackup`);

export function subjectOf(object: KubeObject): Subject {
  const kind = textAt(object, "kind");
  return {
    object,
    kind,
    isRun: RUN.test(kind) && !RECURRING.test(kind),
    isConfiguration: CONFIGURATION.test(kind) || RECURRING.test(kind),
    provisions:
      PROVISIONED.some((path) => at(object.spec, ...path) !== undefined) ||
      at(object.status, "atProvider") !== undefined,
    // A database whose backup failed is still usable.
    aside: kind.includes("Backup") ? PAST_OR_WISHED : PAST_WISHED_OR_BACKUP,
  };
}
