import { once } from "node:events";
import net from "node:net";

export async function listen(server: net.Server, host: string, port = 0): Promise<number> {
  await once(server.listen(port, host), "listening");
  return (server.address() as net.AddressInfo).port;
}

/** One sandbox's share of the loopback range: 127.N.0.0/16. */
export interface Network {
  serviceRange: string;
  nodeAddress: string;
  nextPodAddress(): string;
  /** Ports on 127.0.0.1. They lie below the ephemeral range, so no connection takes one during a restart. */
  ports: { etcd: number; etcdPeer: number; apiserver: number };
  release(): void;
}

/** Takes the first share that no other sandbox has. A listening socket is the lock, so a crash releases it. */
export async function claimNetwork(): Promise<Network> {
  for (let n = 96; n < 160; n++) {
    const base = 24_000 + 4 * n;
    const ports = { etcd: base + 1, etcdPeer: base + 2, apiserver: base + 3 };
    const lock = await hold(`127.${n}.255.254`, base);
    if (!lock) continue;
    const trials = await Promise.all(Object.values(ports).map((port) => hold("127.0.0.1", port)));
    await Promise.all(trials.map((trial) => trial && once(trial.close(), "close")));
    if (trials.includes(undefined)) {
      lock.close();
      continue;
    }
    let pods = 0;
    return {
      serviceRange: `127.${n}.0.0/17`,
      nodeAddress: `127.${n}.255.1`,
      nextPodAddress: () => `127.${n}.${128 + (Math.floor(pods / 250) % 120)}.${1 + (pods++ % 250)}`,
      ports,
      release: () => lock.close(),
    };
  }
  throw new Error("no loopback range is free: stop some sandboxes");
}

async function hold(host: string, port: number): Promise<net.Server | undefined> {
  const server = net.createServer((socket) => socket.destroy());
  try {
    await listen(server, host, port);
    return server;
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "EADDRINUSE") return undefined;
    throw new Error(`cannot listen on ${host}: the sandbox needs all of 127.0.0.0/8, as on Linux`, { cause });
  }
}
