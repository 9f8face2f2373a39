import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { provideBinaries } from "../../sandbox/binaries/provide.ts";
import { toolsFor } from "../../sandbox/binaries/tools.ts";
import { parseVersions } from "../../sandbox/binaries/versions.ts";
import { run } from "../../sandbox/processes.ts";
import { ROOT, sandbox } from "./index.ts";

/** The flags that make `adopt` the post-renderer, by Helm's major version. */
export const POST_RENDERER = {
  3: ["--post-renderer=kubeneeds", ...["adopt", "-f=-", "-o=yaml"].map((arg) => `--post-renderer-args=${arg}`)],
  4: ["--post-renderer=kubeneeds-adopt"],
};

/** Runs that Helm, with its state under `scratch`. A call gives what Helm printed, or throws its error. */
export async function helmOf(major: number, scratch: string) {
  const tools = toolsFor(parseVersions(`helm=${major}`)).filter(({ name }) => name === "helm");
  // KUBENEEDS_BINARIES holds one Helm, and this takes both.
  const { helm } = await provideBinaries({ ...process.env, KUBENEEDS_BINARIES: "" }, { say() {} }, tools);
  const home = mkdtempSync(join(scratch, `helm-${major}-`));
  const env = { ...sandbox.env, HELM_DATA_HOME: home, HELM_PLUGINS: join(home, "plugins") };
  const call = async (...args: string[]) => {
    const { code, stdout, stderr } = await run(helm, args, { env });
    if (code !== 0) throw new Error(`helm ${major} ${args[0]}: ${stderr}`);
    return stdout;
  };
  if (major === 4) await call("plugin", "install", join(ROOT, "helm/adopt"));
  return call;
}
