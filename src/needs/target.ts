import { quoted } from "../util/text.ts";
import { isDnsLabel, isDnsSubdomain, isObjectName } from "./names.ts";
import type { Need } from "./need.ts";

const SERVICE = /^(svc|services?)$/;
/** Common types whose names are known to be DNS subdomains, so that a name which can never exist is refused. */
const DNS_NAMED =
  /^(po|pods?|(cron)?jobs?|deploy|deployments?|sts|statefulsets?|ds|daemonsets?|cm|configmaps?|secrets?|pvc|ns|namespaces?|no|nodes?|crds?)$/;

function isCommonType(word: string): boolean {
  return SERVICE.test(word) || DNS_NAMED.test(word);
}

export function checkTarget(type: string, name: string | undefined): void {
  if (type.includes("="))
    throw new SyntaxError("this is a label, not a need; put it after -l, with no space after a comma in the selector");
  // kubectl spells a core type in full as `pods.v1.`.
  if (!/^[a-z]/.test(type) || !isDnsSubdomain(type.replace(/\.$/, ""))) {
    throw new SyntaxError(`${quoted(type)} is not a type; write TYPE/NAME, as in service/db -n data`);
  }
  if (name === undefined) return;
  if (name === "")
    throw new SyntaxError(`the name after "/" is empty; add it, or write ${type} alone for all of that type`);
  if (name.includes("*")) throw new SyntaxError("a name has no wildcards; leave it out, and choose objects with -l");
  const [first = "", second = "", ...more] = name.split("/");
  if (more.length === 0 && isDnsLabel(first) && isObjectName(second)) {
    const [kind, namespace] = isCommonType(first) && !isCommonType(type) ? [first, type] : [type, first];
    const fix = /^v\d/.test(first) ? `TYPE.${type}/NAME` : `${kind}/${second} -n ${namespace}`;
    throw new SyntaxError(`a name cannot hold "/"; write ${fix}`);
  }
  if (SERVICE.test(type) && !isDnsLabel(name))
    throw new SyntaxError(`${quoted(name)} is not a Service name; ${serviceFix(name)}`);
  if (DNS_NAMED.test(type) ? !isDnsSubdomain(name) : !isObjectName(name)) {
    throw new SyntaxError(
      `${quoted(name)} is not a valid name; use at most 253 lower-case letters, digits, "-" and "."`,
    );
  }
}

function serviceFix(name: string): string {
  const [, service, namespace, port] =
    /^([-a-z0-9]{1,63})(?:\.([-a-z0-9]{1,63})(?:\.svc[-a-z.]*)?)?(:\d+)?$/.exec(name) ?? [];
  if (namespace || port) return `write service/${service}${namespace ? ` -n ${namespace}` : ""}`;
  return 'use at most 63 lower-case letters, digits and "-"';
}

/** The needs that are about neither an object nor an address. */
export function specialNeed(type: string, name: string | undefined, optional: boolean): Need | undefined {
  const suffix = optional ? " --optional" : "";
  if (type === "apiversion" || type === "apiversions") {
    const parts = (name ?? "")
      .toLowerCase()
      .replace(/^core\//, "")
      .split("/");
    const version = parts.pop() ?? "";
    const [group = ""] = parts;
    const valid = parts.length === 0 ? /^v\d/.test(version) : parts.length === 1 && isDnsSubdomain(group);
    if (!valid || !isDnsLabel(version))
      throw new SyntaxError("write apiversion/GROUP/VERSION, as in apiversion/apps/v1, or apiversion/v1");
    return {
      kind: "apiversion",
      group,
      version,
      optional,
      text: `apiversion/${[...parts, version].join("/")}${suffix}`,
    };
  }
  if (/^needsets?(\.kubeneeds\.io)?$/.test(type)) {
    if (name === undefined || !isDnsSubdomain(name))
      throw new SyntaxError("write needset/NAME, with the lower-case name of one NeedSet");
    return { kind: "needset", name, optional, text: `needset/${name}${suffix}` };
  }
  return undefined;
}
