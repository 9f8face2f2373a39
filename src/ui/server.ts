import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express, { type ErrorRequestHandler, type RequestHandler, type Response } from "express";
import { describeError } from "../util/errors.ts";
import type { Update, ViewEvent } from "./view.ts";

const HEADERS = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "Cache-Control": "no-store",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  // The URL holds the token.
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
};

export interface PageOptions {
  /** 0 for any free port. */
  port: number;
  /** The folder of the built page. */
  assets: string;
  /** A node's recent Events. Undefined if the caller may not read them. */
  events?(id: string): Promise<ViewEvent[] | undefined>;
  /** A page shows the timeline, so updates should carry it from now on. */
  onTimeline?(): void;
}

export interface PageServer {
  url: string;
  /** Sends this to every open page, unless it is what they have. */
  publish(update: Update): void;
  close(): void;
}

/** Serves the page on loopback. It shows what the caller's credentials can see, so only the URL's holder gets in. */
export async function servePage({ port, assets, events, onTimeline }: PageOptions): Promise<PageServer> {
  const token = randomBytes(16).toString("hex");
  /** Each open page, and what it was last sent. */
  const pages = new Map<Response, string>();
  let latest = "";

  // A page that reads slowly skips to the latest update, so nothing piles up here.
  const send = (page: Response): void => {
    if (page.writableNeedDrain || pages.get(page) === latest) return;
    pages.set(page, latest);
    page.write(`data: ${latest}\n\n`);
  };

  const guard: RequestHandler = (request, response, next) => {
    response.set(HEADERS);
    const given = Buffer.from(request.path.split("/")[1] ?? "");
    const refuse = (code: number, text: string): void => void response.status(code).type("text").send(`${text}\n`);
    // Another site can point a name of its own at 127.0.0.1, but the browser then sends that name.
    const ours = request.headers.host === new URL(`http://127.0.0.1:${request.socket.localPort}`).host;
    if (!ours || given.length !== token.length || !timingSafeEqual(given, Buffer.from(token)))
      refuse(403, 'Open the URL that "kubeneeds ui" printed.');
    else if (request.method !== "GET" && request.method !== "HEAD") refuse(405, "This page only reads.");
    else next();
  };

  const routes = express
    .Router()
    .get("/updates", (_request, page) => {
      page.type("text/event-stream").write("retry: 1000\n\n");
      pages.set(page, "");
      page.on("drain", () => pages.has(page) && send(page)).on("close", () => pages.delete(page));
      send(page);
    })
    .get("/timeline", (_request, response) => {
      onTimeline?.();
      response.sendStatus(202);
    })
    .get("/events", async (request, response) => {
      response.json({ events: await events?.(String(request.query.id)) });
    });
  // Express's own handler would print a stack in the terminal. It knows a handler by its four parameters.
  const failed: ErrorRequestHandler = (error, _request, response, next) =>
    response.headersSent ? next(error) : response.status(500).type("text").send(describeError(error));

  const server = express()
    .disable("x-powered-by")
    .use(guard)
    .use(`/${token}`, routes, express.static(assets))
    .use(failed)
    .listen(port, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    publish(update) {
      latest = JSON.stringify(update);
      for (const page of pages.keys()) send(page);
    },
    close() {
      server.close().closeAllConnections();
    },
  };
}
