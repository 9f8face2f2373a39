import { groupVersion, nameOf, type Resource } from "../api/resource.ts";
import { isBuiltIn } from "../readiness/built-in.ts";
import { addTo } from "../util/maps.ts";
import { didYouMean } from "../util/text.ts";

export interface ServedType extends Resource {
  /** Kind, singular, plural and short names, in lower case. */
  spellings: string[];
  statusSubresource: boolean;
}

/** A version that discovery lists while its backend is down. `types` are those it served before, if ever seen. */
export interface StaleVersion {
  group: string;
  version: string;
  types?: ServedType[];
}

export type Resolution =
  | { resource: ServedType }
  | {
      resource?: undefined;
      state: "missing" | "unknown";
      code: "ambiguous" | "not-served" | "api-down";
      reason: string;
    };

/** What discovery said at one moment. `types` come in the server's order of preference. */
export class ServedTypes {
  private readonly bySpelling = new Map<string, ServedType[]>();
  private readonly resolved = new Map<string, Resolution>();

  constructor(
    readonly types: readonly ServedType[],
    readonly stale: readonly StaleVersion[] = [],
  ) {
    for (const type of types) {
      for (const spelling of type.spellings) addTo(this.bySpelling, spelling, type);
    }
  }

  serves(group: string, plural: string): boolean {
    return this.bySpelling.get(plural)?.some((type) => type.group === group && type.plural === plural) ?? false;
  }

  /** Takes any lower-case spelling that kubectl does. */
  resolve(text: string): Resolution {
    const resolution = this.resolved.get(text) ?? this.search(text);
    // Only what is served is kept, so users' misspellings cannot fill the memory.
    if (resolution.resource) this.resolved.set(text, resolution);
    return resolution;
  }

  private search(text: string): Resolution {
    const [word = "", ...rest] = text.replace(/\.$/, "").split(".");
    const qualifier = rest.join(".");
    const exactly = ({ group, version }: StaleVersion): boolean =>
      !qualifier || qualifier === group || qualifier === (group ? `${version}.${group}` : version);
    // As in `roles.rbac`, the start of a group will do, unless it is a whole group too.
    const fits =
      this.types.some(exactly) || this.stale.some(exactly)
        ? exactly
        : ({ group }: StaleVersion): boolean => group.startsWith(`${qualifier}.`);

    const found = (this.bySpelling.get(word) ?? []).filter(fits);
    const builtIn = found.find((type) => isBuiltIn(type.group));
    if (builtIn) return { resource: builtIn };
    const names = [...new Set(found.map(nameOf))];
    if (names.length > 1)
      return { state: "unknown", code: "ambiguous", reason: `the type is ambiguous; write ${names.join(" or ")}` };
    if (found[0]) return { resource: found[0] };

    const known = qualifier
      ? this.types.flatMap((type) => type.spellings.map((plural) => nameOf({ ...type, plural })))
      : this.bySpelling.keys();
    const hint = didYouMean(text, known);
    const mayServe = ({ types }: StaleVersion): boolean => types?.some((type) => type.spellings.includes(word)) ?? true;
    const broken = this.stale.find((version) => fits(version) && mayServe(version));
    if (!broken) return { state: "missing", code: "not-served", reason: `the type is not served${hint}` };
    return {
      state: "unknown",
      code: "api-down",
      reason: `the type is not served, and the API ${groupVersion(broken)} is not answering${hint}`,
    };
  }
}
