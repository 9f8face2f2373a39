import http from "node:http";
import express from "express";
import type { Registry } from "prom-client";
import { type Log, messageOf } from "../util/log.ts";
import { headersFor } from "./headers.ts";

/** Health and metrics, in plain HTTP. Anyone in the cluster may reach this, so it names no tenant's object. */
export function opsServer(registry: Registry, waitingFor: () => string[], log: Log): http.Server {
  // An express() application swaps the prototype of each request, which slows Node's HTTP code for the reviews too.
  const router = express.Router();
  router.get("/healthz", (_, response) => send(response, 200, "ok\n"));
  router.get("/readyz", (_, response) => {
    const pending = waitingFor();
    if (pending.length > 0) send(response, 503, `waiting for ${pending.join(", ")}\n`);
    else send(response, 200, "ok\n");
  });
  router.get("/metrics", async (_, response) => send(response, 200, await registry.metrics(), registry.contentType));
  const server = http.createServer({ headersTimeout: 5000, requestTimeout: 10_000 }, (request, response) =>
    router(request as express.Request, response as express.Response, (error?: unknown) => {
      if (!error) return send(response, 404, "try /healthz, /readyz or /metrics\n");
      log.error("cannot collect the metrics", { error: messageOf(error) });
      send(response, 500, "cannot collect the metrics\n");
    }),
  );
  server.maxConnections = 256;
  return server;
}

function send(response: http.ServerResponse, status: number, body: string, type?: string): void {
  response.writeHead(status, headersFor(body, type)).end(body);
}
