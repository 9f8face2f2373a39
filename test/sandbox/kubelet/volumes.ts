import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync, existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { V1Container, V1Pod, V1Secret, V1SecretVolumeSource } from "@kubernetes/client-node";
import { type Client, hasCode } from "../../../src/kube/client.ts";
import { pathOf, SECRETS } from "../../../src/api/resource.ts";

/** A container's Secret volumes, as folders under `root`. */
export class SecretVolumes {
  private readonly mounts: { mountPath: string; source: V1SecretVolumeSource; written?: string }[];

  constructor(
    private readonly client: Client,
    private readonly pod: V1Pod,
    container: V1Container,
    private readonly root: string,
  ) {
    this.mounts = (container.volumeMounts ?? []).flatMap(({ name, mountPath }) => {
      const source = pod.spec?.volumes?.find((volume) => volume.name === name)?.secret;
      return source ? [{ mountPath, source }] : [];
    });
  }

  /** Points a path in an argument or a variable at the folder that stands for its mount. */
  relocate(text: string): string {
    const [, flag = "", path = ""] = /^(--[\w-]+=)?(.*)$/s.exec(text) ?? [];
    const mounted = this.mounts.some(({ mountPath }) => `${path}/`.startsWith(join(mountPath, "/")));
    return mounted ? flag + join(this.root, path) : text;
  }

  /** Throws while a required Secret is missing. */
  async sync(): Promise<void> {
    for (const mount of this.mounts) {
      const { secretName, items, optional } = mount.source;
      const { data = {} } = await this.client
        .get<V1Secret>(pathOf(SECRETS, this.pod.metadata?.namespace, secretName))
        .catch((error): V1Secret => {
          if (optional && hasCode(error, 404)) return {};
          throw error;
        });
      const files = items ? Object.fromEntries(items.map(({ key, path }) => [path, data[key] ?? ""])) : data;
      if (JSON.stringify(files) !== mount.written) publish(join(this.root, mount.mountPath), files);
      mount.written = JSON.stringify(files);
    }
  }
}

/** As the kubelet does it: each file links through `..data`, which is swapped in one step. */
function publish(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  const version = mkdtempSync(join(folder, "..version-"));
  for (const [name, base64] of Object.entries(files)) writeFileSync(join(version, name), base64, "base64");
  symlinkSync(basename(version), join(folder, "..data_tmp"));
  renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
  for (const name of Object.keys(files).filter((name) => !existsSync(join(folder, name)))) {
    rmSync(join(folder, name), { force: true });
    symlinkSync(join("..data", name), join(folder, name));
  }
}
