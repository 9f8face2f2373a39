import type { Command } from "commander";
import type { Judgement } from "../../library/types.ts";
import { groupOf, textAt } from "../../readiness/fields.ts";
import { describeError, UsageError } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import { collect, examples, fileOption, type Flags, namespaceOption, outputOption } from "../flags.ts";
import { exitCodeOf } from "../report.ts";
import { print, printJson, printWarning, table } from "../terminal.ts";

export function judgeCommand(program: Command): void {
  const command = program
    .command("judge")
    .description("say whether each object in some files is ready, and why; needs no cluster")
    .addOption(
      fileOption(
        "objects, with their status: a file, a folder, or - for standard input; repeats",
      ).makeOptionMandatory(),
    )
    .option("--rules <path>", "ReadinessRules to use, as if they were applied; repeats", collect)
    .addOption(namespaceOption("the namespace of objects that name none (default: default)"))
    .addOption(outputOption())
    .action(run);
  examples(command, [
    ["Judge what a pipe brings, as from: kubectl get certificates -o json", "judge -f -"],
    ["Try a ReadinessRule before applying it", "judge -f database.yaml --rules rule.yaml"],
  ]);
}

async function run(flags: Flags<"namespace" | "output", "filename"> & { rules?: string[] }): Promise<void> {
  if (flags.filename.includes("-") && flags.rules?.includes("-")) {
    throw new UsageError("-f and --rules cannot both read standard input");
  }
  const [{ readManifests }, { InputError, judge }] = await Promise.all([
    import("../../manifests/files.ts"),
    import("../../index.ts"),
  ]);
  // Other objects may share a file with the rules.
  const rules = (flags.rules ? await readManifests(flags.rules) : []).filter(
    ({ object }) => object.kind === "ReadinessRule",
  );
  if (flags.rules && rules.length === 0) throw new UsageError("--rules: found no object of kind ReadinessRule");
  const objects = (await readManifests(flags.filename)).map(({ object }) => object);

  let rows: Judgement[];
  try {
    rows = judge(objects, { rules: rules.map(({ object }) => object), namespace: flags.namespace });
  } catch (error) {
    const rule = error instanceof InputError && rules[(error.problems[0]?.line ?? 0) - 1];
    throw rule ? new UsageError(`${rule.file}:${rule.line}: ${describeError(error)}`) : error;
  }

  const types = new Set(objects.map((object) => `${groupOf(object)}/${object.kind}`));
  for (const { object } of rules) {
    const type = ["group", "kind"].map((key) => textAt(object.spec, key).trim()).join("/");
    const name = object.metadata?.name ?? "<unnamed>";
    if (!types.has(type)) printWarning(`ReadinessRule ${name} is for ${type}, and the input has no such object`);
  }
  if (flags.output === "json") printJson(rows);
  else {
    const cells = rows.map((row) => [printable(row.kind, 63), printable(row.name) || "<none>", row.state, row.reason]);
    print(table([["KIND", "NAME", "STATE", "REASON"], ...cells]).join("\n"));
  }
  process.exitCode = exitCodeOf(rows);
}
