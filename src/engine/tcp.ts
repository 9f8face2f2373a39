import { connect } from "node:net";
import type { Need } from "../needs/need.ts";
import type { Finding } from "../policy/finding.ts";

const DIAL_MS = 3000;

const CAUSES: Readonly<Record<string, Pick<Finding, "state" | "reason">>> = {
  ECONNREFUSED: { state: "waiting", reason: "connection refused" },
  ENOTFOUND: { state: "missing", reason: "the host name does not resolve" },
  EAI_AGAIN: { state: "unknown", reason: "DNS does not answer" },
};

/** Opens a connection and closes it, sending nothing. */
export function dial(need: Extract<Need, { kind: "tcp" }>, deadline: number): Promise<Finding> {
  return new Promise((resolve) => {
    const timeout = Math.max(100, Math.min(DIAL_MS, deadline - Date.now()));
    const socket = connect({ host: need.host, port: need.port, timeout, autoSelectFamily: true });
    const finish = (outcome: Omit<Finding, "need">) => {
      socket.destroy();
      resolve({ need, ...outcome });
    };
    socket.on("connect", () => finish({ state: "ready", reason: "accepts connections" }));
    socket.on("timeout", () => finish({ state: "waiting", reason: "no answer" }));
    socket.on("error", ({ code = "" }: NodeJS.ErrnoException) =>
      finish(CAUSES[code] ?? { state: "waiting", reason: "cannot connect", detail: code }),
    );
  });
}
