import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { decodeText } from "../util/decode.ts";
import { invalidFile, readDocuments } from "./config-yaml.ts";

const text = z.coerce.string().nullish();
// kubectl reads YAML 1.1, where `yes` and `on` are booleans too.
const flag = z.union([z.boolean(), z.stringbool()]).nullish();

const EXEC = z.object({
  command: z.string(),
  apiVersion: text,
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: text })).nullish(),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});
const USER = z.looseObject({
  "client-certificate": text,
  "client-key": text,
  token: text,
  tokenFile: text,
  as: text,
  "as-uid": text,
  "as-groups": z.array(z.coerce.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.coerce.string())).nullish(),
  exec: EXEC.nullish(),
  "auth-provider": z.looseObject({ name: text, config: z.looseObject({ "id-token": text }).nullish() }).nullish(),
});
const CLUSTER = z.looseObject({
  server: text,
  "certificate-authority": text,
  "certificate-authority-data": text,
  "insecure-skip-tls-verify": flag,
  "proxy-url": text,
  "disable-compression": flag,
  extensions: z.array(z.looseObject({ name: text })).nullish(),
});
const CONTEXT = z.object({ cluster: text, user: text, namespace: text });
const FILE = z.object({
  "current-context": text,
  contexts: z.array(z.object({ name: text, context: CONTEXT.nullish() })).nullish(),
  clusters: z.array(z.object({ name: text, cluster: CLUSTER.nullish() })).nullish(),
  users: z.array(z.object({ name: text, user: USER.nullish() })).nullish(),
});

export type Exec = z.infer<typeof EXEC>;
export type User = z.infer<typeof USER>;
export type Cluster = z.infer<typeof CLUSTER> & { server: string };

export interface Chosen {
  name: string;
  cluster: Cluster;
  user: User;
  namespace?: string;
}

/**
 * One context out of several files, or undefined if none is current. The files are merged as kubectl merges them: the
 * first to define a name wins. The library refuses a repeated name, and any incomplete entry, even an unused one.
 */
export function chooseContext(paths: readonly string[], wanted: string | undefined): Chosen | undefined {
  const files = paths.map(readFile);
  const name = wanted || files.find((file) => file["current-context"])?.["current-context"];
  if (!name) return undefined;
  const context = files.flatMap((file) => file.contexts ?? []).find((entry) => entry.name === name)?.context;
  if (!context) throw new Error(`it has no context "${name}"`);
  const cluster = files.flatMap((file) => file.clusters ?? []).find((entry) => entry.name === context.cluster)?.cluster;
  if (!cluster?.server) throw new Error(`it lacks the cluster of the context "${name}"`);
  const user = files.flatMap((file) => file.users ?? []).find((entry) => entry.name === context.user)?.user ?? {};
  const server = withScheme(cluster.server);
  return { name, cluster: { ...cluster, server }, user, namespace: context.namespace ?? undefined };
}

/** kubectl takes a bare `HOST:PORT` for plain HTTP. */
function withScheme(typed: string): string {
  const server = typed.includes("://") ? typed : `http://${typed}`;
  if (!/^https?:/i.test(server) || !URL.canParse(server)) throw new Error("the cluster's server is not an http(s) URL");
  return server.replace(/^https?/i, (scheme) => scheme.toLowerCase());
}

function readFile(path: string): z.infer<typeof FILE> {
  const source = decodeText(readFileSync(path));
  let file: z.infer<typeof FILE>;
  try {
    file = FILE.parse(readDocuments(source)[0] ?? {});
  } catch (error) {
    throw invalidFile(path, "kubeconfig", error);
  }
  const beside = (relative: string | null | undefined) => relative && resolve(dirname(path), relative);
  for (const { cluster } of file.clusters ?? [])
    if (cluster) cluster["certificate-authority"] = beside(cluster["certificate-authority"]);
  for (const { user } of file.users ?? []) {
    if (!user) continue;
    for (const key of ["client-certificate", "client-key", "tokenFile"] as const) user[key] = beside(user[key]);
    if (user.exec?.command.includes("/")) user.exec.command = resolve(dirname(path), user.exec.command);
  }
  return file;
}
