import type { Need } from "../library/types.ts";
import { parseArguments } from "../needs/arguments.ts";
import { FLAGS } from "../needs/flags.ts";
import { UsageError } from "../util/errors.ts";
import { asArguments } from "./flags.ts";
import type { NeedFlags } from "./need-flags.ts";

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
  if (flags.skipProvided && !flags.filename) throw new UsageError("--skip-provided takes the manifests of -f");
  const typed = needs.map((need) => ({ need }));
  const all = flags.filename
    ? await (await import("./declared-needs.ts")).withDeclared(typed, flags.filename, flags)
    : typed;
  return all.map(({ need, ...origin }) => ({ text: need.text, ...origin }));
}
