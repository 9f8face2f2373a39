import http from "node:http";
import express from "express";
import type { Registry } from "prom-client";

/** Health and metrics, in plain HTTP. Anyone in the cluster may reach this, so it names no tenant's object. */
export function opsServer(registry: Registry, waitingFor: () => string[]): http.Server {
  const app = express().disable("x-powered-by");
  app.get("/healthz", (_, response) => void response.type("text").send("ok\n"));
  app.get("/readyz", (_, response) => {
    const pending = waitingFor();
    response
      .status(pending.length > 0 ? 503 : 200)
      .type("text")
      .send(pending.length > 0 ? `waiting for ${pending.join(", ")}\n` : "ok\n");
  });
  app.get("/metrics", async (_, response) => void response.type(registry.contentType).send(await registry.metrics()));
  app.use((_, response) => void response.status(404).type("text").send("try /healthz, /readyz or /metrics\n"));
  const server = http.createServer({ headersTimeout: 5000, requestTimeout: 10_000 }, app);
  server.maxConnections = 256;
  return server;
}
