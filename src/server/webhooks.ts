import type { IncomingMessage, ServerResponse } from "node:http";
import https from "node:https";
import { finished } from "node:stream";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import express from "express";
import { type AdmissionRequest, BadReview, type Call, type Reply, requestOf, reviewOf } from "../admission/review.ts";
import { type Log, messageOf } from "../util/log.ts";
import { printable } from "../util/text.ts";
import { BadBody, Bodies, type Body } from "./body.ts";
import { headersFor } from "./headers.ts";
import { answerProbe } from "./caller-probe.ts";
import { type Callers, callerTls, screenCallers } from "./callers.ts";
import { Connections } from "./connections.ts";
import { addressOf, type PodCallers } from "./pod-callers.ts";

/** The API server keeps an idle connection for 90 s, and does not retry on one that was closed under it. */
const KEEP_ALIVE_MS = 120_000;
const MAX_CONNECTIONS = 1024;
/** How long a caller that is still sending gets to read a refusal. */
const LINGER_MS = 1000;
/** A probe is taken from any caller, so it must be small. A real one is under 2 KB. */
const PROBE_BYTES = 16_384;
const POD_CALLER =
  "only the API server may call kubeneeds, and this is a pod's address; see the chart value allowPodCallers";

export interface WebhookOptions {
  /** Undefined until the gate is ready to judge. */
  judge: () => ((request: AdmissionRequest, call: Call) => Reply | Promise<Reply>) | undefined;
  observe: (mode: string, outcome: Reply["outcome"] | "error", seconds: number) => void;
  /** Called once a review is answered, with what `warn` let through. */
  onOverlooked?(request: AdmissionRequest, unmet: readonly string[]): void;
  timeoutSeconds: number;
  callers?: Callers;
  podCallers?: Pick<PodCallers, "allows">;
  log: Log;
}

/** The API server rounds its deadline up to a second, so the answer is due a second and a little before it. */
export function budgetMs(url: string, timeoutSeconds: number): number {
  const seconds = Math.min(Number(/[?&]timeout=(\d+)s/.exec(url)?.[1] ?? timeoutSeconds), 30);
  return Math.max(seconds * 1000 - 1200, 300);
}

/** The HTTPS side: AdmissionReviews in and out. */
export class WebhookServer {
  readonly server: https.Server;
  /** While set, each answer closes its connection, which moves the API server to another replica without an error. */
  draining = false;
  private readonly connections: Connections;
  private readonly bodies = new Bodies();
  private turn?: Promise<void>;

  constructor(private readonly options: WebhookOptions) {
    // A bare Router, since a whole express() application would more than double the cost of a request.
    const router = express.Router();
    for (const phase of ["validate", "mutate", "delay"] as const) {
      // `handle` answers its own errors, and a returned promise would make the router watch for them too.
      router.post(`/${phase}{/:selectorDigest}`, (request, response) => {
        void this.handle(phase, request.params.selectorDigest, request, response);
      });
    }
    router.post("/caller", (request, response) => void this.handleProbe(request, response));
    const limits = {
      keepAliveTimeout: KEEP_ALIVE_MS,
      handshakeTimeout: 10_000,
      // Node counts these from the handshake, and then answers 408. The API server opens spare connections and may use
      // one just then. `Bodies` has its own, shorter limit.
      headersTimeout: KEEP_ALIVE_MS,
      requestTimeout: KEEP_ALIVE_MS,
      connectionsCheckingInterval: 2000,
    };
    this.server = https.createServer({ ...limits, ...callerTls(options.callers) }, (request, response) => {
      const unrouted = (): void => this.fail(response, 404, "POST an AdmissionReview to /validate or /mutate");
      this.connections.busy.add(request.socket);
      void this.endOfTurn().then(() => router(request as express.Request, response as express.Response, unrouted));
    });
    this.connections = new Connections(this.server);
    this.server.maxConnections = MAX_CONNECTIONS;
    this.server.once("listening", () => {
      const expiry = setInterval(() => this.bodies.expire(), 250).unref();
      this.server.once("close", () => clearInterval(expiry));
    });
    if (options.callers) screenCallers(this.server, options.callers, options.log);
  }

