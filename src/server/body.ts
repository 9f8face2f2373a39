import type { IncomingMessage } from "node:http";
import PQueue from "p-queue";

/** An object of 1.5 MB can grow sixfold by JSON escaping, and an update carries it twice. */
export const MAX_BYTES = 16 * 2 ** 20;
/** Parsed, 16 MiB of `[{},{},...` would take several hundred MB. A real object has a tenth of these values at most. */
const MAX_VALUES = 500_000;
const MAX_DEPTH = 256;
/** Up to this size, a body cannot hold enough values to matter. */
const TINY_BYTES = 4096;
/** Larger bodies take turns, so that many at once cannot fill the memory. The rest wait unread in their sockets. */
const SMALL_BYTES = 64 * 1024;
const MAX_QUEUED = 64;
const READ_MS = 3000;
/** A parsed review stays in memory until it is answered, which `delay` can put off for half a minute. */
const HEAP_BUDGET = 128 * 2 ** 20;
/** Beyond that budget, for ordinary reviews only, so that heavy ones cannot crowd them out. */
const HEAP_RESERVE = 32 * 2 ** 20;
const ORDINARY_COST = 256 * 1024;
const VALUE_BYTES = 64;

export class BadBody extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const [QUOTE, BACKSLASH, COMMA] = Buffer.from('"\\,');

/** Refuses JSON that is too deep or too wide, before anything is built from it. Returns about how many values it has. */
function checkShape(bytes: Buffer): number {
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
  return values;
}

/** Too few brackets to be too deep. Searching for them is several times quicker than `checkShape`. */
function isShallow(text: string): boolean {
  let count = 0;
  for (const bracket of "{[") for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) count++;
  return count <= MAX_DEPTH;
}

function tooLarge(): BadBody {
  return new BadBody(413, `the review is larger than ${MAX_BYTES / 2 ** 20} MiB`);
}

function busy(): BadBody {
  return new BadBody(503, "too many large reviews at once; try again");
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the body, which may hold a secret.
    throw new BadBody(400, "the review is not valid JSON");
  }
}

interface Reading {
  dueAt: number;
  fail(error: BadBody): void;
}

function read(request: IncomingMessage, readings: Set<Reading>): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (request.destroyed) return reject(new BadBody(400, "the review was cut short"));
    const chunks: Buffer[] = [];
    let size = 0;
    const fail = (error: BadBody): void => {
      readings.delete(reading);
      chunks.length = 0;
      request.removeAllListeners("data").removeAllListeners("end").pause();
      reject(error);
    };
    const reading = { dueAt: Date.now() + READ_MS, fail };
    readings.add(reading);
    request.on("data", (chunk: Buffer) => ((size += chunk.length) > MAX_BYTES ? fail(tooLarge()) : chunks.push(chunk)));
    request.on("error", () => fail(new BadBody(400, "the review was cut short")));
    request.on("end", () => {
      readings.delete(reading);
      resolve(chunks.length === 1 ? (chunks.pop() as Buffer) : Buffer.concat(chunks.splice(0), size));
    });
  });
}

export interface Body {
  json: unknown;
  /** Call once, when `json` is no longer needed. */
  release(): void;
}

/** Reads JSON bodies within a bound on memory that holds however many come at once. */
export class Bodies {
  private readonly large = new PQueue({ concurrency: 2 });
  private readonly readings = new Set<Reading>();
  private spent = 0;

  /** Call a few times a second. One timer for all bodies costs less than one for each. */
  expire(): void {
    for (const { dueAt, fail } of this.readings) {
      if (dueAt <= Date.now()) fail(new BadBody(408, `the review did not arrive within ${READ_MS / 1000} s`));
    }
  }

  async take(request: IncomingMessage): Promise<Body> {
    const length = Number(request.headers["content-length"]);
    if (!(length <= SMALL_BYTES)) return this.takeLarge(request, length);
    // Most have arrived whole by now, and need no listeners.
    const whole = request.complete ? (request.read() as Buffer | null) : null;
    return this.admit(await (whole ?? read(request, this.readings)));
  }

  private async takeLarge(request: IncomingMessage, length: number): Promise<Body> {
    if (length > MAX_BYTES) throw tooLarge();
    if (this.large.size >= MAX_QUEUED) throw busy();
    const giveUpAt = Date.now() + READ_MS;
    const turn = async (): Promise<Body> => {
      if (Date.now() > giveUpAt) throw busy();
      return this.admit(await read(request, this.readings));
    };
    return this.large.add(turn, { throwOnTimeout: true });
  }

  private admit(bytes: Buffer): Body {
    const tiny = bytes.length <= TINY_BYTES ? bytes.toString() : undefined;
    const values = tiny !== undefined && isShallow(tiny) ? bytes.length / 2 : checkShape(bytes);
    // One character beyond Latin-1 makes a whole string take two bytes for each.
    const cost = 2 * bytes.length + VALUE_BYTES * values;
    if (this.spent + cost > HEAP_BUDGET + (cost <= ORDINARY_COST ? HEAP_RESERVE : 0)) throw busy();
    const json = parse(tiny ?? bytes.toString());
    this.spent += cost;
    return { json, release: () => void (this.spent -= cost) };
  }
}
