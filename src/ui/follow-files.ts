import { stat } from "node:fs/promises";
import { describeError } from "../util/errors.ts";
import { printable } from "../util/text.ts";
import { pause } from "../util/timing.ts";
import { filesIn, readManifests } from "../manifests/files.ts";
import { manifestGraph } from "./manifest-view.ts";
import type { Update, View } from "./view.ts";

const POLL_MS = 300;

/** Differs after an edit, and when a file comes or goes. Undefined if a path is a pipe, which can be read only once. */
async function versionOf(paths: readonly string[]): Promise<string | undefined> {
  const versions: unknown[] = [];
  try {
    for (const path of paths) {
      const entry = path === "-" ? undefined : await stat(path);
      if (!entry?.isFile() && !entry?.isDirectory()) return undefined;
      for (const file of entry.isFile() ? [path] : await filesIn(path)) {
        const { ino, size, ctimeMs } = await stat(file);
        versions.push([file, ino, size, ctimeMs]);
      }
    }
    return JSON.stringify(versions);
  } catch (error) {
    return describeError(error);
  }
}

/**
 * Yields the view of manifests, and again after each edit. Throws only if they cannot be read to begin with. It polls,
 * since a watch is lost when an editor replaces the file, and sees nothing on many mounted folders.
 */
export async function* followFiles(paths: readonly string[], namespace: string): AsyncGenerator<Update, undefined> {
  const read = async (): Promise<View> => {
    const graph = manifestGraph(await readManifests(paths), namespace);
    return { title: paths.join(", "), flags: [], causes: [], ...graph };
  };
  let version = await versionOf(paths);
  let update: Update = { view: await read() };
  yield update;
  for (let tookMs = 0; version !== undefined;) {
    // A large folder must not keep a core busy.
    await pause(Math.max(POLL_MS, 5 * tookMs));
    const [was, began] = [version, Date.now()];
    version = await versionOf(paths);
    tookMs = Date.now() - began;
    if (version === was) continue;
    try {
      update = { view: await read() };
    } catch (error) {
      const since = update.lost?.since ?? new Date().toISOString();
      update = { view: update.view, lost: { reason: printable(describeError(error), 1000), since } };
    }
    yield update;
  }
}
