import { isDeepStrictEqual } from "node:util";
import type { Manifest } from "../../../manifests/files.ts";
import { isDnsSubdomain } from "../../../needs/names.ts";
import { UsageError } from "../../../util/errors.ts";
import { count } from "../../terminal.ts";

/** The CRDs among some manifests, by name. Whatever is wrong with the input is found before anything is written. */
export function crdsIn(manifests: readonly Manifest[]): Map<string, Manifest> {
  const crds = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { kind, apiVersion, metadata, spec } = manifest.object;
    const refuse = (problem: string) => new UsageError(`${manifest.file}:${manifest.line}: ${problem}`);
    if (kind !== "CustomResourceDefinition") {
      // Other objects are skipped in silence, so a CRD with a misspelt kind would be too.
      if (apiVersion.startsWith("apiextensions.k8s.io/"))
        throw refuse(`write kind: CustomResourceDefinition, not ${kind}`);
      continue;
    }
    const name = metadata?.name ?? "";
    if (apiVersion !== "apiextensions.k8s.io/v1")
      throw refuse(`Kubernetes serves CRDs as apiextensions.k8s.io/v1 only, not ${apiVersion}`);
    if (!isDnsSubdomain(name)) throw refuse("a CRD's metadata.name must be PLURAL.GROUP, in lower case");
    const earlier = crds.get(name);
    if (earlier && !isDeepStrictEqual(earlier.object.spec, spec))
      throw refuse(`${name} is defined differently at ${earlier.file}:${earlier.line}`);
    crds.set(name, manifest);
  }
  if (crds.size === 0)
    throw new UsageError(
      `${manifests[0]?.file}: no CustomResourceDefinition among ${count(manifests.length, "object")}`,
    );
  return crds;
}
