import http from "node:http";
import { json } from "node:stream/consumers";
import type { Json } from "../sandbox/api.ts";
import { listen } from "../sandbox/network.ts";

/**
 * As much of npm's registry and of GitHub's identity service as trusted publishing takes, on loopback. `env` has the
 * variables that GitHub gives a job with `id-token: write`. Like the real one, it never takes a version twice.
 */
export async function startNpmRegistry() {
  const published: Json[] = [];
  // Each request must carry the token that the request before it was given.
  const routes: Record<string, { token?: string; answer(body: Json): [number, object] }> = {
    "GET /identity": { token: "job", answer: () => [200, { value: "identity" }] },
    "POST /-/npm/v1/oidc/token/exchange/package/kubeneeds": {
      token: "identity",
      answer: () => [200, { token: "publisher" }],
    },
    "PUT /kubeneeds": {
      token: "publisher",
      answer: (body) => (published.length > 0 ? [403, {}] : (published.push(body), [200, {}])),
    },
    "GET /kubeneeds": { answer: () => (published.length > 0 ? [200, published[0]] : [404, {}]) },
  };
  const server = http.createServer(async (request, response) => {
    const route = routes[`${request.method} ${request.url?.split("?")[0]}`];
    const body = request.method === "PUT" ? await json(request) : undefined;
    const allowed = !route?.token || request.headers.authorization === `Bearer ${route.token}`;
    const [code, answer] = allowed ? (route?.answer(body) ?? [404, {}]) : [401, {}];
    response.writeHead(code, { "content-type": "application/json" }).end(JSON.stringify(answer));
  });
  const url = `http://127.0.0.1:${await listen(server, "127.0.0.1")}`;
  const env = {
    npm_config_registry: url,
    GITHUB_ACTIONS: "true",
    ACTIONS_ID_TOKEN_REQUEST_URL: `${url}/identity`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: "job",
  };
  return { env, published, close: () => server.close().closeAllConnections() };
}
