import type { Command } from "commander";
import { printable } from "../../util/text.ts";
import { groupOf } from "../../readiness/fields.ts";
import type { Rule } from "../../readiness/rules.ts";
import { describeError, EXIT, UsageError } from "../../util/errors.ts";
import type { Manifest } from "../../inspect/files.ts";
import { collect, examples, fileOption, namespaceOption, outputOption } from "../flags.ts";
import { print, printJson, printWarning, table } from "../terminal.ts";

interface Flags {
  filename: string[];
  rules?: string[];
  namespace?: string;
  output?: string;
}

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

async function run(flags: Flags): Promise<void> {
  if (flags.filename.includes("-") && flags.rules?.includes("-")) {
    throw new UsageError("-f and --rules cannot both read standard input");
  }
  const [{ readManifests }, { judgeAll }] = await Promise.all([
    import("../../inspect/files.ts"),
    import("../../inspect/judge.ts"),
  ]);
  const rules = flags.rules ? await compileRules(await readManifests(flags.rules)) : new Map<string, Rule>();
  const objects = (await readManifests(flags.filename)).map(({ object }) => ({
    ...object,
    metadata: { namespace: flags.namespace ?? "default", ...object.metadata },
  }));

  const types = new Set(objects.map((object) => `${groupOf(object)}/${object.kind}`));
  for (const [type, { name }] of rules) {
    if (!types.has(type)) printWarning(`ReadinessRule ${name} is for ${type}, and the input has no such object`);
  }

  const rows = judgeAll(objects, (group, kind) => rules.get(`${group}/${kind}`)).map(
    ({ state, reason, detail }, at) => ({
      kind: objects[at]?.kind ?? "",
      name: objects[at]?.metadata.name ?? "",
      state,
      reason: detail ? `${reason}: ${detail}` : reason,
    }),
  );
  if (flags.output === "json") printJson(rows);
  else {
    const cells = rows.map((row) => [printable(row.kind, 63), printable(row.name) || "<none>", row.state, row.reason]);
    print(table([["KIND", "NAME", "STATE", "REASON"], ...cells]).join("\n"));
  }

  const unmet = rows.filter(({ state }) => state !== "ready");
  if (unmet.length > 0) process.exitCode = unmet.every(({ state }) => state === "unknown") ? EXIT.unknown : EXIT.unmet;
}

/** By `GROUP/KIND`. Other objects may share the file. */
async function compileRules(manifests: Manifest[]): Promise<Map<string, Rule>> {
  const { compileRule } = await import("../../readiness/rules.ts");
  const rules = new Map<string, Rule>();
  for (const { object, file, line } of manifests.filter(({ object }) => object.kind === "ReadinessRule")) {
    const name = object.metadata?.name ?? "<unnamed>";
    try {
      if (object.apiVersion !== "kubeneeds.io/v1alpha1") throw new Error("apiVersion must be kubeneeds.io/v1alpha1");
      const rule = compileRule(name, object.spec);
      const type = `${rule.group}/${rule.kind}`;
      const rival = rules.get(type);
      if (rival) throw new Error(`${type} already has the rule ${rival.name}; keep one`);
      rules.set(type, rule);
    } catch (error) {
      throw new UsageError(`${file}:${line}: ReadinessRule ${name}: ${describeError(error)}`);
    }
  }
  if (rules.size === 0) throw new UsageError("--rules: found no object of kind ReadinessRule");
  return rules;
}
