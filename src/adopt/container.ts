import { posix } from "node:path";
import { at, listAt, textAt } from "../readiness/fields.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import { Environment, scalar } from "./environment.ts";
import { resolveHost } from "./hosts.ts";
import { entrypointOf } from "./images.ts";
import type { Input } from "./input.ts";
import { Keep } from "./keep.ts";
import { isProjected, mountedFiles, volumeOf } from "./mounts.ts";

/** These make a shell or a client load code or settings that the input does not show. */
export const LOADS_CODE = /^(BASH_ENV|BASH_FUNC_.*|LD_PRELOAD|PS4|PSQLRC|CURL_HOME|WGETRC|KUBECONFIG)$/;
const OWN_NAMESPACE = /^(\/var)?\/run\/secrets\/kubernetes\.io\/serviceaccount\/namespace$/;
const CLIENT_SETTINGS = /\/\.(curlrc|wgetrc|psqlrc|my\.cnf|mongoshrc\.js|mongorc\.js|kube(\/config)?|profile|bashrc)$/;

/** What an init container would see: its command, its variables and the files that ConfigMaps give it. */
export class Container {
  private readonly environment: Environment;
  private readonly mounts: { path: string; mount: unknown; volume: unknown }[];
  private words?: string[];

  constructor(
    private readonly spec: unknown,
    private readonly workload: Item,
    private readonly input: Input,
  ) {
    this.environment = new Environment(spec, workload, input);
    this.mounts = listAt(spec, "volumeMounts")
      .map((mount) => ({
        path: posix.resolve("/", textAt(mount, "mountPath")),
        mount,
        volume: volumeOf(mount, workload),
      }))
      .sort((a, b) => b.path.length - a.path.length);
  }

  get namespace(): string {
    return this.workload.namespace;
  }

  /** As written, for messages. */
  get commandLine(): string {
    return [...listAt(this.spec, "command"), ...listAt(this.spec, "args")].map(scalar).join(" ");
  }

  argv(): string[] {
    if (this.words) return this.words;
    if (at(this.spec, "restartPolicy") === "Always") throw new Keep("it is a sidecar, which runs beside the pod");
    const loader = this.variableNames().find((name) => LOADS_CODE.test(name));
    if (loader) throw new Keep(`it sets ${loader}, which changes what its commands do`);
    if (this.mounts.some(({ path }) => CLIENT_SETTINGS.test(path) || /^(\/usr(\/local)?)?\/s?bin$/.test(path)))
      throw new Keep("it mounts programs or their settings, which changes what its commands do");
    this.checkPath(this.variable("PATH") ?? "");
    const [command = [], args = []] = ["command", "args"].map((field) => {
      if (!Array.isArray(at(this.spec, field) ?? [])) throw new Keep(`its ${field} is not a list`);
      return listAt(this.spec, field).map((word) => this.environment.expand(scalar(word)));
    });
    return (this.words = [...(command.length > 0 ? command : entrypointOf(textAt(this.spec, "image"), args)), ...args]);
  }

  variable(name: string): string | undefined {
    return this.environment.variables.get(name)?.value;
  }

  variableNames(): string[] {
    return [...this.environment.variables.keys()];
  }

  guess(name: string): string | undefined {
    return this.environment.guess(name);
  }

  isOutside(host: string): boolean {
    return resolveHost(host, this.workload, this.input).kind === "outside";
  }

  checkPath(path: string): void {
    if (path.split(":").some((folder) => folder && this.mountOf(folder)))
      throw new Keep("its PATH has a mounted folder, so any command may be something else");
  }

  /** Whether a file that is saved in the working folder might outlast the container. */
  savesToVolume(): boolean {
    return this.mounts.some(({ mount, volume }) => at(mount, "readOnly") !== true && !isProjected(volume));
  }

  /** The text of a file, if the input gives it. */
  file(path: string): string | undefined {
    if (OWN_NAMESPACE.test(path)) return this.namespace;
    const found = this.mountOf(path);
    if (!found || at(found.mount, "subPathExpr")) return undefined;
    const inner = posix.join(textAt(found.mount, "subPath"), posix.relative(found.path, this.resolve(path)));
    return mountedFiles(found.mount, this.workload, this.input).find((file) => file.path === inner)?.text;
  }

  /** The text of a program that a volume provides. Undefined for one of the image's own. */
  program(command: string): string | undefined {
    const path = command.includes("/")
      ? command
      : this.mounts.find(({ path }) => path.endsWith(`bin/${command}`))?.path;
    if (path === undefined || !this.mountOf(path)) return undefined;
    const text = this.file(path);
    if (text === undefined) throw new Keep("it runs a script that is not in the input");
    return text;
  }

  private resolve(path: string): string {
    return posix.resolve("/", textAt(this.spec, "workingDir"), path);
  }

  private mountOf(path: string) {
    if (this.mounts.length === 0) return undefined;
    const full = `${this.resolve(path)}/`;
    return this.mounts.find((mount) => full.startsWith(`${mount.path}/`));
  }
}
