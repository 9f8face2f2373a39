// Writes a release's files to a folder, and publishes nothing.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { parseDocument } from "yaml";
import { provideBinaries } from "../../test/sandbox/binaries/provide.ts";
import { toolsFor } from "../../test/sandbox/binaries/tools.ts";
import { parseVersions } from "../../test/sandbox/binaries/versions.ts";
import { CHART, ROOT } from "../../test/sandbox/names.ts";
import { renderManifests } from "./manifests.ts";
import { packNpm } from "./package.ts";
import { sbom } from "./sbom.ts";

const USAGE =
  "usage: npm run release -- --image REGISTRY/OWNER/kubeneeds [--tag vX.Y.Z] [--repository URL] [--out DIR] [--set KEY=VALUE]";
const { version } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));

function run(program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd: ROOT, encoding: "utf8", stdio: "pipe" });
}

function readFlags() {
  const text = { type: "string" } as const;
  const options = { image: text, tag: text, repository: text, out: text, set: { ...text, multiple: true } } as const;
  const { values } = parseArgs({ options });
  // A GitHub owner may have capitals, and an image's name may not.
  const image = values.image?.toLowerCase() ?? "";
  if (!/^([\w.-]+(:\d+)?\/)?[\w.-]+(\/[\w.-]+)*$/.test(image))
    throw new Error(`--image takes a name with no tag\n${USAGE}`);
  if (values.tag !== undefined && values.tag !== `v${version}`) {
    throw new Error(`the tag is ${values.tag}, but package.json has ${version}; make tags with npm version`);
  }
  const { repository } = values;
  if (repository !== undefined && !/^https:\/\/[^/@\s]+\/\S+$/.test(repository))
    throw new Error(`--repository takes the https:// address of the repository's page, with no credentials\n${USAGE}`);
  // npm runs scripts in the project's root, and says in INIT_CWD where the user was.
  const out = resolve(process.env.INIT_CWD ?? "", values.out ?? "release");
  return { image, repository, out, set: (values.set ?? []).flatMap((value) => ["--set", value]) };
}

/** The packaged chart names the published image, where the checkout's names none. */
function packageChart(helm: string, image: string, folder: string): string {
  const copy = join(folder, "kubeneeds");
  cpSync(CHART, copy, { recursive: true });
  const values = parseDocument(readFileSync(join(copy, "values.yaml"), "utf8"));
  values.setIn(["image", "repository"], image);
  writeFileSync(join(copy, "values.yaml"), values.toString({ lineWidth: 0, flowCollectionPadding: false }));
  run(helm, "package", copy, "--version", version, "--app-version", version, "--destination", folder);
  return join(folder, `kubeneeds-${version}.tgz`);
}

async function build(scratch: string): Promise<void> {
  const { image, repository, out, set } = readFlags();
  mkdirSync(out, { recursive: true });
  if (readdirSync(out).length > 0) throw new Error(`${out} is not empty; remove it, or give another --out`);
  const tools = toolsFor(parseVersions(process.env.KUBENEEDS_VERSIONS)).filter(({ name }) => name === "helm");
  const { helm } = await provideBinaries(process.env, { say: console.error }, tools);

  // Helm and npm give their archives the same name.
  const chart = packageChart(helm, image, scratch);
  const files: Record<string, string | Buffer> = {
    [`kubeneeds-chart-${version}.tgz`]: readFileSync(chart),
    ...renderManifests(helm, chart, set),
    "sbom.cdx.json": sbom(ROOT, scratch),
  };
  packNpm(ROOT, repository, scratch, out);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(out, name), content);

  const sha256 = (name: string) =>
    createHash("sha256")
      .update(readFileSync(join(out, name)))
      .digest("hex");
  const sums = readdirSync(out).map((name) => `${sha256(name)}  ${name}\n`);
  writeFileSync(join(out, "SHA256SUMS"), sums.join(""));
  console.log(
    readdirSync(out)
      .map((name) => join(out, name))
      .join("\n"),
  );
}

const scratch = mkdtempSync(join(tmpdir(), "kubeneeds-release-"));
try {
  await build(scratch);
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
