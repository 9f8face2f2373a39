// The sandbox's process inside its namespaces. assemble.ts starts it, and sends it two sockets that listen on the
// host's loopback. Connections to those are the only way in, and there is no way out.
import { on } from "node:events";
import net from "node:net";
import { serveHooks } from "../hooks.ts";
import { startCluster } from "./cluster.ts";
import { gateHooks } from "./gate.ts";
import type { Layout } from "./layout.ts";

const { set, ...layout }: Layout & { set: string[] } = JSON.parse(process.argv[2]);

function relay(server: net.Server, port: number): void {
  server.on("connection", (outer) => {
    const inner = net.connect({ host: "127.0.0.1", port, noDelay: true });
    outer.setNoDelay().pipe(inner).pipe(outer);
    outer.on("error", () => inner.destroy());
    inner.on("error", () => outer.destroy());
  });
}

try {
  const { hooks, api, workspace, access } = await startCluster(layout);
  const control = await serveHooks({ ...hooks, ...gateHooks(api, workspace, set) }, access.token);
  const ports = { apiserver: layout.ports.apiserver, control: Number(new URL(control.url).port) };
  const sockets = on(process, "message");
  process.send?.({ access });
  for await (const [name, server] of sockets) {
    relay(server, ports[name as keyof typeof ports]);
    process.send?.({});
  }
} catch (error) {
  process.send?.({ error: (error as Error).message });
}
