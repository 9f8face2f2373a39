import { createHash } from "node:crypto";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../sandbox/network.ts";

export const CREDENTIALS = { REGISTRY_USER: "publisher", REGISTRY_TOKEN: "test-token" };

/** As much of an OCI registry as a push and a pull take, on loopback. `stored` has each upload by its path. */
export async function startRegistry() {
  const stored = new Map<string, Buffer>();
  let uploads = 0;
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://127.0.0.1");
    const body = await buffer(request);
    const answer = (code: number, headers = {}) => response.writeHead(code, headers).end();
    if (request.headers.authorization !== `Basic ${btoa("publisher:test-token")}`) {
      return answer(401, { "www-authenticate": 'Basic realm="test"' });
    }
    if (pathname === "/v2/") return answer(200);
    if (request.method === "POST") return answer(202, { location: `/uploads/${uploads++}` });
    if (request.method === "GET" || request.method === "HEAD") {
      const blob = /\/blobs\/(.*)/.exec(pathname)?.[1];
      const found = stored.get(blob ?? pathname);
      if (!found) return answer(404);
      const type = blob
        ? "application/octet-stream"
        : (JSON.parse(String(found)).mediaType ?? "application/vnd.oci.image.manifest.v1+json");
      return response.writeHead(200, { "content-type": type, "content-length": found.length }).end(found);
    }
    const content = pathname.startsWith("/uploads/")
      ? Buffer.concat([stored.get(pathname) ?? Buffer.of(), body])
      : body;
    stored.set(searchParams.get("digest") ?? pathname, content);
    if (request.method === "PATCH") return answer(202, { location: pathname, range: `0-${content.length - 1}` });
    answer(201, { "docker-content-digest": `sha256:${createHash("sha256").update(content).digest("hex")}` });
  });
  const host = `127.0.0.1:${await listen(server, "127.0.0.1")}`;
  const json = (path: string) => JSON.parse(String(stored.get(path) ?? `"nothing was pushed to ${path}"`));
  return { host, stored, json, close: () => server.close().closeAllConnections() };
}
