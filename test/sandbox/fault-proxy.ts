import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import type { Access } from "./api.ts";
import { listen } from "./network.ts";
import type { Workspace } from "./workspace.ts";

export type Fault =
  /** Open and new connections carry nothing, and are not closed. They stay dead when the fault ends. */
  | { type: "silence" }
  /** Requests whose URL matches the regular expression `path` get `code`. Open watches that match are cut. */
  | { type: "status"; code: number; path?: string; retryAfterSeconds?: number };

/** Stands between the gate and the API server, under the API server's own certificate. */
export class FaultProxy {
  url = "";
  private fault?: Fault;
  private hits = 0;
  private readonly server = https.createServer({ keepAliveTimeout: 0, requestTimeout: 0 });
  private readonly agent: https.Agent;
  private readonly sockets = new Set<Socket>();
  private readonly dead = new WeakSet<Socket>();
  private readonly open = new Set<ServerResponse>();

  constructor(private readonly upstream: Access) {
    this.agent = new https.Agent({ keepAlive: true, ca: upstream.ca });
  }

  async start(workspace: Workspace): Promise<void> {
    this.server.setSecureContext({ cert: this.upstream.ca, key: readFileSync(workspace.path("tls", "apiserver.key")) });
    this.server.on("request", (request, response) => this.serve(request, response));
    this.server.on("secureConnection", (socket) => {
      this.sockets.add(socket.on("close", () => this.sockets.delete(socket)));
    });
    this.url = `https://127.0.0.1:${await listen(this.server, "127.0.0.1")}`;
  }

  /** Returns how many requests met the fault that this one replaces. */
  set(fault?: Fault): number {
    const hits = this.hits;
    for (const response of this.open) if (refuses(fault, response.req)) response.destroy();
    if (fault?.type === "silence") for (const socket of this.sockets) this.dead.add(socket);
    [this.fault, this.hits] = [fault, 0];
    return hits;
  }

  stop(): void {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  private serve(request: IncomingMessage, response: ServerResponse): void {
    const { fault } = this;
    if (fault?.type === "silence") this.dead.add(request.socket);
    if (this.dead.has(request.socket)) {
      this.hits++;
      request.resume();
    } else if (fault?.type === "status" && refuses(fault, request)) {
      this.hits++;
      const { code, retryAfterSeconds } = fault;
      if (retryAfterSeconds) response.setHeader("retry-after", retryAfterSeconds);
      response.writeHead(code, { "content-type": "application/json" });
      response.end(
        JSON.stringify({ apiVersion: "v1", kind: "Status", status: "Failure", code, message: "injected fault" }),
      );
    } else {
      this.forward(request, response);
    }
  }

  private forward(request: IncomingMessage, response: ServerResponse): void {
    const { method, headers, socket } = request;
    const alive = () => !this.dead.has(socket);
    const cut = () => alive() && response.destroy();
    const onward = https.request(
      this.upstream.server + request.url,
      { method, headers, agent: this.agent },
      (answer) => {
        if (alive()) response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
        answer.on("data", (chunk) => alive() && response.write(chunk));
        answer.on("end", () => alive() && response.end()).on("error", cut);
      },
    );
    request.pipe(onward.on("error", cut));
    this.open.add(response);
    response.on("close", () => {
      this.open.delete(response);
      if (!response.writableEnded) onward.destroy();
    });
  }
}

function refuses(fault: Fault | undefined, request: IncomingMessage): boolean {
  return fault?.type === "status" && new RegExp(fault.path ?? "").test(request.url ?? "");
}
