import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { hostname, networkInterfaces } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Outcome } from "../../engine/evaluation/reader.ts";
import { describeError, UsageError } from "../../util/errors.ts";
import { quoted } from "../../util/text.ts";

export async function lookAtSocket(path: string): Promise<Outcome> {
  try {
    await stat(path);
    return { state: "ready", reason: "exists" };
  } catch (error) {
    return isAbsent(error)
      ? { state: "missing", reason: "not found" }
      : { state: "unknown", reason: describeError(error) };
  }
}

/** Renders `TEMPLATES/BASE/BASE` to `path`. */
export async function renderConfig(
  path: string,
  interfaceName: string | undefined,
  templates = "/configmaps",
): Promise<Outcome> {
  const source = join(templates, basename(path), basename(path));
  try {
    const text = fill(await readFile(source, "utf8"), source, interfaceName);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
    return { state: "ready", reason: "written" };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    return isAbsent(error)
      ? { state: "missing", reason: `${source} is not mounted` }
      : { state: "waiting", reason: describeError(error) };
  }
}

function fill(template: string, source: string, interfaceName: string | undefined): string {
  function address(): string {
    if (!interfaceName) throw new UsageError(`DEPENDENCY_CONFIG: ${source} uses the IP address; set INTERFACE_NAME`);
    const addresses = networkInterfaces()[interfaceName] ?? [];
    const found = addresses.find(({ family }) => family === "IPv4") ?? addresses[0];
    if (!found) throw new Error(`the interface ${interfaceName} has no address`);
    return found.address;
  }
  // Go's `{{-` and `-}}` also remove the space beside them.
  const trimmed = template.replace(/(?<!\s)\s*\{\{- /g, "{{ ").replace(/ -\}\}\s*/g, " }}");
  return trimmed.replace(/\{\{([^{}]*)\}\}/g, (whole, action: string) => {
    const field = action.trim();
    if (field === ".HOSTNAME") return hostname();
    if (field === ".IP") return address();
    if (field === ".IP_ERLANG") return address().replaceAll(".", ",");
    throw new UsageError(
      `DEPENDENCY_CONFIG: ${source} holds ${quoted(whole)}; only .IP, .IP_ERLANG and .HOSTNAME are filled in`,
    );
  });
}

function isAbsent(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === "ENOENT";
}
