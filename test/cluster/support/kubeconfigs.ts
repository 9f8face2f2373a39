import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream";
import { parse } from "yaml";
import { kubeconfigText } from "../../sandbox/kubeconfig-text.ts";
import { listen } from "../../sandbox/network.ts";
import { sandbox, unique } from "./index.ts";

/** What the sandbox's own kubeconfig says. */
export function adminAccess(): { server: URL; ca: string; token: string } {
  const { clusters, users } = parse(readFileSync(sandbox.kubeconfig, "utf8"));
  const { server, "certificate-authority": file, "certificate-authority-data": data } = clusters[0].cluster;
  const ca = file ? readFileSync(file, "utf8") : Buffer.from(data, "base64").toString();
  return { server: new URL(server), ca, token: users[0].user.token };
}

/** Writes a file beside the sandbox's kubeconfig, and gives its path. */
export function privateFile(content: string | Buffer): string {
  const path = join(dirname(sandbox.kubeconfig), unique("file"));
  writeFileSync(path, content, { mode: 0o700 });
  return path;
}

/**
 * Serves the real API server over plain HTTP as its administrator, as `kubectl proxy` does. `intercept` may delay a
 * request, or answer it in the API server's place.
 */
export async function plainFront(
  intercept: (request: http.IncomingMessage, response: http.ServerResponse) => unknown = () => {},
) {
  const { server: upstream, ca, token } = adminAccess();
  const agent = new https.Agent({ keepAlive: true, ca });
  const answers: http.IncomingHttpHeaders[] = [];
  const server = http.createServer(async (request, response) => {
    await intercept(request, response);
    if (response.writableEnded) return;
    const { pathname, search } = new URL(request.url ?? "", upstream);
    const headers = { ...request.headers, host: upstream.host, authorization: `Bearer ${token}` };
    const onward = https.request(new URL(pathname + search, upstream), { method: request.method, headers, agent });
    onward.on("error", () => response.destroy());
    onward.on("response", (answer) => {
      answers.push(answer.headers);
      // A watch may have nothing to say yet, and kubectl waits for its headers.
      response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer, response, () => {});
    });
    request.pipe(onward);
  });
  const url = `http://127.0.0.1:${await listen(server, "127.0.0.1")}`;
  return {
    url,
    kubeconfig: privateFile(kubeconfigText({ server: url })),
    /** The headers of the API server's answers. */
    answers,
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}
