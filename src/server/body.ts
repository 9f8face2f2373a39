import type { IncomingMessage } from "node:http";
import PQueue from "p-queue";

/** An object of 1.5 MB can grow sixfold by JSON escaping, and an update carries it twice. */
export const MAX_BYTES = 16 * 2 ** 20;
/** Parsed, 16 MiB of `[{},{},...` would take several hundred MB. A real object has a tenth of these values at most. */
const MAX_VALUES = 500_000;
const MAX_DEPTH = 256;
/** Below this, a body cannot be deep or wide enough to matter. */
const HARMLESS_BYTES = 4096;
/** Larger bodies take turns, so that many at once cannot fill the memory. The rest wait unread in their sockets. */
const SMALL_BYTES = 64 * 1024;
const MAX_QUEUED = 64;
const READ_MS = 3000;

export class BadBody extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const [QUOTE, BACKSLASH, COMMA] = Buffer.from('"\\,');

/** Refuses JSON that is too deep or too wide, before anything is built from it. */
export function checkShape(bytes: Buffer): void {
  let [depth, values] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      for (at++; at < bytes.length && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
    } else if (byte === 0x7b || byte === 0x5b) {
      if (++depth > MAX_DEPTH) throw new BadBody(400, `the review is nested more than ${MAX_DEPTH} deep`);
      values++;
    } else if (byte === 0x7d || byte === 0x5d) depth--;
    else if (byte === COMMA) values++;
    if (values > MAX_VALUES) throw new BadBody(413, `the review holds more than ${MAX_VALUES} values`);
  }
}

function tooLarge(): BadBody {
  return new BadBody(413, `the review is larger than ${MAX_BYTES / 2 ** 20} MiB`);
}

function parse(bytes: Buffer): unknown {
  if (bytes.length > HARMLESS_BYTES) checkShape(bytes);
  try {
    return JSON.parse(bytes.toString());
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new BadBody(400, "the review is not valid JSON");
  }
}

function read(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (request.destroyed) return reject(new BadBody(400, "the review was cut short"));
    const chunks: Buffer[] = [];
    let size = 0;
    const fail = (error: BadBody): void => {
      clearTimeout(timer);
      request.removeAllListeners("data").pause();
      reject(error);
    };
    const timer = setTimeout(
      () => fail(new BadBody(408, `the review did not arrive within ${READ_MS / 1000} s`)),
      READ_MS,
    );
    request.on("data", (chunk: Buffer) => ((size += chunk.length) > MAX_BYTES ? fail(tooLarge()) : chunks.push(chunk)));
    request.on("error", () => fail(new BadBody(400, "the review was cut short")));
    request.on("end", () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks.splice(0), size));
    });
  });
}

/** Reads JSON bodies within a bound on memory that holds however many come at once. */
export class Bodies {
  private readonly large = new PQueue({ concurrency: 2 });

  async json(request: IncomingMessage): Promise<unknown> {
    const length = Number(request.headers["content-length"]);
    if (length <= SMALL_BYTES) return parse(await read(request));
    if (length > MAX_BYTES) throw tooLarge();
    if (this.large.size >= MAX_QUEUED) throw new BadBody(503, "too many large reviews at once; try again");
    const giveUpAt = Date.now() + READ_MS;
    return this.large.add(async () => {
      if (Date.now() > giveUpAt) throw new BadBody(503, "too many large reviews at once; try again");
      return parse(await read(request));
    });
  }
}
