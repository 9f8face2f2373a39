import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { parse } from "yaml";
import { z } from "zod";

const user = z.looseObject({
  "client-certificate": z.string().optional(),
  "client-key": z.string().optional(),
  tokenFile: z.string().optional(),
  "as-groups": z.array(z.string()).nullish(),
  exec: z.looseObject({ command: z.string(), env: z.array(z.unknown()).nullish() }).nullish(),
});
const cluster = z.looseObject({ "certificate-authority": z.string().optional() });

const FILE = z.object({
  "current-context": z.coerce.string().nullish(),
  contexts: z.array(z.object({ name: z.coerce.string(), context: z.looseObject({}).nullish() })).nullish(),
  clusters: z.array(z.object({ name: z.coerce.string(), cluster: cluster.nullish() })).nullish(),
  users: z.array(z.object({ name: z.coerce.string(), user: user.nullish() })).nullish(),
});

export type KubeconfigFile = z.infer<typeof FILE>;

/**
 * One context out of several files, merged as kubectl merges them: the first to define a name wins. The library
 * refuses a repeated name, and any incomplete entry, even in a context that is not used.
 */
export function chooseContext(paths: readonly string[], wanted: string | undefined): KubeconfigFile {
  const files = paths.map(readFile);
  const name = wanted || files.find((file) => file["current-context"])?.["current-context"];
  if (!name) throw new Error("it has no current context; pick one with --context");
  const context = files.flatMap((file) => file.contexts ?? []).find((entry) => entry.name === name);
  if (!context) throw new Error(`it has no context "${name}"`);
  const cluster = files.flatMap((file) => file.clusters ?? []).find((entry) => entry.name === context.context?.cluster);
  if (!cluster) throw new Error(`it lacks the cluster of the context "${name}"`);
  const user = files.flatMap((file) => file.users ?? []).find((entry) => entry.name === context.context?.user);
  return { "current-context": name, contexts: [context], clusters: [cluster], users: user ? [user] : [] };
}

function readFile(path: string): KubeconfigFile {
  const text = readFileSync(path, "utf8");
  let file: KubeconfigFile;
  try {
    file = FILE.parse(parse(text, { uniqueKeys: false, logLevel: "error" }) ?? {});
  } catch (error) {
    // Only the place: a parser's message quotes the file, which holds credentials.
    const line = (error as { linePos?: { line: number }[] }).linePos?.[0]?.line;
    // eslint-disable-next-line preserve-caught-error
    throw new Error(`${path}${line ? `:${line}` : ""} is not a valid kubeconfig`);
  }
  const beside = (relative: string | undefined) => relative && resolve(dirname(path), relative);
  for (const { cluster } of file.clusters ?? [])
    if (cluster) cluster["certificate-authority"] = beside(cluster["certificate-authority"]);
  for (const { user } of file.users ?? []) {
    if (!user) continue;
    user["client-certificate"] = beside(user["client-certificate"]);
    user["client-key"] = beside(user["client-key"]);
    // The library knows a token file only as this provider, which also reads it again as it rotates.
    if (user.tokenFile) user["auth-provider"] = { name: "tokenFile", config: { tokenFile: beside(user.tokenFile) } };
    if (!user.exec) continue;
    if (user.exec.command.includes("/")) user.exec.command = resolve(dirname(path), user.exec.command);
    // Plugins read from this which version of ExecCredential to answer in.
    const info = { apiVersion: user.exec.apiVersion, kind: "ExecCredential", spec: { interactive: false } };
    user.exec.env = [...(user.exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value: JSON.stringify(info) }];
  }
  return file;
}
