import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { Socket } from "node:net";
import { basename } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { isatty } from "node:tty";
import { z } from "zod";
import { printable } from "../util/text.ts";
import { before } from "../util/timing.ts";
import { readDocuments } from "./config-yaml.ts";
import type { Cluster, Exec } from "./contexts.ts";
import type { Environment } from "./environment.ts";

const CREDENTIAL = z
  .object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.string().nullish(),
  })
  .refine((status) => status.token || (status.clientCertificateData && status.clientKeyData));

export type ExecCredential = z.infer<typeof CREDENTIAL>;

export interface PluginOptions {
  env: Environment;
  /** Where kubectl's preferences are, unless `KUBERC` says otherwise. */
  kuberc?: string;
  /** The plugin may prompt on this process's terminal, if there is one. */
  interactive?: boolean;
  /** Gets each line of the plugin's standard error, such as a URL to log in at. */
  onWarning?: (message: string) => void;
}

/** After a failure or a 401, so that a poll does not open a login page every second. */
const RERUN_MS = 10_000;

/**
 * Runs a kubeconfig's credential plugin as kubectl does. client-node's `ExecAuth` hides its prompts, lacks
 * `provideClusterInfo` and `interactiveMode`, and in 1.4 starts it for every request if the credential has no expiry.
 */
export class ExecPlugin {
  private current?: Promise<ExecCredential>;
  private expiresAt = 0;
  private answeredAt = 0;
  private readonly stopped = new AbortController();

  constructor(
    private readonly exec: Exec,
    private readonly cluster: Cluster,
    private readonly options: PluginOptions,
  ) {}

  /** Requests that start together share one run. */
  credential(): Promise<ExecCredential> {
    if (this.current && Date.now() < this.expiresAt) return this.current;
    this.expiresAt = this.answeredAt = Infinity;
    this.current = this.run();
    this.current.then(
      ({ expirationTimestamp }) => this.keepUntil(Date.parse(expirationTimestamp ?? "") || Infinity),
      () => this.keepUntil(Date.now() + RERUN_MS),
    );
    return this.current;
  }

  /** The API server answered 401. A credential with no stated expiry ends only this way. */
  reject(): void {
    this.expiresAt = Math.min(this.expiresAt, this.answeredAt + RERUN_MS);
  }

  stop(): void {
    this.stopped.abort();
  }

  private keepUntil(time: number): void {
    [this.answeredAt, this.expiresAt] = [Date.now(), time];
  }

  private async run(): Promise<ExecCredential> {
    const { command, args, env, apiVersion, interactiveMode, installHint, provideClusterInfo } = this.exec;
    const name = basename(command);
    const failure = (what: string) => new Error(printable(`the credential plugin ${name} ${what}`, 1000));
    const interactive = Boolean(this.options.interactive) && interactiveMode !== "Never" && isatty(0);
    if (interactiveMode === "Always" && !interactive) throw failure("must prompt, and there is no terminal");
    const spec = { interactive, cluster: provideClusterInfo ? clusterInfo(this.cluster) : undefined };
    const child = spawn(command, args ?? [], {
      env: {
        ...this.options.env,
        ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value ?? ""])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
      },
      stdio: interactive ? ["inherit", "pipe", "inherit"] : ["ignore", "pipe", "pipe"],
      signal: this.stopped.signal,
    });
    let said = "";
    if (child.stderr) {
      // A browser that the plugin opens inherits this pipe, and must not keep this process alive.
      createInterface((child.stderr as Socket).unref()).on("line", (line) => {
        if (!line.trim()) return;
        said = `${said} ${line}`.slice(0, 1000);
        this.options.onWarning?.(`${name}: ${printable(line, 1000)}`);
      });
    }
    const [[code, signal], output] = await Promise.all([once(child, "exit"), child.stdout && text(child.stdout)]).catch(
      (error: NodeJS.ErrnoException) => {
        const hint = installHint ? `. ${installHint}` : "";
        throw failure(error.code === "ENOENT" ? `is not installed${hint}` : `cannot be run: ${error.message}`);
      },
    );
    if (code !== 0) {
      if (child.stderr?.readable) await before(Date.now() + 200, once(child.stderr, "close"));
      throw failure(`ended with ${signal ?? `exit code ${code}`}${said && `:${said}`}`);
    }
    try {
      return z.object({ status: CREDENTIAL }).parse(readDocuments(output ?? "")[0]).status;
    } catch {
      // The parser's message would quote the output, which may hold a token.
      throw failure("did not print an ExecCredential with a token or a client certificate");
    }
  }
}

function clusterInfo(cluster: Cluster): object {
  const file = cluster["certificate-authority"];
  const keys = ["tls-server-name", "insecure-skip-tls-verify", "proxy-url", "disable-compression"];
  return {
    server: cluster.server,
    ...Object.fromEntries(keys.map((key) => [key, cluster[key] || undefined])),
    "certificate-authority-data": file
      ? readFileSync(file, "base64")
      : cluster["certificate-authority-data"] || undefined,
    config: cluster.extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension ?? null,
  };
}
