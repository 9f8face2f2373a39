/** The need that a workload waited for last, or is still waiting for. */
export interface LastNeed {
  /** Its node in the graph. */
  id: string;
  /** As seen from the workload's namespace. */
  name: string;
  /** The id of the workload whose start-up met it, or is yet to. */
  provider?: string;
}

/** The start-up of one workload's newest revision. Times are epoch ms, and absent until they happen or if they are unknown. */
export interface StartUp {
  /** Its node in the graph. */
  id: string;
  title: string;
  kind: string;
  name: string;
  namespace: string;
  created: number;
  /** Equal to `created` if it was never held. */
  released?: number;
  /** For a Job, when it completed. */
  ready?: number;
  /** Where its bar ends. Absent while it is still waiting or starting. */
  end?: number;
  /** What the gate does to its pods, until its release. */
  waiting?: "held" | "refused";
  last?: LastNeed;
  /** Its unmet needs, while it is waiting. */
  waitingFor: string[];
  /** It needs something, or something needs it. */
  linked: boolean;
  /** Why a time is unknown, or was not set by its needs. */
  notes: string[];
}
