import { Registry } from "prom-client";
import { opsServer } from "../../../src/server/ops.ts";
import { listen } from "../../sandbox/network.ts";

test("a replica is alive before it is ready, and says what it waits for", async () => {
  let pending = ["a serving certificate"];
  const server = opsServer(new Registry(), () => pending);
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
