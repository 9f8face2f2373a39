import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { templatePath } from "../api/kinds.ts";
import { at, listAt, textAt } from "../readiness/fields.ts";
import { UsageError } from "../util/errors.ts";
import type { Manifest } from "../manifests/files.ts";

/** Throws for a chart's template that happens to be valid YAML, because all its actions are within quotes or comments. */
export function refuseTemplates(manifests: readonly Manifest[]): void {
  for (const [file, text] of new Map(manifests.map(({ file, text }) => [file, text]))) {
    const chart = /^(.*)[\\/]templates[\\/]/.exec(join(resolve(dirname(file)), "/"))?.[1];
    if (file !== "<stdin>" && chart !== undefined && text.includes("{{") && existsSync(join(chart, "Chart.yaml")))
      throw unrendered(file);
  }
  // A rendered ConfigMap may hold `{{`, for another program. A name or an image has it only before rendering.
  const workload = manifests.find(({ object }) => {
    const spec = at(object, ...templatePath(object.kind), "spec");
    const images = [...listAt(spec, "containers"), ...listAt(spec, "initContainers")].map((each) =>
      textAt(each, "image"),
    );
    return [object.metadata?.name, object.metadata?.namespace, ...images].some((text) => text?.includes("{{"));
  });
  if (workload) throw unrendered(`${workload.file}:${workload.line}`);
}

function unrendered(location: string): UsageError {
  return new UsageError(`${location}: this is a chart's template; render it first with helm template`);
}
