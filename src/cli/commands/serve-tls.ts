import { type Command, InvalidArgumentError, Option } from "commander";
import type { Client } from "../../kube/client.ts";
import type { Certificates } from "../../tls/certificates.ts";
import { UsageError } from "../../util/errors.ts";
import type { Log } from "../../util/log.ts";
import { readDuration } from "../duration.ts";

export interface TlsFlags {
  tlsDir?: string;
  tlsSecret?: string;
  /** These three are in ms. */
  certLifetime: number;
  caLifetime: number;
  caOverlap: number;
}

export interface TlsDependencies {
  client: Client;
  log: Log;
  namespace: string;
  name: string;
  /** The bundle that all webhook entries carry now; undefined if they differ or lack one. */
  published: () => string | undefined;
}

export function addTlsOptions(command: Command): void {
  const notOurs = ["tlsDir", "tlsSecret"];
  command
    .addOption(new Option("--tls-dir <folder>", "serve tls.crt, tls.key and ca.crt from files").conflicts("tlsSecret"))
    .option("--tls-secret <name>", "serve from a Secret that something else keeps, instead of making NAME-tls")
    // Renewal starts with a third left, and that must cover making keys and publishing the CA.
    .addOption(
      duration("--cert-lifetime", "of the serving certificate that the gate issues", "90d", 6).conflicts(notOurs),
    )
    .addOption(duration("--ca-lifetime", "of the gate's own CA", "730d", 6).conflicts(notOurs))
    .addOption(duration("--ca-overlap", "how long a replaced CA stays trusted", "5m", 1));
}

function duration(flag: string, description: string, preset: string, leastSeconds: number): Option {
  const parse = (text: string): number => {
    const { ms } = readDuration(text);
    if (ms < leastSeconds * 1000 || ms > 36_500 * 86_400_000)
      throw new InvalidArgumentError(`It must be from ${leastSeconds}s to 36500d.`);
    return ms;
  };
  return new Option(`${flag} <duration>`, description).argParser(parse).default(parse(preset), preset);
}

export async function certificatesFrom(flags: TlsFlags): Promise<(dependencies: TlsDependencies) => Certificates> {
  const { tlsDir, tlsSecret, certLifetime: lifetimeMs, caLifetime: caLifetimeMs, caOverlap: overlapMs } = flags;
  if (caLifetimeMs < lifetimeMs) throw new UsageError("--ca-lifetime must be at least --cert-lifetime");
  // Loaded here, so that other commands and --help do not pay for node-forge.
  const { FolderSource } = await import("../../tls/folder-source.ts");
  const { Rollover } = await import("../../tls/rollover.ts");
  const { SecretSource } = await import("../../tls/secret-source.ts");
  const { selfManaged } = await import("../../tls/self-managed.ts");
  return ({ client, log, namespace, name, published }) => {
    // Outside a cluster the gate may be reached by any name.
    if (tlsDir) return new Rollover(new FolderSource(tlsDir, log), { log, published, overlapMs });
    const host = `${name}.${namespace}.svc`;
    const location = { client, log, namespace, secretName: tlsSecret ?? `${name}-tls` };
    const upkeep = tlsSecret ? undefined : selfManaged(location, name, { host, lifetimeMs, caLifetimeMs });
    return new Rollover(new SecretSource(location, upkeep), { log, host, published, overlapMs });
  };
}
