import { setTimeout as pace } from "node:timers/promises";
import { configMap } from "../cluster/support/builders.ts";
import { type clusterOf, isHeld } from "../cluster/support/cluster.ts";
import { ref } from "../cluster/support/objects.ts";
import { eventually, waitFor } from "../sandbox/eventually.ts";
import { type Counts, judgeAnswer, LAG_MS, mayRun, type Shape, Timeline } from "./model.ts";
import { dealer, type Random, seeded } from "./random.ts";
import { FLIPPING, nameOf, NEEDS, objectOf, POLICIES, policyOf, SHAPES } from "./shapes.ts";

export type Cluster = ReturnType<typeof clusterOf>;

const REQUEST_EVERY_MS = 125;
const LOOK_EVERY_MS = 300;
const MAX_OPEN = 24;
/** What waits for `never` is deleted at this age, so that a long fault does not pile it up. */
const HOPELESS_MS = 5000;

interface Subject {
  shape: Shape;
  sent: number;
  /** When it was last known not to run. */
  since: number;
  answered?: boolean;
  held?: boolean;
  /** Stays through every round. */
  lasting?: boolean;
}

const noCounts = (): Counts => ({ requests: 0, releases: 0, wrong: [], leftHeld: [], failed: [] });

/** Steady admissions and holds in one namespace, each checked against the model. */
export class Load {
  namespace = "";
  counts = noCounts();
  private readonly needs = new Map(NEEDS.map((name) => [name, new Timeline()]));
  private readonly subjects = new Map<string, Subject>();
  private readonly open = new Set<Promise<unknown>>();
  private readonly random: Random;
  private readonly nextShape: () => Shape;
  private serial = 0;
  private disarmed = false;
  private deafUntil = 0;
  /** The last few writes that were stored without being delayed on purpose. */
  private writes: { answered: number; tookMs: number }[] = [];

  constructor(
    private readonly cluster: Cluster,
    seed: string,
  ) {
    this.random = seeded(`${seed} flips`);
    this.nextShape = dealer(SHAPES, seeded(`${seed} shapes`));
  }

  async prepare(): Promise<void> {
    const { apply, namespace } = this.cluster;
    this.namespace = await namespace();
    await this.set("always", true);
    for (const { mode, need } of POLICIES)
      await apply(policyOf(this.namespace, `${mode}-${need}`, { mode, needs: [`configmap/${need}`] }));
    await this.enforced();
    for (const kind of ["Pod", "Deployment"] as const)
      for (const policy of [false, true]) await this.submit({ kind, mode: "hold", need: "never", policy }, true);
  }

  /** Waits until the API server calls the gate for policies, in both phases, and the gate can read every need. */
  async enforced(): Promise<void> {
    const attempt = (shape: Shape) =>
      this.cluster.tryCreate(objectOf(shape, this.namespace, "probe"), { dryRun: true });
    const check = async () => {
      for (const kind of ["Pod", "Deployment"] as const) {
        const { message } = await attempt({ kind, mode: "reject", need: "never", policy: true });
        if (!message.includes("configmap/never: missing")) throw new Error(`a policy is not enforced: ${message}`);
      }
      for (const need of NEEDS) {
        const { code, message } = await attempt({ kind: "Pod", mode: "reject", need });
        if (code !== 201 && !message.includes(": missing")) throw new Error(`the gate has not recovered: ${message}`);
      }
    };
    await eventually(check, { timeoutMs: 60_000 });
  }

  /** Runs `fault` under traffic. Then it meets every need but `never`, and gives held pods `patienceMs` to go. */
  async during(fault: () => Promise<unknown>, { patienceMs = 30_000 } = {}): Promise<Counts> {
    this.counts = noCounts();
    // Each fault begins with pods held for every flipping need.
    await Promise.all(FLIPPING.map((need) => this.set(need, false)));
    const holdOne = async (need: string) => {
      // The deletion may still be on its way to the gate.
      for (let tries = 0; tries < 5 && !(await this.submit({ kind: "Pod", mode: "hold", need })); tries++)
        await pace(50);
    };
    await Promise.all(FLIPPING.map(holdOne));
    const stop = new AbortController();
    const repeat = async (everyMs: () => number, step: () => unknown) => {
      while (await pace(everyMs(), true, { signal: stop.signal }).catch(() => false)) await step();
    };
    const loops = Promise.allSettled([
      repeat(
        () => REQUEST_EVERY_MS,
        () => this.send(),
      ),
      repeat(
        () => LOOK_EVERY_MS,
        // Nothing can be seen while the API server is down. The next look covers the gap.
        () => this.look().catch(() => {}),
      ),
      ...FLIPPING.map((need) =>
        repeat(
          () => (this.need(need).met ? 500 : 2 * LAG_MS) + this.random(1500),
          () => this.set(need, !this.need(need).met),
        ),
      ),
    ]);
    try {
      await fault();
    } finally {
      stop.abort();
    }
    for (const loop of await loops) if (loop.status === "rejected") throw loop.reason;
    await this.settle(patienceMs);
    return this.counts;
  }

  /** Waits until this many more requests have been answered. */
  async traffic(requests: number): Promise<void> {
    const goal = this.counts.requests + requests;
    await waitFor(() => this.counts.requests >= goal);
  }

  /** The gate is being removed on purpose: from now on anything may start, and nothing may stay held. */
  expectDisarm(): void {
    this.disarmed = true;
  }

