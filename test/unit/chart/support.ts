import { execFileSync } from "node:child_process";
import { parseAllDocuments } from "yaml";
import type { Json } from "../../sandbox/api.ts";
import { provideBinaries } from "../../sandbox/binaries/provide.ts";
import { toolsFor } from "../../sandbox/binaries/tools.ts";
import { parseVersions } from "../../sandbox/binaries/versions.ts";
import { CHART } from "../../sandbox/names.ts";

const progress = { say: console.error };
const tools = toolsFor(parseVersions(process.env.KUBENEEDS_VERSIONS)).filter(({ name }) => name === "helm");
export const { helm } = await provideBinaries(process.env, progress, tools);

/** Throws Helm's own message if rendering fails. */
export function render(
  values: object = {},
  { release = "kubeneeds", namespace = "gate", kubernetes = "1.30.0", apis = "v1" } = {},
) {
  const args = [
    "template",
    release,
    CHART,
    "--namespace",
    namespace,
    "--kube-version",
    kubernetes,
    "--api-versions",
    apis,
    "--values",
    "-",
  ];
  const text = execFileSync(helm, args, { input: JSON.stringify(values), encoding: "utf8", stdio: "pipe" });
  const objects: Json[] = parseAllDocuments(text).flatMap((document) => {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS() ?? [];
  });
  const find = (kind: string, name?: string) =>
    objects.find((object) => object.kind === kind && (!name || object.metadata.name === name));
  const pod = find("Deployment").spec.template.spec;
  return { objects, find, pod, container: pod.containers[0] };
}
