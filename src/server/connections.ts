import { once } from "node:events";
import type https from "node:https";
import type { Socket } from "node:net";
import { before } from "../util/timing.ts";

/** The API server tries a webhook again after this answer, which it never does after a closed connection. */
const TRY_AGAIN = "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 0\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
const DISMISS_MS = 1000;

/** The open connections of a server. */
export class Connections {
  /** Those on which an answer is owed. */
  readonly busy = new WeakSet<Socket>();
  private readonly open = new Set<Socket>();

  constructor(server: https.Server) {
    server.on("secureConnection", (socket: Socket) => {
      this.open.add(socket);
      socket.once("close", () => this.open.delete(socket));
    });
  }

  /**
   * Ends the idle ones without failing a request. If the API server is sending on one just then, it reads the 429 as
   * the answer and retries. Otherwise it closes the connection.
   */
  async dismissIdle(): Promise<void> {
    const idle = [...this.open].filter((socket) => socket.writable && !this.busy.has(socket));
    await before(
      Date.now() + DISMISS_MS,
      Promise.allSettled(idle.map((socket) => once(socket.end(TRY_AGAIN), "close"))),
    );
  }
}
