import type { Item } from "../inspect/lint/bundle.ts";
import { at, isFields, listAt, textAt } from "../readiness/fields.ts";
import { quoted } from "../util/text.ts";
import { scalar } from "./environment.ts";
import { nameOf, podSpecOf, type Input } from "./input.ts";
import { Keep } from "./keep.ts";

/** The kubelet fills these from the API, and nothing that a container does with one outlasts it. */
export function isProjected(volume: unknown): boolean {
  return ["configMap", "secret", "projected", "downwardAPI"].some((type) => at(volume, type));
}

export function volumeOf(mount: unknown, workload: Item): unknown {
  return listAt(podSpecOf(workload), "volumes").find((volume) => nameOf(volume) === nameOf(mount));
}

/** The files that the input's ConfigMaps put under a mount. `path` is within the volume. */
export function mountedFiles(
  mount: unknown,
  workload: Item,
  input: Input,
): { configMap: string; key: string; path: string; text: string }[] {
  const volume = volumeOf(mount, workload);
  const subPath = textAt(mount, "subPath");
  const sources = [volume, ...listAt(volume, "projected", "sources")].flatMap((each) => at(each, "configMap") ?? []);
  return sources.flatMap((source) => {
    const data = at(input.find("ConfigMap", nameOf(source), workload.namespace, workload)?.object, "data");
    const items = listAt(source, "items");
    return Object.entries(isFields(data) ? data : {}).flatMap(([key, value]) => {
      const own = items.filter((item) => at(item, "key") === key).map((item) => textAt(item, "path"));
      return (items.length === 0 ? [key] : own)
        .filter((path) => !subPath || `${path}/`.startsWith(`${subPath}/`))
        .map((path) => ({ configMap: nameOf(source), key, path, text: scalar(value) }));
    });
  });
}

/**
 * Throws a Keep if mounting is itself an effect that the pod would lose with this init container. The kubelet sets up
 * only volumes that a container mounts. A CSI driver may then write a Secret, a claim is bound, and a folder is made.
 */
export function checkMounts(container: unknown, workload: Item): void {
  const mountsOf = (each: unknown) => [...listAt(each, "volumeMounts"), ...listAt(each, "volumeDevices")];
  for (const mount of mountsOf(container)) {
    const volume = volumeOf(mount, workload);
    const type = Object.keys(volume ?? {}).find((key) => key !== "name") ?? "emptyDir";
    if (isProjected(volume) || type === "emptyDir" || type === "image") continue;
    const subPath = textAt(mount, "subPath");
    const isSame = (other: unknown) =>
      nameOf(other) === nameOf(mount) && (!subPath || at(other, "subPath") === subPath);
    if (!listAt(podSpecOf(workload), "containers").flatMap(mountsOf).some(isSame))
      throw new Keep(
        `only init containers mount the ${type} volume ${quoted(nameOf(mount))}, and mounting it may have an effect`,
      );
  }
}
