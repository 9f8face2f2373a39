import { once } from "node:events";
import net from "node:net";
import { selects, ServiceProxy } from "../../sandbox/kubelet/service-proxy.ts";
import { claimNetwork, listen } from "../../sandbox/network.ts";

test("new connections go to ready pods in turn, and open ones outlive readiness", async () => {
  const network = await claimNetwork();
  const [clusterIP, ...addresses] = [1, 2, 3].map(() => network.nextPodAddress());
  const container = { ports: [{ name: "webhook", containerPort: 9443 }] };
  const pods = addresses.map((address) => ({
    address,
    container,
    ready: true,
    pod: { metadata: { labels: { a: "b" } } },
  }));
  const servers = addresses.map((address) =>
    net.createServer((socket) => socket.on("data", () => socket.write(address))),
  );
  await Promise.all(servers.map((server, index) => listen(server, addresses[index], 9443)));
  const service = { spec: { clusterIP, selector: { a: "b" } } };
  const proxy = new ServiceProxy(service, { port: 8443, targetPort: "webhook" }, () => pods);
  proxy.start((error) => expect(error).toBeUndefined());

  const sockets = [];
  const dial = () => sockets[sockets.push(net.connect(8443, clusterIP)) - 1];
  const ask = async (socket) => (socket.write("?"), String(await once(socket, "data")));
  try {
    expect([await ask(dial()), await ask(dial())]).toEqual(addresses);
    pods[0].ready = false;
    expect([await ask(dial()), await ask(dial())]).toEqual([addresses[1], addresses[1]]);
    expect(await ask(sockets[0])).toBe(addresses[0]);
    pods[1].ready = false;
    await expect(ask(dial())).rejects.toThrow(/ECONNRESET|EPIPE/);
  } finally {
    for (const socket of sockets) socket.destroy();
    for (const server of servers) server.close();
    proxy.stop();
    network.release();
  }
});

test("a Service without a selector selects nothing", () => {
  expect(selects({ spec: {} }, { pod: { metadata: { labels: { a: "b" } } } })).toBe(false);
});
