import type { OutgoingHttpHeaders } from "node:http";

export function headersFor(body: string, type = "text/plain; charset=utf-8"): OutgoingHttpHeaders {
  return { "content-type": type, "content-length": Buffer.byteLength(body) };
}
