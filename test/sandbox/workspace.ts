import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Binaries } from "./binaries/provide.ts";
import { MAIN } from "./names.ts";

const HEADER = "# kubeneeds sandbox";

/** These would point Helm at another cluster, whatever KUBECONFIG says. */
const HELM_OVERRIDES = [
  ...["APISERVER", "ASGROUPS", "ASUSER", "CAFILE", "CONTEXT", "TLS_SERVER_NAME", "TOKEN"].map((x) => `HELM_KUBE${x}`),
  "HELM_NAMESPACE",
  "HELM_DRIVER",
];

/** A sandbox's files: `DIR/env`, and everything else in `DIR/cluster`. */
export class Workspace {
  constructor(readonly dir: string) {}

  path(...parts: string[]): string {
    return join(this.dir, "cluster", ...parts);
  }

  /** Clears what an earlier sandbox left, and refuses to touch anything else. */
  claim(): void {
    const [env, owner] = [join(this.dir, "env"), this.path("sandbox.pid")];
    const foreign = (path: string) => new Error(`${path} is not a sandbox's; choose another --dir`);
    if (existsSync(this.path()) && !existsSync(owner)) throw foreign(this.path());
    if (existsSync(env) && !(existsSync(owner) && readFileSync(env, "utf8").startsWith(HEADER))) throw foreign(env);
    const pid = existsSync(owner) && readFileSync(owner, "utf8");
    if (pid && existsSync(`/proc/${pid}`)) throw new Error(`a sandbox (pid ${pid}) is running in ${this.dir}`);
    rmSync(env, { force: true });
    rmSync(this.path(), { recursive: true, force: true });
    mkdirSync(this.dir, { recursive: true });
    // It holds an administrator's token.
    mkdirSync(this.path(), { mode: 0o700 });
    writeFileSync(owner, String(process.pid));
    for (const folder of ["bin", "logs", "pods"]) mkdirSync(this.path(folder));
  }

  /** Leaves the logs. */
  release(): void {
    for (const path of [join(this.dir, "env"), this.path("sandbox.json"), this.path("etcd")]) {
      rmSync(path, { recursive: true, force: true });
    }
    writeFileSync(this.path("sandbox.pid"), "");
  }

  linkCommands(binaries: Binaries): void {
    for (const name of ["kubectl", "helm"] as const) symlinkSync(binaries[name], this.path("bin", name));
    const script = `#!/bin/sh\nexec ${quote(binaries.node)} ${quote(MAIN)} "$@"\n`;
    for (const name of ["kubeneeds", "kubectl-needs"]) writeFileSync(this.path("bin", name), script, { mode: 0o755 });
  }

  /** An environment in which kubectl, helm and kubeneeds know this sandbox, and nothing of the user's. */
  environment(): NodeJS.ProcessEnv {
    const kept = Object.entries(process.env).filter(([name]) => !/^(HELM_|KUBERNETES_|KUBECTL_)/.test(name));
    return {
      ...Object.fromEntries(kept),
      ...this.variables(),
      GOGC: "400",
      PATH: `${this.path("bin")}:${process.env.PATH}`,
    };
  }

  writeEnvFile(): void {
    const lines = [
      HEADER,
      ...Object.entries(this.variables()).map(([name, value]) => `export ${name}=${quote(value)}`),
      `export PATH=${quote(this.path("bin"))}:"$PATH"`,
      `unset ${HELM_OVERRIDES.join(" ")}`,
    ];
    // Scripts wait for this file, so it appears whole.
    writeFileSync(this.path("env"), `${lines.join("\n")}\n`);
    renameSync(this.path("env"), join(this.dir, "env"));
  }

  private variables(): Record<string, string> {
    return {
      KUBECONFIG: this.path("kubeconfig"),
      KUBECACHEDIR: this.path("kubectl-cache"),
      KUBERC: "off",
      HELM_CACHE_HOME: this.path("helm", "cache"),
      HELM_CONFIG_HOME: this.path("helm", "config"),
      HELM_DATA_HOME: this.path("helm", "data"),
    };
  }
}

export function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
