import { parse } from "yaml";
import { code, prose } from "./markdown.ts";

interface Schema {
  description?: string;
  default?: string;
  enum?: string[];
  maxItems?: number;
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
}

export function resourcesPage(crds: readonly string[]): string {
  return [
    "# Resources",
    "All are in `kubeneeds.io/v1alpha1`, and `kubectl explain` describes their inner fields. See the examples of a [policy](../guides/tenants.md) and a [rule](readiness.md#readinessrule).",
    ...crds.map(section),
  ].join("\n\n");
}

function section(crd: string): string {
  const { names, scope, versions } = parse(crd).spec;
  const schema: Schema = versions[0].schema.openAPIV3Schema;
  const fields = Object.entries(schema.properties ?? {}).flatMap(([name, part]) => fieldsOf(name, part));
  const about = `${prose(schema.description ?? "")} It is ${scope === "Cluster" ? "cluster-scoped" : "namespaced"}.`;
  return [`## ${names.kind}`, about, fields.join("\n")].join("\n\n");
}

function fieldsOf(prefix: string, { properties = {}, required = [] }: Schema): string[] {
  return Object.entries(properties).map(([name, field]) => {
    const inner = Object.keys((field.items ?? field).properties ?? {});
    const notes = [
      required.includes(name) && "required",
      field.enum?.map((value) => code(value) + (value === field.default ? " by default" : "")).join(", "),
      field.maxItems && `up to ${field.maxItems}`,
      inner.length > 0 && code(`{${inner.join(", ")}}`),
    ].filter(Boolean);
    const term = code(`${prefix}.${name}`) + (notes.length > 0 ? ` (${notes.join("; ")})` : "");
    return `- ${term}: ${prose(field.description ?? "")}`;
  });
}
