/** Who wrote a need and who reads the answer. A tenant reads the answer for both `policy` and `annotation`. */
export type Trust = "caller" | "policy" | "annotation";

/** `state` is the state and our own short reason, with none of the object's text. */
export type Access = "full" | "state" | "none";

/** Reads `kubeneeds.io/shared-with`. */
export function sharedWith(annotation: string | undefined): string[] | undefined {
  return annotation
    ?.toLowerCase()
    .split(/[\s,;"'[\]]+/)
    .filter(Boolean);
}

/** What the tenant of `home` may learn about another namespace, which is shared with `shared`. */
export function accessAbroad(
  trust: Trust,
  home: string,
  shared: readonly string[] | undefined,
  strict: boolean,
): Access {
  if (trust === "caller" || shared?.includes(home) || shared?.includes("*")) return "full";
  return strict && trust === "annotation" ? "none" : "state";
}
