/** The need that a workload waited for longest, or is still waiting for. */
export interface LastNeed {
  /** Its node in the graph. */
  id: string;
  /** As seen from the workload's namespace. */
  name: string;
  /** Absent while it is unmet. */
  metAt?: number;
  /** The id of the workload that met it, or is yet to. */
  provider?: string;
}

/** The start-up of one workload's newest revision. Times are epoch ms, and absent until they happen. */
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
  /** Where its bar ends. Absent while it is still held or starting. */
  end?: number;
  last?: LastNeed;
  /** Its unmet needs, while it is held. */
  waitingFor: string[];
  /** It needs something, or something needs it. */
  linked: boolean;
  /** Where what the cluster keeps is not enough. */
  notes: string[];
}
