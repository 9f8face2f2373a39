import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { createWriteStream } from "node:fs";
import { chmod, mkdir, mkdtemp, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import type { Release } from "./tools.ts";

export interface Progress {
  say(line: string): void;
  signal?: AbortSignal;
}

/** Puts a released program at `target`. Nothing appears there unless its checksum is right. */
export async function download(release: Release, target: string, progress: Progress): Promise<void> {
  const expected = await publishedChecksum(release, progress.signal);
  await mkdir(dirname(target), { recursive: true });
  const scratch = await mkdtemp(`${target}.partial-`);
  try {
    const file = join(scratch, "download");
    const actual = await save(release.url, file, progress);
    if (actual !== expected) throw new Error(`${release.url} has SHA-256 ${actual}, but ${expected} is published`);
    if (release.member) await promisify(execFile)("tar", ["-xzf", file, "-C", scratch, release.member]);
    const program = release.member ? join(scratch, release.member) : file;
    await chmod(program, 0o755);
    await rename(program, target);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function publishedChecksum({ url, checksumUrl }: Release, signal?: AbortSignal): Promise<string> {
  const text = await (await fetchOk(checksumUrl, signal)).text();
  for (const [, sum, file] of text.matchAll(/^([0-9a-f]{64})(?: +\*?(\S+))?\s*$/gm)) {
    if (sum && (!file || basename(file) === basename(url))) return sum;
  }
  throw new Error(`${checksumUrl} has no checksum for ${basename(url)}`);
}

async function save(url: string, file: string, { say, signal }: Progress): Promise<string> {
  const { body, headers } = await fetchOk(url, signal);
  const total = Number(headers.get("content-length"));
  const step = total / 10 || 10e6;
  const hash = createHash("sha256");
  async function* counted() {
    let [received, shown] = [0, 0];
    for await (const chunk of body ?? []) {
      hash.update(chunk);
      received += chunk.length;
      if (received - shown >= step || received === total) {
        shown = received;
        const share = total ? ` (${Math.round((100 * received) / total)}%)` : "";
        say(`  ${basename(url)}: ${(received / 1e6).toFixed(1)} MB${share}`);
      }
      yield chunk;
    }
  }
  await pipeline(counted, createWriteStream(file)).catch((cause: Error) => {
    throw new Error(`the download of ${url} broke off: ${cause.message}`, { cause });
  });
  return hash.digest("hex");
}

async function fetchOk(url: string, signal?: AbortSignal): Promise<Response> {
  const advice = "Install micromamba, or name a folder of binaries in KUBENEEDS_BINARIES.";
  const response = await fetch(url, { signal }).catch((cause: Error) => {
    throw new Error(`cannot reach ${url} (${cause.cause ?? cause.message}). ${advice}`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}. ${advice}`);
  return response;
}
