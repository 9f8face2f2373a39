import type { Need } from "../library/types.ts";
import { parseArguments } from "../needs/arguments.ts";
import { FLAGS } from "../needs/flags.ts";
import { imagesOf } from "../core/workloads/workload.ts";
import { UsageError } from "../util/errors.ts";
import { asArguments } from "./flags.ts";
import type { NeedFlags } from "./need-flags.ts";
import { printWarning } from "./terminal.ts";

/** The command's `-n` is only the default for needs that name no namespace. */
const GRAMMAR_FLAGS = FLAGS.filter((flag) => flag !== "--namespace");

/** The needs that `check` or `wait` was asked about, in arguments and with `-f`. */
export async function requestedNeeds(args: readonly string[], flags: NeedFlags): Promise<Need[]> {
  const words = asArguments(flags, GRAMMAR_FLAGS);
  const { needs, errors } = parseArguments(args, words);
  if (errors.length > 0) throw new UsageError(errors.map(({ message }) => message).join("; "));
  if (needs.length === 0 && (args.length > 0 || !flags.filename))
    throw new UsageError("name a need, such as service/db, or give manifests with -f");
  if (needs.length === 0 && words.length > 0) {
    throw new UsageError(
      `-f reads the needs that manifests declare, and ${words[0]?.split("=")[0]} applies only to needs given as arguments`,
    );
  }
  return [...needs.map(({ text }) => ({ text })), ...(flags.filename ? await declaredIn(flags.filename) : [])];
}

async function declaredIn(paths: readonly string[]): Promise<Need[]> {
  const [{ readManifests }, { Bundle }, { misplacedKeys }, { unseenKind }] = await Promise.all([
    import("../manifests/files.ts"),
    import("../inspect/lint/bundle.ts"),
    import("../inspect/lint/rules/key.ts"),
    import("../inspect/lint/rules/unseen-kind.ts"),
  ]);
  const manifests = await readManifests(paths);
  const bundle = new Bundle(
    manifests.map(({ object }) => object),
    "default",
  );
  const declared = bundle.items.flatMap((item) => {
    const manifest = manifests[item.index];
    for (const { severity, path, inner, message } of [
      ...item.source.errors,
      ...(item.kind === "NeedsPolicy" ? item.source.warnings : []),
      ...misplacedKeys(item),
      ...unseenKind(item),
    ]) {
      const text = `${manifest?.file}:${manifest?.lineOf(path, inner)}: ${item.title}: ${message}`;
      if (severity === "error") throw new UsageError(text);
      printWarning(text);
    }
    // A NeedSet asks for nothing until something refers to it.
    if (!item.source.settings) return [];
    return bundle.needsOf(item).map(({ need }) => ({
      text: need.text,
      dependent: item.title,
      images: item.workload && imagesOf([item.workload]),
      namespace: item.object.metadata?.namespace || undefined,
    }));
  });
  if (declared.length === 0) printWarning("these manifests declare no needs");
  return declared;
}
