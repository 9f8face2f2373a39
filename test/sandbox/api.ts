import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into objects of every kind
export type Json = any;

export interface Access {
  server: string;
  ca: string;
  token: string;
}

export interface Answer {
  code: number;
  body: Json;
  /** Why the request was refused; otherwise empty. */
  message: string;
  warnings: string[];
  headers: IncomingHttpHeaders;
}

export const PATCHES = {
  merge: "application/merge-patch+json",
  strategic: "application/strategic-merge-patch+json",
  json: "application/json-patch+json",
  apply: "application/apply-patch+yaml",
};

/** A keep-alive client that, unlike the product's, shows whole answers: status, warnings and headers. */
export class Api {
  constructor(
    private readonly access: Access,
    private readonly headers: OutgoingHttpHeaders = {},
    private readonly agent = new https.Agent({ keepAlive: true, ca: access.ca }),
  ) {}

  /** The same client, impersonating a user. */
  as(user: string, groups: string[] = []): Api {
    return new Api(this.access, { "impersonate-user": user, "impersonate-group": groups }, this.agent);
  }

  /** Resolves whatever the status. The other methods throw from 400 up, and give the body. */
  async request(method: string, path: string, json?: unknown, type = "application/json"): Promise<Answer> {
    const payload = json === undefined ? "" : JSON.stringify(json);
    const headers = {
      ...this.headers,
      authorization: `Bearer ${this.access.token}`,
      "content-type": type,
      "content-length": Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      https
        .request(this.access.server + path, { method, headers, agent: this.agent }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const raw = await text(response);
    const body = response.headers["content-type"]?.includes("json") ? JSON.parse(raw) : raw;
    const code = response.statusCode ?? 0;
    // Each reads: 299 - "text"
    const warnings = (response.headersDistinct.warning ?? []).map((line) =>
      Buffer.from(line, "latin1").toString().slice(7, -1).replace(/\\(.)/g, "$1"),
    );
    return { code, body, message: code < 400 ? "" : (body.message ?? raw), warnings, headers: response.headers };
  }

  async get(path: string): Promise<Json> {
    return bodyOf(await this.request("GET", path));
  }

  async post(path: string, json: unknown): Promise<Json> {
    return bodyOf(await this.request("POST", path, json));
  }

  async put(path: string, json: unknown): Promise<Json> {
    return bodyOf(await this.request("PUT", path, json));
  }

  async patch(path: string, json: unknown, type: keyof typeof PATCHES = "merge"): Promise<Json> {
    return bodyOf(await this.request("PATCH", path, json, PATCHES[type]));
  }

  async delete(path: string): Promise<Json> {
    return bodyOf(await this.request("DELETE", path));
  }

  /** Drops the open connections. The client stays usable. */
  close(): void {
    this.agent.destroy();
  }
}

export function bodyOf({ code, body, message }: Answer): Json {
  if (code >= 400) throw Object.assign(new Error(`${code}: ${message}`), { code });
  return body;
}

export function kubeconfigFor({ server, ca, token }: Access, namespace = "default"): string {
  const name = "kubeneeds-sandbox";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster: { server, "certificate-authority-data": btoa(ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  };
  return JSON.stringify(config, null, 2);
}
