import type { Deps } from "../engine/deps.ts";
import { isConflict } from "../kube/client.ts";
import { WorkQueue } from "../util/work-queue.ts";

const RESYNC_MS = 10_000;

/** The only key of a reconciler that looks after one thing. */
export const ALL = "all";

/** A queue whose one key is reconciled by the leader only: when it is added, on gaining the Lease, and every 10 s. */
export function leaderQueue(
  what: string,
  { lease, log }: Pick<Deps, "lease" | "log">,
  reconcile: () => Promise<void>,
): WorkQueue {
  const queue: WorkQueue = new WorkQueue({
    what,
    log,
    expected: isConflict,
    async reconcile() {
      if (lease.isLeader) await reconcile();
      queue.addAfter(ALL, RESYNC_MS);
    },
  });
  lease.onAcquire(() => queue.add(ALL));
  return queue;
}
