import PQueue from "p-queue";
import { pathOf, STATUSES } from "../../api/resource.ts";
import type { HeldPod } from "../../core/held/held-pod.ts";
import { emptyReport, type NeedsStatus, ownerOf } from "../../core/status/needs-status.ts";
import { freePod, stopWaiting } from "../../holds/free.ts";
import { holdableOf, HOLDABLES } from "../../holds/holdables.ts";
import { type Client, ignoring } from "../../kube/client.ts";
import { getOne, listAll, listEach } from "../../kube/list.ts";
import { gitOpsOwnerOf, otherWriters } from "../../registration/other-writers.ts";
import {
  configurationsOf,
  upgradeCopiesOf,
  type WebhookConfiguration,
} from "../../registration/webhook-configurations.ts";
import { messageOf } from "../../util/log.ts";
import { allDone, pause } from "../../util/timing.ts";

/** For API servers to hear that the webhooks are gone, and to store the last pods that they gated. */
const MARGIN_MS = 3000;
const SWEEP_MS = 1000;
/** How long after that to keep trying, if sweeps fail. */
const PERSISTENCE_MS = 60_000;
/** The most that the API server allows a webhook. Assumed for a configuration that an earlier try has deleted. */
const LONGEST_SECONDS = 30;

const DISARMED = "the gate, which was disarmed";

export interface Disarmed {
  freed: number;
  /** Set if something has put the webhooks back: says what to pause. */
  rearmed?: string;
}

/**
 * Stops new holds, then ends all there are. A pod that was gated just before the webhooks went can still be stored for
 * as long as any webhook may keep its request open, so the sweeps go on until then.
 */
export async function disarm(client: Client, release: string, say: (line: string) => void): Promise<Disarmed> {
  const found = await findWebhooks(client, release);
  await removeWebhooks(client, release);
  const lingerMs = longestCallMs(release, found) + MARGIN_MS;
  // No error, since the uninstall hook may be on its second try.
  const webhooks =
    found.length > 0
      ? "the webhooks are removed"
      : `no webhook configuration is named "${release}", so either they are removed already or --name is wrong`;
  say(`${webhooks}; freeing held pods for the next ${Math.round(lingerMs / 1000)} s`);
  const owner = found.map(gitOpsOwnerOf).find(Boolean);
  if (owner) say(`${owner.title} applies the webhooks, and may put them back at any time; to pause it: ${owner.pause}`);
  const removed = found.map(({ metadata }) => metadata?.uid);
  const quietAt = Date.now() + lingerMs;
  let freed = 0;
  for (;;) {
    const last = Date.now() >= quietAt;
    try {
      const queue = new PQueue({ concurrency: 16 });
      await clearStatuses(client, queue);
      const pods = await stillHeld(client);
      const free = async (pod: HeldPod): Promise<void> => {
        const gone = !(await freePod(client, pod, "Released because kubeneeds was disarmed", () => {}));
        freed += gone || !holdableOf(pod).countsAsPod ? 0 : 1;
      };
      await allDone(pods.map((pod) => queue.add(() => free(pod))));
      const back = (await findWebhooks(client, release)).find((each) => !removed.includes(each.metadata?.uid));
      if (back) return { freed, rearmed: describeReturn(back) };
      if (last) return { freed };
    } catch (error) {
      if (Date.now() > quietAt + PERSISTENCE_MS) throw error;
      say(`trying again: ${messageOf(error)}`);
    }
    await pause(SWEEP_MS);
  }
}

function describeReturn(configuration: WebhookConfiguration): string {
  const owner = gitOpsOwnerOf(configuration);
  const what = `${configuration.kind} ${configuration.metadata?.name}`;
  if (owner) return `${owner.title} has put ${what} back; run "${owner.pause}", then disarm again`;
  const [writer = "something"] = otherWriters(configuration);
  return `${writer} has put ${what} back; pause whatever applies the gate's chart, then disarm again`;
}

/** Looks at scheduling gates, not at the label, so that a pod that has lost its label is freed too. */
async function stillHeld(client: Client): Promise<HeldPod[]> {
  const found: HeldPod[] = [];
  const keep = (held: HeldPod | undefined): unknown => held?.gated && found.push(held);
  // Pods come last, since the other ways to wait make pods when they end.
  for (const { scope, read } of Object.values(HOLDABLES).reverse())
    await listEach(client, scope, (object) => keep(read(object))).catch(ignoring(404));
  return found;
}

/** The API server would go on refusing the pods of a status that waits, and after an uninstall nothing corrects a report. */
async function clearStatuses(client: Client, queue: PQueue): Promise<void> {
  const statuses = (await listAll<NeedsStatus>(client, { resource: STATUSES }).catch(ignoring(404))) ?? [];
  const stale = statuses.filter(
    ({ status }) => status?.waiting || (status?.waitingFor && status.waitingFor !== DISARMED),
  );
  await allDone(stale.map((each) => queue.add(() => stopWaiting(client, ownerOf(each), emptyReport(DISARMED)))));
}

/** Those of a release's webhook configurations that exist. */
async function findWebhooks(client: Client, release: string): Promise<WebhookConfiguration[]> {
  const stored = await Promise.all(configurationsOf(release).map((each) => getOne<WebhookConfiguration>(client, each)));
  return stored.filter((each) => each !== undefined);
}

async function removeWebhooks(client: Client, release: string): Promise<void> {
  for (const { resource, name } of configurationsOf(release))
    await client.delete(pathOf(resource, undefined, name)).catch(ignoring(404));
  // The originals own the copies, so the garbage collector deletes them for a caller who may not.
  for (const { resource, name } of upgradeCopiesOf(release))
    await client.delete(pathOf(resource, undefined, name)).catch(ignoring(403, 404));
}

/** How long a request that these configurations had let in may still take. */
function longestCallMs(release: string, found: readonly WebhookConfiguration[]): number {
  if (found.length < configurationsOf(release).length) return LONGEST_SECONDS * 1000;
  const entries = found.flatMap(({ webhooks = [] }) => webhooks);
  return Math.max(0, ...entries.map(({ timeoutSeconds = LONGEST_SECONDS }) => timeoutSeconds)) * 1000;
}