  present(serving: { cert: string; key: string }): void {
    this.server.setSecureContext({ ...serving, ...callerTls(this.options.callers) });
  }

  /** Resolves once the last answer is out. */
  async close(): Promise<void> {
    await this.connections.dismissIdle();
    await promisify(this.server.close.bind(this.server))();
  }

  private async handle(
    phase: Call["phase"],
    selectorDigest: string | undefined,
    request: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const { judge, observe, timeoutSeconds, podCallers, log } = this.options;
    const began = performance.now();
    const deadline = Date.now() + budgetMs(request.url ?? "", timeoutSeconds);
    const { socket } = request;
    let body: Body | undefined;
    try {
      const allowed = podCallers?.allows(socket) ?? true;
      // A known address is not awaited, which would cost every review a turn. An unknown one may hang up meanwhile.
      if (allowed !== true && (!(await allowed) || socket.destroyed)) return this.fail(response, 403, POD_CALLER);
      body = await this.bodies.take(request);
      const admission = requestOf(body.json);
      const review = judge();
      if (!review) return this.fail(response, 503, "kubeneeds is starting");
      const onHangUp = (listener: () => void): void =>
        void (response.destroyed ? listener() : response.once("close", listener));
      const reply = await review(admission, { phase, selectorDigest, deadline, onHangUp });
      this.send(response, JSON.stringify(reviewOf(admission.uid, reply)));
      const { outcome, mode = "none", title, message, warnings } = reply;
      observe(mode, outcome, (performance.now() - began) / 1000);
      if (reply.overlooked?.length) this.options.onOverlooked?.(admission, reply.overlooked);
      const { namespace, operation, dryRun } = admission;
      log[outcome === "admitted" ? "debug" : "info"](outcome, {
        namespace,
        workload: title,
        operation,
        mode,
        dryRun,
        why: message ?? warnings,
      });
    } catch (error) {
      observe("none", "error", (performance.now() - began) / 1000);
      const status = error instanceof BadBody ? error.status : error instanceof BadReview ? 400 : 500;
      log[status === 500 ? "error" : "warn"]("cannot judge a review", { status, error: messageOf(error) });
      // Not a denial, so that the entry's failurePolicy decides.
      this.fail(response, status, printable(messageOf(error), 500));
    } finally {
      body?.release();
      this.connections.busy.delete(socket);
    }
  }

  private async handleProbe(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!(Number(request.headers["content-length"]) <= PROBE_BYTES))
      return this.fail(response, 413, `a probe states its length, which is at most ${PROBE_BYTES} bytes`);
    let body: Body | undefined;
    try {
      body = await this.bodies.take(request);
      const probe = requestOf(body.json);
      // The next probe then takes a new connection, perhaps through another tunnel pod or to another replica.
      response.setHeader("connection", "close");
      this.send(response, JSON.stringify(reviewOf(probe.uid, answerProbe(probe, addressOf(request.socket)))));
    } catch (error) {
      this.fail(response, 400, printable(messageOf(error), 500));
    } finally {
      body?.release();
    }
  }

  /**
   * Requests that arrive in one turn of the event loop share this promise, so they go through each later step together,
   * with its code still in the CPU's caches. Under load, that answers half as many again.
   */
  private endOfTurn(): Promise<void> {
    return (this.turn ??= setImmediate().then(() => (this.turn = undefined)));
  }

  private fail(response: ServerResponse, status: number, message: string): void {
    if (response.headersSent) return;
    const body = `${message}\n`;
    response.writeHead(status, { ...headersFor(body), connection: "close" }).write(body);
    // Closing a socket with unread input resets it, and the caller would see that instead of the answer.
    const timer = setTimeout(() => response.end(), LINGER_MS);
    finished(response.req.resume(), () => {
      clearTimeout(timer);
      response.end();
    });
  }

  private send(response: ServerResponse, body: string): void {
    if (this.draining) response.setHeader("connection", "close");
    response.writeHead(200, headersFor(body, "application/json")).end(body);
  }
}
