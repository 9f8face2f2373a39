import type { Command } from "commander";
import { EXIT, UsageError } from "../../util/errors.ts";
import { printable, quoted } from "../../util/text.ts";
import { examples, fileOption, type Flags, namespaceOption, outputOption, recursiveOption } from "../flags.ts";
import { count, paint, print, printJson } from "../terminal.ts";

type LintFlags = Flags<"namespace" | "output", "filename"> & { ignore?: string[] };

export function register(program: Command): void {
  const command = program
    .command("lint")
    .summary("find mistakes in manifests, offline")
    .description("Finds malformed needs, misspellings, cycles and deadlocks in manifests. It needs no cluster.")
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .addOption(namespaceOption('the namespace of objects that name none (default: "default")'))
    .addOption(outputOption())
    .option("--ignore <rules>", "leave out these rules, as named at the end of each finding; repeats", ruleNames)
    .action(run);
  examples(command, [
    ["Lint a folder", "lint -f manifests/"],
    ["Lint a chart, as it will be installed", "lint -n shop -f <(helm template shop ./chart -n shop)"],
  ]);
}

function ruleNames(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

async function run({ filename, namespace = "default", output, ignore = [] }: LintFlags): Promise<void> {
  const [{ readManifests }, { lint }, { RULES }] = await Promise.all([
    import("../../manifests/files.ts"),
    import("../../inspect/lint/lint.ts"),
    import("../../inspect/lint/rules/index.ts"),
  ]);
  const unknown = ignore.find((name) => !Object.hasOwn(RULES, name));
  if (unknown !== undefined)
    throw new UsageError(
      `--ignore: there is no rule ${quoted(unknown)}; the rules are ${Object.keys(RULES).join(", ")}`,
    );
  const manifests = await readManifests(filename);
  const findings = lint(
    manifests.map(({ object }) => object),
    namespace,
  )
    .filter(({ rule }) => !ignore.includes(rule))
    .map((problem) => ({
      ...problem,
      file: manifests[problem.index]?.file,
      line: manifests[problem.index]?.lineOf(problem.path, problem.inner) ?? 1,
    }))
    .sort((a, b) => a.index - b.index || a.line - b.line)
    .map(({ file, line, severity, rule, title, message }) => ({ file, line, severity, rule, object: title, message }));

  process.exitCode = findings.length > 0 ? EXIT.unmet : EXIT.ok;
  if (output === "json") return printJson(findings);
  for (const { file, line, severity, rule, object, message } of findings) {
    const label = paint(severity === "error" ? "red" : "yellow", `${severity}:`);
    print(
      `${printable(`${file}:${line}`, 4096)}: ${label} ${object}: ${printable(message, 4096)} ${paint("dim", `[${rule}]`)}`,
    );
  }
  print(
    `${findings.length === 0 ? "no findings" : count(findings.length, "finding")} in ${count(manifests.length, "object")}`,
  );
}
