import http from "node:http";
import https from "node:https";
import { buffer, text } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { KubeConfig } from "@kubernetes/client-node";
import { ownTurn } from "../util/timing.ts";

export const TIMINGS = {
  /** The server ends each watch after this long, so one that lasts much longer is dead. */
  watchSeconds: 25,
  /** Between reads, where watching is forbidden or not offered. */
  pollMs: 2000,
};

/** The parts of a Kubernetes Status that code may act on. Its message is for people only. */
export interface Status {
  reason?: string;
  details?: { name?: string; causes?: { reason?: string; field?: string }[] };
}

/** The API server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly retryAfterSeconds?: number,
    readonly status: Status = {},
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function isConflict(error: unknown): boolean {
  return hasCode(error, 409);
}

/** For `catch`: these answers give undefined, and any other error is thrown again. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

/** Whether the Status blames this field, or gives this reason for one of its causes. */
export function hasCause(error: unknown, cause: string): boolean {
  const causes = error instanceof ApiError ? error.status.details?.causes : undefined;
  return causes?.some(({ field, reason }) => field === cause || reason === cause) ?? false;
}

export interface RequestOptions {
  query?: Record<string, string | undefined>;
  headers?: Record<string, string>;
  /** For the whole exchange, body included. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** `plugin` is the kubeconfig's credential plugin, if it has one. */
export type ClientConfig = KubeConfig & { plugin?: { reject(): void; stop(): void } };

export interface Body {
  type: string;
  json: unknown;
}

/** Parsing this many characters takes about a millisecond. In a relist, several pages of ten times that arrive together. */
const LARGE_BODY = 100_000;

const PATCH_TYPES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
};

/**
 * A JSON client that keeps its connections open. The generated clients shake hands for every request and drop
 * fields they do not know, so only `KubeConfig` is used, for credentials.
 */
export class Client {
  /** Called once for each request, with its method, or `WATCH`. */
  onRequest: (verb: string) => void = () => {};
  /** For every watch and poll that uses this client. */
  readonly timings = { ...TIMINGS };
  private readonly server: string;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;

  constructor(
    private readonly config: ClientConfig,
    agent?: http.Agent,
  ) {
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error("the kubeconfig has no current context; pick one with --context");
    this.server = cluster.server.replace(/\/+$/, "");
    this.transport = this.server.startsWith("http:") ? http : https;
    this.agent = agent ?? new this.transport.Agent({ keepAlive: true });
  }

  get<T>(path: string, options?: RequestOptions): Promise<T> {
    return this.json("GET", path, options);
  }

  post<T>(path: string, json: unknown, options?: RequestOptions): Promise<T> {
    return this.json("POST", path, options, { type: "application/json", json });
  }

  put<T>(path: string, json: unknown, options?: RequestOptions): Promise<T> {
    return this.json("PUT", path, options, { type: "application/json", json });
  }

  patch<T>(path: string, json: unknown, type: keyof typeof PATCH_TYPES, options?: RequestOptions): Promise<T> {
    return this.json("PATCH", path, options, { type: PATCH_TYPES[type], json });
  }

  delete<T>(path: string, json: object = {}): Promise<T> {
    return this.json("DELETE", path, {}, { type: "application/json", json });
  }

  /** A GET whose body the caller reads, with `readBody` unless it is a watch. Any status from 400 up is thrown. */
  open(path: string, options: RequestOptions = {}): Promise<http.IncomingMessage> {
    return this.send("GET", path, options);
  }

  /** Runs one exchange. This client never repeats it, since an admission cannot wait; `RetryingClient` does. */
  retry<T>(attempt: () => Promise<T>, method?: string, signal?: AbortSignal): Promise<T>;
  retry<T>(attempt: () => Promise<T>): Promise<T> {
    return attempt();
  }

  close(): void {
    this.config.plugin?.stop();
    this.agent.destroy();
  }

  private async json<T>(method: string, path: string, options: RequestOptions = {}, body?: Body): Promise<T> {
    const attempt = async () => readBody(await this.send(method, path, options, body));
    const answer = await this.retry(attempt, method, options.signal);
    if (answer.length > LARGE_BODY) await ownTurn();
    return JSON.parse(answer) as T;
  }

  /** Runs for every request, so that rotated tokens and exec credentials are picked up. */
  protected prepare(request: https.RequestOptions): Promise<void> {
    return this.config.applyToHTTPSOptions(request);
  }

  protected async send(
    method: string,
    path: string,
    options: RequestOptions,
    body?: Body,
  ): Promise<http.IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(options.query ?? {})) if (value) url.searchParams.set(key, value);
    const headers = { accept: "application/json", "user-agent": "kubeneeds", ...options.headers };
    const request: https.RequestOptions = {
      method,
      signal: options.signal,
      // As in Go, a CA bundle that holds only an intermediate is enough.
      allowPartialTrustChain: true,
      headers: body ? { ...headers, "content-type": body.type } : headers,
    };
    await this.prepare(request);
    request.agent = this.agent;
    this.onRequest(options.query?.watch ? "WATCH" : method);
    const response = await this.exchange(url, request, options.timeoutMs ?? 10_000, body && JSON.stringify(body.json));
    if (response.statusCode === 401) this.config.plugin?.reject();
    if ((response.statusCode ?? 0) >= 400) throw await refusal(response);
    return response;
  }

  private exchange(url: URL, options: https.RequestOptions, timeoutMs: number, body?: string) {
    return new Promise<http.IncomingMessage>((resolve, reject) => {
      let response: http.IncomingMessage | undefined;
      const request = this.transport.request(url, options, (incoming) => resolve((response = incoming)));
      const timer = setTimeout(() => {
        (response ?? request).destroy(new Error(`no answer from the API server in ${Math.round(timeoutMs / 1000)} s`));
        // If one connection died silently, the idle ones probably did too.
        for (const sockets of Object.values(this.agent.freeSockets)) sockets?.forEach((idle) => idle.destroy());
      }, timeoutMs);
      request.on("close", () => clearTimeout(timer));
      // Only an agent with a `timeout` of its own causes this event.
      request.on("timeout", () => {
        if (request.socket?.connecting) request.destroy(new Error(`cannot reach the API server at ${url.host}`));
      });
      request.on("error", (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is reused.
        const again = !response && request.reusedSocket && error.code === "ECONNRESET" && options.method !== "POST";
        if (again) resolve(this.exchange(url, options, timeoutMs, body));
        else reject(error);
      });
      // Node gives the body of a DELETE no length by itself.
      if (body) request.setHeader("content-length", Buffer.byteLength(body));
      request.end(body);
    });
  }
}

export async function readBody(response: http.IncomingMessage): Promise<string> {
  if (response.headers["content-encoding"] !== "gzip") return text(response);
  return (await promisify(gunzip)(await buffer(response))).toString();
}

async function refusal(response: http.IncomingMessage): Promise<ApiError> {
  const code = response.statusCode ?? 0;
  const body = await readBody(response);
  let status: Status & { message?: string } = {};
  try {
    status = { ...(JSON.parse(body) as object) };
  } catch {
    // Proxies and aggregated APIs answer in plain text.
  }
  const { message = `HTTP ${code}`, reason, details } = status;
  return new ApiError(code, message, Number(response.headers["retry-after"]) || undefined, { reason, details });
}
