import { planAdoption, type Plan } from "../../adopt/plan.ts";
import { refuseTemplates } from "../../adopt/templates.ts";
import { readWithFile } from "../../adopt/with-file.ts";
import { NoObjects, readManifests, readTextFile, type Manifest } from "../../manifests/files.ts";
import { UsageError } from "../../util/errors.ts";
import { printable } from "../../util/text.ts";
import type { Flags } from "../flags.ts";
import { print, printJson, printWarning } from "../terminal.ts";
import { planLines, withFileLines } from "./adopt-text.ts";

export interface AdoptFlags extends Flags<"namespace" | "output", "filename"> {
  with?: string;
  suggest?: boolean;
  external?: boolean;
  mode?: "hold" | "init";
  addProbes?: boolean;
  webhooks?: boolean;
  write?: boolean;
}

export async function adopt(flags: AdoptFlags): Promise<void> {
  const { filename, output, write } = flags;
  if (write && filename.includes("-")) throw new UsageError("--write cannot change standard input; use -o yaml");
  if (flags.with === "-" && filename.includes("-"))
    throw new UsageError("-f and --with cannot both read standard input");
  const entries = flags.with === undefined ? [] : readWithFile(await readTextFile(flags.with), flags.with);
  const manifests = await read(flags);
  const plan = planAdoption(
    manifests.map(({ object }) => object),
    { ...flags, entries, order: write ? "files" : output === "kustomize" ? output : "stream" },
  );
  plan.warnings.forEach(printWarning);

  if (output === undefined) {
    const written = write ? await writeFiles(manifests, plan) : undefined;
    const lines = planLines(plan, manifests, written);
    // With the plan as comments, all of the output is a --with file.
    const all = flags.suggest ? [...lines.map((line) => `# ${line}`.trimEnd()), ...withFileLines(plan)] : lines;
    return print(all.join("\n"));
  }
  if (plan.allow.length > 0) printWarning(`the gate's probes.allow must list ${plan.allow.join(", ")}`);
  if (output === "json") return printJson(plan.workloads.map(asJson));
  if (flags.suggest) process.stderr.write(`${withFileLines(plan).join("\n")}\n`);
  if (output === "yaml") {
    const { convertedStream } = await import("../../adopt/output/stream.ts");
    return void process.stdout.write(convertedStream(manifests, plan));
  }
  const { kustomizePatches } = await import("../../adopt/output/kustomize.ts");
  process.stdout.write(kustomizePatches(plan));
}

async function read({ filename, output }: AdoptFlags): Promise<Manifest[]> {
  try {
    const manifests = await readManifests(filename);
    refuseTemplates(manifests);
    return manifests;
  } catch (error) {
    // Helm also calls its post-renderer for a chart that renders nothing.
    if (error instanceof NoObjects && output === "yaml" && filename.join() === "-") return [];
    if (error instanceof UsageError && error.message.includes("helm template"))
      throw new UsageError(`${error.message}, as in: helm template NAME CHART | kubeneeds adopt -f - -o yaml`);
    throw error;
  }
}

async function writeFiles(manifests: readonly Manifest[], plan: Plan): Promise<string[]> {
  const [{ editedFiles }, { replaceFiles }] = await Promise.all([
    import("../../adopt/output/files.ts"),
    import("../../adopt/output/write.ts"),
  ]);
  const files = editedFiles(manifests, plan);
  await replaceFiles(files);
  return [...files.keys()].map((file) => printable(file, 4096));
}

function asJson({
  workload: { kind, name, namespace },
  needs,
  removed,
  kept,
  suggested,
  notes,
  change,
}: Plan["workloads"][number]): object {
  return {
    kind,
    name,
    namespace,
    needs,
    removed,
    kept,
    suggested,
    probes: change?.probes,
    ...(notes.length > 0 && { notes }),
  };
}
