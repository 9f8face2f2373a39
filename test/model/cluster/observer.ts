import type { Json } from "../../sandbox/api.ts";
import { NODES } from "../../sandbox/names.ts";
import type { Attempt, Seen } from "../world.ts";
import { refusalIn } from "./actions.ts";
import { Unsettled, type Wanted, workLeft } from "./controllers.ts";
import { ownerReferenceTo } from "./manifests.ts";
import type { Cluster } from "./needs.ts";
import { onNode, waits } from "./pods.ts";
import { statusReport, type Why } from "./reports.ts";
import { attemptOf, deadlineExceeded, keptOf, podsAndTemplates } from "./seen.ts";
import type { Snapshot } from "./snapshot.ts";

const CONTROLLER_USERS: Record<string, string> = {
  ReplicaSet: "replicaset",
  StatefulSet: "statefulset",
  DaemonSet: "daemon-set",
  Job: "job",
};

/** How the API server refuses a pod while the gate is down. */
const WITHOUT_GATE = /ValidatingAdmissionPolicy 'kubeneeds|failed calling webhook "[^"]*kubeneeds.io"/;

/** After this many Events about one object, client-go sends only one in five minutes. */
const EVENT_BURST = 25;

/** Watches one namespace from step to step. */
export class Observer {
  private backoffs: NonNullable<Seen["backoffs"]> = [];
  /** The controllers whose pods were refused when the last step ended, and those refused at the last look. */
  private backingOff = new Set<string>();
  private refused = new Set<string>();

  constructor(
    private readonly cluster: Cluster,
    private readonly why: Why,
    private readonly namespace: string,
  ) {}

  /** What `why` says during an outage is no business of the model's. */
  nextStep(outage: boolean): void {
    this.backoffs = [];
    this.backingOff = outage ? new Set() : this.refused;
  }

  /** Throws `Unsettled` if it is too early to tell. */
  async observe(snapshot: Snapshot, leaderlessUntil: number): Promise<Seen> {
    const work = workLeft(snapshot);
    const wanted = work.filter((each) => "template" in each);
    const attempts = await Promise.all(wanted.map((each) => this.attempt(each, snapshot)));
    this.refused = new Set(
      wanted.filter((_, index) => attempts[index]!.refused).map(({ owner }) => owner.metadata.uid),
    );
    return {
      ...podsAndTemplates(snapshot),
      attempts,
      kept: work.flatMap((each) => ("old" in each ? keptOf(each.owner, each.old) : [])),
      deadlineExceeded: deadlineExceeded(snapshot, leaderlessUntil),
      statuses: snapshot.of("NeedsStatus").flatMap((status) => statusReport(status, snapshot) ?? []),
      backoffs: this.backoffs,
    };
  }

  /** A refused pod leaves nothing to look at, so this sends the controller's request again as a dry run. */
  private async attempt({ owner, template, name, labels }: Wanted, snapshot: Snapshot): Promise<Attempt> {
    const { uid } = owner.metadata;
    const metadata = {
      ...(name ? { name } : { generateName: `${owner.metadata.name}-` }),
      labels: { ...template.metadata.labels, ...labels },
      annotations: template.metadata.annotations,
      ownerReferences: [ownerReferenceTo(owner)],
    };
    const controller = this.cluster.api.as(
      `system:serviceaccount:kube-system:${CONTROLLER_USERS[owner.kind]}-controller`,
    );
    // The model's needs are the same on every node.
    const spec = owner.kind === "DaemonSet" ? onNode(template.spec, NODES[0]!) : template.spec;
    const path = `/api/v1/namespaces/${this.namespace}/pods?dryRun=All`;
    const answer = await controller.request("POST", path, { metadata, spec });
    const attempt = attemptOf(template, snapshot.chainOf(owner), false);
    const isTaken = snapshot.of("Pod").some((pod) => pod.metadata.name === name);
    if (answer.code === 409 && isTaken) return attempt;
    if (answer.code !== 409 && (WITHOUT_GATE.test(answer.message) || refusalIn(answer))) {
      const hasTried = snapshot.of("Event").some(({ involvedObject }) => involvedObject.uid === uid);
      if (hasTried || (await this.isOutOfEvents(uid))) return { ...attempt, refused: true };
      // A controller whose pod's name is taken has been backing off without an Event.
      if (isTaken) await this.poke(owner);
    } else {
      if (this.backingOff.delete(uid)) await this.askDuringBackoff(attempt.top, owner, snapshot);
      await this.poke(owner);
    }
    throw new Unsettled(`${owner.kind.toLowerCase()}/${owner.metadata.name} has a pod to create`);
  }

  /** Any change to its object ends a controller's backoff, which could otherwise outlast the run. */
  private async poke(owner: Json): Promise<void> {
    await this.cluster.tryPatch(owner, {
      metadata: { annotations: { "model.example.com/poked": String(Date.now()) } },
    });
  }

  /** A kept rollout's `FailedDelete` Events can use up a controller's allowance, and it then reports no `FailedCreate`. */
  private async isOutOfEvents(uid: string): Promise<boolean> {
    const path = `/api/v1/namespaces/${this.namespace}/events?fieldSelector=involvedObject.uid=${uid}`;
    const { items } = await this.cluster.api.get(path);
    const controllers = items.filter(({ source }: Json) => source.component?.endsWith("-controller"));
    return controllers.reduce((sum: number, { count = 1 }: Json) => sum + count, 0) >= EVENT_BURST;
  }

  private async askDuringBackoff(top: string, owner: Json, snapshot: Snapshot): Promise<void> {
    const said = await this.why.about(this.namespace, top);
    const known = new Set(snapshot.of("Pod").map(({ metadata }) => metadata.uid));
    const { items } = await this.cluster.api.get(`/api/v1/namespaces/${this.namespace}/pods`);
    const { metadata } = (await this.cluster.find(owner)) ?? {};
    // The answer counts only if the controller was still waiting after it.
    const unchanged =
      metadata?.generation === owner.metadata.generation && items.every((pod: Json) => known.has(pod.metadata.uid));
    if (unchanged && !items.some(waits)) this.backoffs.push({ top, said });
  }
}
