import { createReadStream, existsSync, readFileSync, statSync } from "node:fs";
import http from "node:http";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

const MANIFEST = "application/vnd.oci.image.manifest.v1+json";

/** Where an image is kept, as an OCI layout. The registry's host and the tag are no part of its name. */
export function imageFolder(scratch: string, image: string): string {
  const repository = image.replace(/^[^/]*[.:][^/]*\//, "").replace(/^library\/|:.*/g, "");
  // buildah reads a colon in a path as the start of a tag, and takes no percent sign.
  return join(scratch, "images", repository.replaceAll("/", "+"));
}

/** As much of an OCI registry as a pull needs. Every tag of a name is the same image, so a new tag costs a new pull. */
export function createRegistry(scratch: string, pullSeconds: () => number): http.Server {
  async function answer({ url = "", method }: http.IncomingMessage, response: http.ServerResponse): Promise<void> {
    const [, name, kind, reference] = /^\/v2\/([\w./-]+)\/(manifests|blobs)\/([\w.:-]+)/.exec(url) ?? [];
    const folder = name && imageFolder(scratch, `registry.test/${name}`);
    if (!folder || !existsSync(folder)) return void response.writeHead(404).end();
    let digest = reference;
    // A pull asks for the tag once, and for everything else by digest.
    if (!reference.startsWith("sha256:")) {
      await sleep(pullSeconds() * 1000);
      digest = JSON.parse(readFileSync(join(folder, "index.json"), "utf8")).manifests[0].digest;
    }
    const file = join(folder, "blobs", ...digest.split(":"));
    response.writeHead(200, {
      "content-length": statSync(file).size,
      "content-type": kind === "manifests" ? MANIFEST : "application/octet-stream",
      "docker-content-digest": digest,
    });
    if (method === "HEAD") response.end();
    else await pipeline(createReadStream(file), response);
  }
  return http.createServer((request, response) =>
    answer(request, response).catch(() => (response.headersSent ? response.destroy() : response.writeHead(404).end())),
  );
}
