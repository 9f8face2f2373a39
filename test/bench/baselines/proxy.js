// What the sandbox's Service proxy does for the gate, in a process of its own as that one is.
import net from "node:net";

process.on("disconnect", () => process.exit());
process.once("message", ({ host, port }) => {
  const options = { noDelay: true, allowHalfOpen: true };
  const server = net.createServer(options, (client) => {
    const backend = net.connect({ host, port, ...options });
    client.on("error", () => backend.destroy()).pipe(backend);
    backend.on("error", () => client.destroy()).pipe(client);
  });
  server.listen(0, "127.0.0.1", () => process.send(`127.0.0.1:${server.address().port}`));
});
