// The package's public types. This file imports nothing, so its declarations stand alone: see scripts/finish-build.js.

/** Only `ready` meets a need. `unknown` means that it could not be checked. */
export type State = "ready" | "waiting" | "missing" | "failed" | "unknown";

export interface Need {
  /** One need, such as `service/db -n data`. */
  text: string;
  /** Where to look if `text` has no `-n`. The default is the option `namespace`. */
  namespace?: string;
  /** The workload that declares it. Its results repeat this. */
  dependent?: string;
  /** That workload's images, for `--same-image`. The default is the option `images`. */
  images?: readonly string[];
}

/** Text as in the annotation `kubeneeds.io/needs`, or a list. */
export type Needs = string | readonly (string | Need)[];

/** What was seen of one need. A NeedSet gives a result for each member. */
export interface NeedResult {
  need: string;
  state: State;
  reason: string;
  detail?: string;
  /** The NeedSet that it is part of. */
  via?: string;
  dependent?: string;
  namespace?: string;
}

export interface CheckReport {
  /** Every result is `ready`. */
  met: boolean;
  results: NeedResult[];
}

export interface ClusterOptions {
  /** A file. The default is as in kubectl: `KUBECONFIG`, `~/.kube/config`, or the pod's service account. */
  kubeconfig?: string;
  context?: string;
  /** For needs that name none. The default is the context's. */
  namespace?: string;
  /** The user to impersonate. */
  as?: string;
  asGroups?: readonly string[];
  asUid?: string;
  /** Read in place of `process.env`, for `KUBECONFIG`, proxies, certificates and credential plugins. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Lets a credential plugin prompt on this process's terminal, if it has one. */
  interactive?: boolean;
  /** Called when the API server asks for a retry, and with each line that a credential plugin writes to its standard error. */
  onWarning?: (message: string) => void;
}

export interface CheckOptions extends ClusterOptions {
  /** The node for `--same-node`. In a pod, the default is the pod's node. */
  node?: string;
  /** The images for `--same-image`, the main container's first. In a pod, the default is the pod's. */
  images?: readonly string[];
  /** What the API server has not answered by then is `unknown`. The default is 60 s. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface WaitOptions extends CheckOptions {
  /** The default is no limit, and 0 looks once. */
  timeoutMs?: number;
  /** Called with all results after the first look, and after each change. */
  onProgress?: (results: NeedResult[]) => void;
}

export interface JudgeOptions {
  /** ReadinessRule objects, used as if they were applied. */
  rules?: readonly object[];
  /** Of objects that name none. The default is `default`. */
  namespace?: string;
}

export interface Judgement {
  kind: string;
  name: string;
  state: State;
  reason: string;
}

/** One mistake in the input. */
export interface Problem {
  /** Counted from 1: a line of text, or an item of a list. */
  line: number;
  message: string;
}
