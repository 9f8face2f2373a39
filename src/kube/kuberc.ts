import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { z } from "zod";
import { decodeText } from "../util/decode.ts";
import { printable } from "../util/text.ts";
import { invalidFile, readDocuments } from "./config-yaml.ts";
import type { Environment } from "./environment.ts";

const PREFERENCE = z.object({
  credentialPluginPolicy: z.enum(["", "AllowAll", "DenyAll", "Allowlist"]).nullish(),
  // Newer versions of kubectl call the field `command`.
  credentialPluginAllowlist: z.array(z.object({ name: z.string().nullish(), command: z.string().nullish() })).nullish(),
});

/**
 * The program to run for a credential plugin. Throws unless kuberc's `credentialPluginPolicy` allows it, and also when
 * the file cannot be understood, since its author meant to restrict something.
 */
export function allowedPlugin(command: string, env: Environment, defaultKuberc: string | undefined): string {
  if (env.KUBERC === "off" || env.KUBECTL_KUBERC === "false") return command;
  const path = env.KUBERC || (defaultKuberc && existsSync(defaultKuberc) ? defaultKuberc : undefined);
  if (!path) return command;
  const { credentialPluginPolicy: policy, credentialPluginAllowlist: allowlist } = readPreference(path);
  if (allowlist && policy !== "Allowlist")
    throw new Error(`${path} has a credentialPluginAllowlist, so its credentialPluginPolicy must be Allowlist`);
  if (!policy || policy === "AllowAll") return command;

  // The result is a full path, because the kubeconfig can give the plugin another PATH, with another program in it.
  const locate = (name: string) => {
    const found = which.sync(name, { path: env.PATH, nothrow: true });
    return found && resolve(found);
  };
  const program = locate(command);
  const names = (allowlist ?? []).flatMap((entry) => entry.command || entry.name || []);
  if (program && names.some((name) => locate(name) === program)) return program;
  const plugin = `the credential plugin ${printable(command)}`;
  if (names.includes(command)) throw new Error(`${plugin} is not installed`);
  const fix = policy === "DenyAll" ? "its credentialPluginPolicy is DenyAll" : "add it to credentialPluginAllowlist";
  throw new Error(`${path} does not allow ${plugin}; ${fix}`);
}

function readPreference(path: string): z.infer<typeof PREFERENCE> {
  const text = decodeText(readFileSync(path));
  try {
    const stated = readDocuments(text).map((document) => PREFERENCE.parse(document));
    return stated.find((each) => each.credentialPluginPolicy || each.credentialPluginAllowlist) ?? {};
  } catch (error) {
    throw invalidFile(path, "kuberc", error);
  }
}
