import { randomInt } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";

/** A server on a loopback port, which a test can close and open again. By default it accepts, and never answers. */
export async function listener(server: Server = createServer((socket) => socket.resume()), host = "127.0.0.1", at = 0) {
  const sockets = new Set<Socket>();
  let connections = 0;
  server.on("connection", (socket) => {
    connections++;
    sockets.add(socket);
    socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  });
  await once(server.unref().listen(at, host), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    port,
    address: `${host}:${port}`,
    connections: () => connections,
    openSockets: () => sockets.size,
    open: () => once(server.listen(port, host), "listening"),
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** It lies below the ephemeral range, so that no server of a test that runs alongside is given it meanwhile. */
export async function closedPort(server?: Server) {
  for (;;) {
    try {
      const port = await listener(server, "127.0.0.1", randomInt(10_000, 24_000));
      await port.close();
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
}
