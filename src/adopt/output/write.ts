import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { constants } from "node:fs";
import { access, chmod, chown, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { describeError, UsageError } from "../../util/errors.ts";

/** Writes every new text beside its file, and only then renames them all, so that a failure leaves the files alone. */
export async function replaceFiles(files: ReadonlyMap<string, { before: string; after: string }>): Promise<void> {
  const drafts = new Map<string, string>();
  let current = "";
  try {
    for (const [file, { before, after }] of files) {
      current = file;
      // Renaming onto a symbolic link would replace the link.
      const path = await realpath(file);
      if (drafts.has(path)) continue;
      const status = await stat(path);
      if (!status.isFile()) throw new Error("this is not a regular file");
      await access(path, constants.W_OK);
      const bytes = await readFile(path);
      if (!isUtf8(bytes)) throw new Error("only UTF-8 files are edited in place; save it as UTF-8, or use -o yaml");
      const text = bytes.toString();
      const byteOrderMark = text === before ? "" : "\ufeff";
      if (text !== byteOrderMark + before) throw new Error("it changed while it was being read");
      const draft = join(dirname(path), `.${basename(path).slice(0, 100)}.${randomBytes(4).toString("hex")}.tmp`);
      drafts.set(path, draft);
      await writeFile(draft, byteOrderMark + after, { flag: "wx", mode: 0o600, flush: true });
      if (process.getuid?.() === 0) await chown(draft, status.uid, status.gid);
      await chmod(draft, status.mode);
    }
  } catch (error) {
    await Promise.allSettled([...drafts.values()].map((draft) => rm(draft, { force: true })));
    throw new UsageError(`${current}: nothing was written: ${describeError(error)}`);
  }
  for (const [path, draft] of drafts) await rename(draft, path);
}