  /** The gate's connections have just gone silent. Until `at`, its stated bound, it may not know of a deletion. */
  expectDeafUntil(at: number): void {
    this.deafUntil = at;
    for (const need of this.needs.values()) need.prolong(Date.now(), at);
  }

  private need(name: string): Timeline {
    return this.needs.get(name)!;
  }

  private async set(name: string, met: boolean): Promise<void> {
    const need = this.need(name);
    if (need.met === met) return;
    const { apply, remove } = this.cluster;
    const object = configMap(this.namespace, name);
    if (met) need.creating(Date.now());
    else need.note("doomed", Date.now());
    await eventually(async () => void (await (met ? apply(object) : remove(object))), { timeoutMs: 120_000 });
    if (met) need.note("made", Date.now());
    else need.note("gone", Math.max(Date.now() + LAG_MS, this.deafUntil));
  }

  private send(): void {
    if (this.open.size >= MAX_OPEN) return;
    const request = this.submit(this.nextShape()).finally(() => this.open.delete(request));
    this.open.add(request);
  }

  /** Says whether the answer was a held pod. */
  private async submit(shape: Shape, lasting = false): Promise<boolean> {
    const { api, pathOf } = this.cluster;
    const name = nameOf(shape, this.serial++);
    const object = objectOf(shape, this.namespace, name);
    const sent = Date.now();
    // Known before it is sent, since a request that fails may have been stored all the same.
    const subject: Subject = { shape, sent, since: sent, lasting };
    this.subjects.set(name, subject);
    const query = shape.mode === "delay" && shape.need === "never" ? "?timeout=2s" : "";
    const { code, message, body } = await pathOf(object, true)
      .then((path) => api.request("POST", path + query, object))
      .catch((error: Error) => ({ code: 0, message: error.message, body: undefined }));
    const held = code === 201 && isHeld(body);
    const verdict = judgeAnswer(shape, this.need(shape.need), { sent, answered: Date.now(), code, message, held });
    this.counts.requests++;
    if (code === 201 && shape.mode !== "delay" && sent > this.deafUntil)
      this.writes = [...this.writes.slice(-50), { answered: Date.now(), tookMs: Date.now() - sent }];
    if (verdict === "failed") this.counts.failed.push(`${name}: ${code} ${message}`);
    if (verdict === "wrong") this.blame(name, "admitted");
    if (message.includes("denied the request")) this.subjects.delete(name);
    subject.answered = true;
    subject.held ||= held;
    return held;
  }

  private blame(name: string, what: string): void {
    const { wrong } = this.counts;
    if (!this.disarmed && !wrong.some((line) => line.startsWith(`${name}:`)))
      wrong.push(`${name}: ${what} at ${new Date().toISOString()} with its need unmet`);
  }

  /** A release that is on the wire cannot be called back. It may take as long as the load's own writes took just then. */
  private decidedFrom({ since, sent }: Subject): number {
    const times = this.writes.filter(({ answered }) => answered >= since - LAG_MS).map(({ tookMs }) => tookMs);
    return Math.max(sent, since - Math.max(0, ...times));
  }

  /** Judges each pod that has become free, and gives those still held. */
  private async look(): Promise<[string, Subject][]> {
    const asked = Date.now();
    const pods = await this.cluster.list(ref("v1", "Pod", this.namespace));
    const held: [string, Subject][] = [];
    for (const pod of pods) {
      const name = pod.metadata.labels.app;
      const subject = this.subjects.get(name);
      if (!subject) continue;
      if (isHeld(pod)) {
        held.push([name, Object.assign(subject, { held: true, since: Math.max(asked, subject.since) })]);
        continue;
      }
      if (subject.held) this.counts.releases++;
      if (!mayRun(subject.shape, this.need(subject.shape.need), this.decidedFrom(subject), Date.now()))
        this.blame(name, subject.held ? "released" : "started");
      this.discard(name, subject);
    }
    for (const [name, subject] of this.subjects) {
      const { shape, sent, answered, lasting } = subject;
      if (shape.need === "never" && answered && !lasting && !this.disarmed && asked - sent > HOPELESS_MS)
        this.discard(name, subject);
    }
    return held;
  }

  private discard(name: string, { shape }: Subject): void {
    this.subjects.delete(name);
    const remove = () => this.cluster.remove(objectOf(shape, this.namespace, name));
    const request = eventually(remove, { timeoutMs: 120_000 })
      .catch((error: Error) => this.counts.failed.push(`deleting ${name}: ${error.message}`))
      .finally(() => this.open.delete(request));
    this.open.add(request);
  }

  private async settle(patienceMs: number): Promise<void> {
    const overdue = async () =>
      (await waitFor(() => this.look()))
        .filter(([, { shape }]) => this.disarmed || this.need(shape.need).met)
        .map(([name]) => name);
    const stragglers = async () => {
      const deadline = Date.now() + patienceMs;
      for (; ; await pace(50)) {
        const names = await overdue();
        if (names.length === 0 || Date.now() >= deadline) return names;
      }
    };
    // First as things stand, since a further change could wake a pod that had been forgotten.
    const forgotten = await stragglers();
    await Promise.all(FLIPPING.map((need) => this.set(need, true)));
    await Promise.all(this.open);
    this.counts.leftHeld = [...new Set([...forgotten, ...(await stragglers())])];
    for (const [name, subject] of this.subjects) if (!subject.lasting) this.discard(name, subject);
    await Promise.all(this.open);
  }
}
