import { finished } from "node:stream/promises";
import { apiPath } from "../../api/resource.ts";
import { ApiError, type Client } from "../../kube/client.ts";
import { Coalescer } from "../../kube/coalescer.ts";
import { jitter, pause } from "../../util/timing.ts";
import type { Interest } from "../caches/interest.ts";
import { type ApiVersion, COLD, type Outcome, unreachable } from "../evaluation/reader.ts";

const TIMEOUT_MS = 3000;

async function ask(client: Client, path: string): Promise<Outcome> {
  let signal: AbortSignal | undefined;
  try {
    const response = await client.retry(() =>
      client.open(path, { signal: (signal = AbortSignal.timeout(TIMEOUT_MS)) }),
    );
    await finished(response.resume());
    if (response.statusCode !== 200) throw new ApiError(response.statusCode ?? 0, "not 200");
    return { state: "ready", reason: "its discovery path answers" };
  } catch (error) {
    if (signal?.aborted) return { state: "unknown", reason: "its discovery path does not answer in time" };
    if (!(error instanceof ApiError) || error.code === 401 || error.code === 429) return unreachable(error);
    if (error.code === 404) return { state: "missing", reason: "the API is not served" };
    if (error.code !== 403) return { state: "waiting", reason: `its discovery path answers ${error.code}` };
    const reason = `forbidden to read it; add the RBAC rule {nonResourceURLs: ["${path}"], verbs: [get]}`;
    return { state: "unknown", reason, obstacle: "forbidden" };
  }
}

/** Polls one API's discovery path. An APIService stays Available for some 20 s after its backend has failed. */
class Probe {
  outcome = COLD;
  readonly subscribers = new Set<Interest>();
  readonly reads: Coalescer<Outcome>;

  constructor(client: Client, path: string) {
    this.reads = new Coalescer(async () => {
      const was = this.outcome;
      this.outcome = await ask(client, path);
      if (was.reason !== this.outcome.reason) for (const { wake } of this.subscribers) wake();
      return this.outcome;
    });
  }
}

export class Probes {
  private readonly probes = new Map<string, Probe>();

  constructor(
    private readonly client: Client,
    private readonly stopped: AbortSignal,
  ) {}

  get size(): number {
    return this.probes.size;
  }

  has(api: ApiVersion): boolean {
    return this.probes.has(apiPath(api));
  }

  /** The last answer. The API is polled until the interest is released. */
  read(api: ApiVersion, interest: Interest): Outcome {
    const path = apiPath(api);
    const probe = this.probes.get(path) ?? new Probe(this.client, path);
    probe.subscribers.add(interest);
    interest.keep(() => probe.subscribers.delete(interest));
    if (!this.probes.has(path)) void this.poll(path, probe);
    return probe.outcome;
  }

  async live(api: ApiVersion, allowCached: boolean): Promise<Outcome> {
    const probe = this.probes.get(apiPath(api));
    if (!probe) return ask(this.client, apiPath(api));
    return allowCached && probe.reads.busy && probe.outcome !== COLD ? probe.outcome : probe.reads.run();
  }

  /** Asks again now, without waiting for the timer. */
  nudge(): void {
    for (const probe of this.probes.values()) void probe.reads.run();
  }

  private async poll(path: string, probe: Probe): Promise<void> {
    this.probes.set(path, probe);
    while (probe.subscribers.size > 0 && !this.stopped.aborted) {
      await probe.reads.run();
      await pause(jitter(this.client.timings.pollMs), this.stopped);
    }
    this.probes.delete(path);
  }
}
