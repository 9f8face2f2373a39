import { at, isFields, listAt, textAt } from "../readiness/fields.ts";
import type { Item } from "../inspect/lint/bundle.ts";
import type { Input } from "./input.ts";
import { UNKNOWN } from "./shell/values.ts";

const MAX_VALUE = 128 * 1024;

export interface Variable {
  value: string;
  /** The ConfigMap that gave it. */
  configMap?: string;
}

/** YAML gives a number where the author left out the quotes. */
export function scalar(value: unknown): string {
  return typeof value === "object" || value === undefined ? "" : String(value);
}

/** A container's variables, as the kubelet builds them. A Secret's values are never read, so none can be printed. */
export class Environment {
  readonly variables = new Map<string, Variable>();
  /** Whether an `envFrom` source is not in the input, so that any other variable may be set too. */
  private open = false;

  constructor(
    container: unknown,
    private readonly workload: Item,
    private readonly input: Input,
  ) {
    for (const source of listAt(container, "envFrom")) this.addAll(source);
    for (const entry of listAt(container, "env")) this.variables.set(textAt(entry, "name"), this.read(entry));
  }

  /** What a variable that the manifest does not set may hold all the same. */
  guess(name: string): string | undefined {
    const [, prefix, part] =
      /^([A-Z\d_]+?)_(SERVICE_HOST|PORT_\d+_TCP_ADDR|SERVICE_PORT\w*|PORT_\d+_TCP_PORT)$/.exec(name) ?? [];
    if (prefix && part) {
      const service = prefix.toLowerCase().replaceAll("_", "-");
      const namespace = service === "kubernetes" ? "default" : this.workload.namespace;
      if (!this.open || this.input.find("Service", service, namespace, this.workload))
        return /(HOST|ADDR)$/.test(part) ? `${service}.${namespace}.svc` : UNKNOWN;
    }
    return name === "HOSTNAME" || (this.open && /^[A-Z]\w*$/.test(name)) ? UNKNOWN : undefined;
  }

  /** Replaces `$(VAR)` and `$$`, as the kubelet does in a command, its arguments and later variables. */
  expand(text: string): string {
    let length = text.length;
    return text.replace(/\$\$|\$\(([-.\w]+)\)/g, (all, name?: string) => {
      const value = name === undefined ? "$" : (this.variables.get(name)?.value ?? this.guess(name) ?? all);
      return (length += value.length) > MAX_VALUE && value.length > all.length ? UNKNOWN : value;
    });
  }

  private addAll(source: unknown): void {
    const secret = at(source, "secretRef");
    const name = textAt(secret ?? at(source, "configMapRef"), "name");
    const object = this.input.find(
      secret ? "Secret" : "ConfigMap",
      name,
      this.workload.namespace,
      this.workload,
    )?.object;
    const maps = [at(object, "data"), at(object, "stringData")].filter(isFields);
    // A Secret with no keys is usually filled by something else.
    this.open ||= !object || (Boolean(secret) && maps.length === 0);
    for (const [key, value] of maps.flatMap(Object.entries))
      this.variables.set(
        textAt(source, "prefix") + key,
        secret ? { value: UNKNOWN } : { value: scalar(value), configMap: name },
      );
  }

  private read(entry: unknown): Variable {
    const from = at(entry, "valueFrom");
    if (!from) return { value: this.expand(scalar(at(entry, "value"))) };
    if (textAt(from, "fieldRef", "fieldPath") === "metadata.namespace") return { value: this.workload.namespace };
    const configMap = textAt(from, "configMapKeyRef", "name");
    const object = this.input.find("ConfigMap", configMap, this.workload.namespace, this.workload)?.object;
    const value = at(object, "data", textAt(from, "configMapKeyRef", "key"));
    return value === undefined ? { value: UNKNOWN } : { value: scalar(value), configMap };
  }
}
