import { imagesOf } from "../core/workloads/workload.ts";
import { Bundle } from "../inspect/lint/bundle.ts";
import { misplacedKeys } from "../inspect/lint/rules/key.ts";
import { unseenKind } from "../inspect/lint/rules/unseen-kind.ts";
import type { RequestedNeed } from "../library/parse.ts";
import { type Manifest, readManifests } from "../manifests/files.ts";
import { isAddress } from "../needs/address.ts";
import { withText } from "../needs/format.ts";
import type { Need } from "../needs/need.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { UsageError } from "../util/errors.ts";
import { openCluster } from "./flags.ts";
import type { NeedFlags } from "./need-flags.ts";
import { count, printWarning } from "./terminal.ts";

/** The needs typed as arguments and those that the files declare, less the provided ones under `--skip-provided`. */
export async function withDeclared(
  typed: readonly RequestedNeed[],
  paths: readonly string[],
  flags: NeedFlags,
): Promise<RequestedNeed[]> {
  const manifests = await readManifests(paths);
  // An object that names no namespace provides a need with `-n` only if it will be applied to that namespace.
  const home = flags.namespace ?? (flags.skipProvided ? await contextNamespace(flags) : "default");
  const bundle = new Bundle(
    manifests.map(({ object }) => object),
    home,
  );
  const declared = declaredIn(bundle, manifests);
  if (declared.length === 0) printWarning("these manifests declare no needs");
  const all = [...typed, ...declared];
  if (!flags.skipProvided) return all;
  const left = all.filter(({ need, namespace }) => !provides(bundle, need, namespace ?? home));
  if (left.length < all.length)
    process.stderr.write(`left out ${count(all.length - left.length, "need")} that these files provide\n`);
  return left;
}

async function contextNamespace(flags: NeedFlags): Promise<string> {
  const { client, namespace } = await openCluster(flags);
  client.close();
  return namespace;
}

function declaredIn(bundle: Bundle, manifests: readonly Manifest[]): RequestedNeed[] {
  return bundle.items.flatMap((item) => {
    const manifest = manifests[item.index];
    const problems = [
      ...item.source.errors,
      ...(item.kind === "NeedsPolicy" ? item.source.warnings : []),
      ...misplacedKeys(item),
      ...unseenKind(item),
    ];
    for (const { severity, path, inner, message } of problems) {
      const text = `${manifest?.file}:${manifest?.lineOf(path, inner)}: ${item.title}: ${message}`;
      if (severity === "error") throw new UsageError(text);
      printWarning(text);
    }
    // A NeedSet asks for nothing until something refers to it.
    if (!item.source.settings) return [];
    return bundle.needsOf(item).map(({ need }) => ({
      need,
      dependent: item.title,
      images: item.workload && imagesOf([item.workload]),
      namespace: item.object.metadata?.namespace || undefined,
    }));
  });
}

/** Whether applying the bundle creates what the need waits for. */
function provides(bundle: Bundle, need: Need, home: string): boolean {
  if (isAddress(need)) {
    const [, name, namespace = home] = /^([^.]+)(?:\.([^.]+)(?:\.svc(?:\..*)?)?)?$/.exec(need.host) ?? [];
    const [service] = name ? bundle.named("", "Service", namespace, name) : [];
    // An ExternalName Service only gives another name to something outside the files.
    return service !== undefined && textAt(service.object.spec, "type") !== "ExternalName";
  }
  const targets = bundle.targets(need, home);
  if (need.kind === "apiversion") return targets.length > 0 || definesApi(bundle, need);
  if (need.kind !== "object" || need.allNamespaces || need.fieldSelector) return false;
  const kind = bundle.types.resolve(need.type)?.kind;
  if (kind === "Endpoints" && targets.length === 0)
    return provides(bundle, withText({ ...need, type: "service" }), home);
  // One workload makes any number of pods. Of other kinds, the cluster must supply what the files are short of.
  return targets.length >= (kind === "Pod" ? 1 : (need.min ?? 1));
}

function definesApi(bundle: Bundle, { group, version }: { group: string; version: string }): boolean {
  return bundle
    .named("apiextensions.k8s.io", "CustomResourceDefinition", "", undefined)
    .some(
      ({ object: { spec } }) =>
        textAt(spec, "group") === group &&
        listAt(spec, "versions").some((each) => at(each, "name") === version && at(each, "served")),
    );
}
