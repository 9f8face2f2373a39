import { setMaxListeners } from "node:events";
import type http from "node:http";
import { backoff, pause } from "../util/timing.ts";
import { ApiError, type Body, Client, type ClientConfig, type RequestOptions } from "./client.ts";

export interface RetryOptions {
  gzip?: boolean;
  onWarning?: (message: string) => void;
  /** How long to keep trying one request. */
  retryMs?: number;
}

/** The API server gives up on a request after 60 s, and then says so itself. */
const REQUEST_MS = 70_000;
const MAX_PAUSE_MS = 10_000;

/** The client of the commands and the library. People run those when the API server is overloaded, so it waits and retries. */
export class RetryingClient extends Client {
  private readonly closed = new AbortController();

  constructor(
    config: ClientConfig,
    agent: http.Agent | undefined,
    private readonly options: RetryOptions = {},
  ) {
    super(config, agent);
    // Every pause listens to this signal, and Node prints a warning at eleven listeners.
    setMaxListeners(0, this.closed.signal);
  }

  override async retry<T>(attempt: () => Promise<T>, method = "GET", signal?: AbortSignal): Promise<T> {
    const { retryMs = 60_000, onWarning } = this.options;
    let giveUpAt: number | undefined;
    for (let failures = 1; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        // Counted from the first failure, so that a list which timed out gets a second try.
        giveUpAt ??= Date.now() + retryMs;
        const cause = transientCause(error, method);
        if (!cause || this.closed.signal.aborted || signal?.aborted || Date.now() >= giveUpAt) throw error;
        if (failures === 1) onWarning?.(`the API server ${cause}; trying again`);
        const asked = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
        // The backoff has jitter, so requests that were refused together do not return together.
        await pause(Math.min(asked, MAX_PAUSE_MS) + backoff(failures, asked ? 500 : 2000), this.closed.signal);
      }
    }
  }

  override close(): void {
    this.closed.abort();
    super.close();
  }

  protected override async prepare(request: http.RequestOptions): Promise<void> {
    this.closed.signal.throwIfAborted();
    await super.prepare(request);
    this.closed.signal.throwIfAborted();
  }

  protected override send(
    method: string,
    path: string,
    options: RequestOptions,
    body?: Body,
  ): Promise<http.IncomingMessage> {
    // The reader of a watch takes its lines as they come, uncompressed.
    const gzip = this.options.gzip && !options.query?.watch;
    const headers = { ...options.headers, ...(gzip && { "accept-encoding": "gzip" }) };
    return super.send(method, path, { ...options, headers, timeoutMs: options.timeoutMs ?? REQUEST_MS }, body);
  }
}

/** A 429, or a 5xx with Retry-After, says that nothing was done. Any other write may have happened, so only a GET is repeated. */
function transientCause(error: unknown, method: string): string | undefined {
  if (!(error instanceof ApiError)) {
    const cut = (error as NodeJS.ErrnoException).code === "ECONNRESET" && method === "GET";
    return cut ? "closed the connection" : undefined;
  }
  if (error.code === 429) return "is overloaded (429)";
  const again = (error.code >= 500 && error.retryAfterSeconds) || (error.code === 504 && method === "GET");
  return again ? `answered ${error.code}` : undefined;
}
