// The least that any releaser does: see a Deployment become available, and patch the pods that it was told of.
import https from "node:https";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import PQueue from "p-queue";

process.on("disconnect", () => process.exit());
process.once("message", async ({ server, ca, token, namespace, pollMs }) => {
  const agent = new https.Agent({ keepAlive: true, ca });
  const send = (method, path, body, headers) =>
    new Promise((resolve, reject) => {
      const options = { method, agent, headers: { authorization: `Bearer ${token}`, ...headers } };
      https
        .request(server + path, options, resolve)
        .on("error", reject)
        .end(JSON.stringify(body));
    });
  const queue = new PQueue({ concurrency: 16 });
  const waiting = new Map();
  process.on("message", ({ dependency, pods }) => {
    waiting.set(dependency, pods);
    process.send("noted");
  });

  async function release({ name, uid }) {
    const metadata = { uid, labels: { "bench/held": null }, annotations: { "bench/held-by": null } };
    const patch = { metadata, spec: { schedulingGates: [{ $patch: "delete", name: "bench/gate" }] } };
    const headers = {
      "content-type": "application/strategic-merge-patch+json",
      accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
    };
    const response = await send("PATCH", `/api/v1/namespaces/${namespace}/pods/${name}`, patch, headers);
    if (response.resume().statusCode !== 200) throw new Error(`the patch got ${response.statusCode}`);
  }

  function see({ metadata, status }) {
    if (!status?.availableReplicas) return;
    for (const pod of waiting.get(metadata.name) ?? []) queue.add(() => release(pod));
    waiting.delete(metadata.name);
  }

  const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
  const list = async () => json(await send("GET", path));
  if (pollMs) setInterval(async () => (await list()).items.forEach(see), pollMs);
  else {
    const input = await send("GET", `${path}?watch=true&resourceVersion=${(await list()).metadata.resourceVersion}`);
    createInterface({ input }).on("line", (line) => see(JSON.parse(line).object));
  }
  process.send("ready");
});
