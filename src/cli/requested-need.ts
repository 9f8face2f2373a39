import { parseArguments } from "../needs/arguments.ts";
import type { Need } from "../needs/need.ts";
import { UsageError } from "../util/errors.ts";
import { needWords, type NeedFlags } from "./need-flags.ts";
import { printWarning } from "./terminal.ts";

/** A need that `check` or `wait` was asked about. */
export interface RequestedNeed {
  need: Need;
  /** With `-f`: the object that declares it, and that object's namespace if it names one. */
  dependent?: string;
  namespace?: string;
}

export async function readWanted(args: readonly string[], flags: NeedFlags): Promise<RequestedNeed[]> {
  const words = needWords(flags);
  const { needs, errors } = parseArguments(args, words);
  if (errors.length > 0) throw new UsageError(errors.map(({ message }) => message).join("; "));
  if (needs.length === 0 && (args.length > 0 || !flags.filename))
    throw new UsageError("name a need, such as service/db, or give manifests with -f");
  if (needs.length === 0 && words.length > 0) {
    throw new UsageError(
      `-f reads the needs that manifests declare, and ${words[0]?.split("=")[0]} applies only to needs given as arguments`,
    );
  }
  return [...needs.map((need) => ({ need })), ...(flags.filename ? await declaredIn(flags.filename) : [])];
}

async function declaredIn(paths: readonly string[]): Promise<RequestedNeed[]> {
  const [{ readManifests }, { Bundle }, { misspeltKeys }] = await Promise.all([
    import("../inspect/files.ts"),
    import("../inspect/lint/bundle.ts"),
    import("../inspect/lint/spelling.ts"),
  ]);
  const manifests = await readManifests(paths);
  const bundle = new Bundle(
    manifests.map(({ object }) => object),
    "default",
  );
  const wanted = bundle.items.flatMap((item) => {
    const manifest = manifests[item.index];
    for (const { severity, path, inner, message } of [
      ...item.source.errors,
      ...item.source.warnings,
      ...misspeltKeys(item),
    ]) {
      const text = `${manifest?.file}:${manifest?.lineOf(path, inner)}: ${item.title}: ${message}`;
      if (severity === "error") throw new UsageError(text);
      printWarning(text);
    }
    // A NeedSet asks for nothing until something refers to it.
    if (!item.source.settings) return [];
    return bundle
      .needsOf(item)
      .map(({ need }) => ({ need, dependent: item.title, namespace: item.object.metadata?.namespace }));
  });
  if (wanted.length === 0) printWarning("these manifests declare no needs");
  return wanted;
}
