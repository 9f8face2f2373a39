import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import tls from "node:tls";

export interface Load {
  address: string;
  ca: string;
  servername: string;
  body: string;
  /** Every answer must hold this text. */
  expected: string;
  connections: number;
  seconds: number;
  /** Requests a second in all. By default each connection asks again as soon as it has its answer. */
  rate?: number;
}

/** Posts one review over and over, on bare TLS sockets: Node's HTTP client is slower than the server it would measure. */
export async function load({ address, ca, servername, body, expected, connections, seconds, rate }: Load) {
  const [host, port] = address.split(":");
  const head = `POST /validate?timeout=25s HTTP/1.1\r\nHost: ${servername}\r\nContent-Type: application/json\r\n`;
  const request = Buffer.from(`${head}Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  const secureContext = tls.createSecureContext({ ca });
  const sockets = [];
  for (let index = 0; index < connections; index++) {
    sockets.push(tls.connect({ host, port: Number(port), servername, secureContext }).setNoDelay());
    await once(sockets[index], "secureConnect");
  }
  const latencies: number[] = [];
  const began = performance.now();
  const gapMs = rate ? (connections * 1000) / rate : 0;

  const drive = (socket: tls.TLSSocket, index: number) =>
    new Promise<void>((resolve, reject) => {
      let [received, sentAt, dueAt] = ["", 0, began + (gapMs * index) / connections];
      const send = () => {
        if (performance.now() - began >= seconds * 1000) return resolve();
        sentAt = performance.now();
        socket.write(request);
      };
      const next = () =>
        rate ? void sleep(Math.max(0, (dueAt += gapMs) - gapMs - performance.now())).then(send) : send();
      socket.on("error", reject).on("end", () => reject(new Error("the server closed a connection")));
      socket.on("data", (chunk) => {
        received += chunk.toString("latin1");
        const start = received.indexOf("\r\n\r\n") + 4;
        if (start < 4 || received.length < start + Number(/content-length: (\d+)/i.exec(received)?.[1])) return;
        if (!received.includes(expected)) return reject(new Error(`a wrong answer: ${received}`));
        latencies.push(performance.now() - sentAt);
        received = "";
        next();
      });
      next();
    });
  // A client that sleeps between answers has to be woken, at the server's expense, and the slower server would pay more.
  let spinning = !rate;
  const spin = () => spinning && setImmediate(spin);
  spin();
  try {
    await Promise.all(sockets.map(drive));
  } finally {
    spinning = false;
    for (const socket of sockets) socket.destroy();
  }
  return { latencies, perSecond: latencies.length / ((performance.now() - began) / 1000) };
}
