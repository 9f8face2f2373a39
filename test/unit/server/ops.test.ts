import { Gauge, Registry } from "prom-client";
import { opsServer } from "../../../src/server/ops.ts";
import { SILENT } from "../../../src/util/log.ts";
import { listen } from "../../sandbox/network.ts";

test("a replica is alive before it is ready, and says what it waits for", async () => {
  let pending = ["a serving certificate"];
  const server = opsServer(new Registry(), () => pending, SILENT);
  const port = await listen(server, "127.0.0.1");
  const ask = async (path: string) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`);
    return [response.status, await response.text()];
  };
  try {
    expect(await ask("/healthz")).toEqual([200, "ok\n"]);
    expect(await ask("/readyz")).toEqual([503, "waiting for a serving certificate\n"]);
    pending = [];
    expect(await ask("/readyz")).toEqual([200, "ok\n"]);
    expect(await ask("/<script>")).toEqual([404, "try /healthz, /readyz or /metrics\n"]);
  } finally {
    server.close().closeAllConnections();
  }
});

test("metrics come in Prometheus' format, and the cause of a failure goes to the log only", async () => {
  const registry = new Registry();
  let collect = () => {};
  new Gauge({ name: "up", help: "é", registers: [registry], collect: () => collect() });
  const logged = [];
  const server = opsServer(registry, () => [], { ...SILENT, error: (_, fields) => logged.push(fields) });
  const url = `http://127.0.0.1:${await listen(server, "127.0.0.1")}/metrics`;
  try {
    const answer = await fetch(url);
    expect([answer.headers.get("content-type"), await answer.text()]).toEqual([
      registry.contentType,
      await registry.metrics(),
    ]);
    collect = () => {
      throw new Error("deployment/web");
    };
    const failure = await fetch(url);
    expect([failure.status, await failure.text()]).toEqual([500, "cannot collect the metrics\n"]);
    expect(logged).toEqual([{ error: "deployment/web" }]);
  } finally {
    server.close().closeAllConnections();
  }
});
