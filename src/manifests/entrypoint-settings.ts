import { z } from "zod";
import type { Environment } from "../kube/environment.ts";
import { isDnsLabel, isDnsSubdomain, isLabelKey, isLabelValue, isObjectName } from "../needs/names.ts";
import type { Labels } from "../needs/need.ts";
import { formatSelector, fromLabels } from "../needs/selector.ts";
import { describeError, UsageError } from "../util/errors.ts";
import { didYouMean, quoted } from "../util/text.ts";

const namespace = z
  .string()
  .refine((text) => text === "" || isDnsLabel(text), "not a namespace")
  .nullish();
const name = z.string().refine(isObjectName, "not a name");
// A chart's toJson keeps the type that a value had in YAML.
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const labels = z.record(
  z.string().refine(isLabelKey, "not a label key"),
  scalar.refine(isLabelValue, "not a label value"),
);

const JOB = z
  .object({ namespace, name: name.or(z.literal("")).nullish(), labels: labels.nullish() })
  .refine((job) => Boolean(job.name) !== Object.keys(job.labels ?? {}).length > 0, "give either a name or labels");
const POD = z.object({ namespace, labels, requireSameNode: z.boolean().nullish() });
const CUSTOM_RESOURCE = z.object({
  apiVersion: z
    .string()
    .refine((text) => /^([^/]+\/)?[^/]+$/.test(text) && text.split("/").every(isDnsSubdomain), "not GROUP/VERSION"),
  kind: z.string().regex(/^[A-Za-z][-A-Za-z0-9]*$/, "not a kind"),
  name,
  namespace,
  fields: z.array(z.object({ key: z.string().min(1), value: scalar })).nullish(),
  conditions: z.array(z.object({ type: z.string().min(1), status: scalar.nullish() })).nullish(),
});

export type CustomResource = z.infer<typeof CUSTOM_RESOURCE> & { type: "custom"; namespace: string };

export type Dependency =
  | { type: "service" | "daemonset"; namespace: string; name: string }
  | { type: "job"; namespace: string; name?: string; labels?: Labels }
  | { type: "pod"; namespace: string; labels: Labels; sameNode: boolean }
  | { type: "container"; name: string }
  | { type: "socket" | "config"; path: string }
  | CustomResource;

export interface Settings {
  dependencies: Dependency[];
  /** This pod. */
  namespace: string;
  podName?: string;
  interfaceName?: string;
  command: string[];
  warnings: string[];
}

const VARIABLES = [
  "SERVICE",
  "JOBS",
  "JOBS_JSON",
  "POD_JSON",
  "DAEMONSET",
  "CONTAINER",
  "SOCKET",
  "CONFIG",
  "CUSTOM_RESOURCE",
].map((word) => `DEPENDENCY_${word}`);

/** The original logs what it cannot read and starts without it. Here that is a UsageError naming the variable. */
export function readSettings(env: Environment): Settings {
  const home = env.NAMESPACE?.trim() || "default";
  if (!isDnsLabel(home)) throw new UsageError(`NAMESPACE: ${quoted(home)} is not a namespace`);
  const list = (variable: string) =>
    (env[variable] ?? "")
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  const named = (variable: string) => list(variable).map((item) => readName(variable, item, home));
  const json = <T extends { namespace?: string | null }>(variable: string, schema: z.ZodType<T>) =>
    readJson(variable, env[variable], schema).map((item) => ({ ...item, namespace: item.namespace || home }));

  const jobs = json("DEPENDENCY_JOBS_JSON", JOB).map((job) => ({
    namespace: job.namespace,
    ...(job.name ? { name: job.name } : { labels: job.labels ?? {} }),
  }));
  const dependencies: Dependency[] = [
    ...named("DEPENDENCY_SERVICE").map((item) => ({ type: "service" as const, ...item })),
    ...(jobs.length > 0 ? jobs : named("DEPENDENCY_JOBS")).map((item) => ({ type: "job" as const, ...item })),
    ...json("DEPENDENCY_POD_JSON", POD).map(({ requireSameNode, ...pod }) => ({
      type: "pod" as const,
      ...pod,
      sameNode: requireSameNode ?? false,
    })),
    ...named("DEPENDENCY_DAEMONSET").map((item) => ({ type: "daemonset" as const, ...item })),
    ...list("DEPENDENCY_CONTAINER").map((container) => ({ type: "container" as const, name: container })),
    ...list("DEPENDENCY_SOCKET").map((path) => ({ type: "socket" as const, path })),
    ...list("DEPENDENCY_CONFIG").map((path) => ({ type: "config" as const, path })),
    ...json("DEPENDENCY_CUSTOM_RESOURCE", CUSTOM_RESOURCE).map((item) => ({ type: "custom" as const, ...item })),
  ];

  const podName = env.POD_NAME?.trim() || undefined;
  const own = dependencies.find(
    (each) => each.type === "daemonset" || each.type === "container" || (each.type === "pod" && each.sameNode),
  );
  if (own && !isDnsSubdomain(podName ?? "")) {
    throw new UsageError(
      `POD_NAME must be this pod's name, for DEPENDENCY_${own.type === "pod" ? "POD_JSON" : own.type.toUpperCase()}; set it from metadata.name`,
    );
  }
  const warnings = Object.keys(env)
    .filter((key) => key.startsWith("DEPENDENCY_") && env[key]?.trim() && !VARIABLES.includes(key))
    .map((key) => `${key} is not a known variable, and is ignored${didYouMean(key, VARIABLES)}`);
  if (jobs.length > 0 && list("DEPENDENCY_JOBS").length > 0)
    warnings.push("DEPENDENCY_JOBS is ignored, because DEPENDENCY_JOBS_JSON is set");
  const command = (env.COMMAND ?? "").trim().split(" ").filter(Boolean);
  return { dependencies, namespace: home, podName, interfaceName: env.INTERFACE_NAME?.trim(), command, warnings };
}

function readName(variable: string, item: string, home: string): { namespace: string; name: string } {
  const [name = "", namespace, ...more] = item
    .split(":")
    .map((part) => part.trim())
    .reverse();
  if (more.length === 0 && isDnsSubdomain(name) && isDnsLabel(namespace || home))
    return { namespace: namespace || home, name };
  throw new UsageError(`${variable}: ${quoted(item)} is not NAME or NAMESPACE:NAME`);
}

function readJson<T>(variable: string, text: string | undefined, schema: z.ZodType<T>): T[] {
  let value: unknown;
  try {
    value = JSON.parse(text?.trim() || "null");
  } catch (error) {
    throw new UsageError(`${variable} is not valid JSON: ${describeError(error)}`);
  }
  const { data, error } = z.array(schema).safeParse(value ?? []);
  if (data) return data;
  const [issue] = error.issues;
  throw new UsageError(`${variable}${z.core.toDotPath(issue?.path ?? [])}: ${issue?.message}`);
}

/** In the words of the needs grammar, where it has them. */
export function describeDependency(dependency: Dependency): string {
  if ("path" in dependency) return `${dependency.type} ${dependency.path}`;
  if (dependency.type === "container") return `container ${dependency.name}`;
  const type = dependency.type === "custom" ? dependency.kind.toLowerCase() : dependency.type;
  const target = "name" in dependency && dependency.name ? `${type}/${dependency.name}` : `${type}s`;
  const selector = "labels" in dependency ? formatSelector(fromLabels(dependency.labels)) : "";
  const sameNode = dependency.type === "daemonset" || (dependency.type === "pod" && dependency.sameNode);
  return `${target} -n ${dependency.namespace}${selector && ` -l ${selector}`}${sameNode ? " --same-node" : ""}`;
}
