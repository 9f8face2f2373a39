export interface Versions {
  kubernetes: string;
  helm: string;
  /** For the gate's processes. Without it they run on the Node that runs the sandbox. */
  node?: string;
}

/** What a short version stands for. */
const TESTED: Record<keyof Versions, Record<string, string>> = {
  kubernetes: { "1.30": "1.30.3", "1.34": "1.34.3" },
  helm: { "3": "3.19.0", "4": "4.2.0" },
  node: { "24": "24.16.0" },
};

/** Reads a setting such as `kubernetes=1.30,helm=3,node=24`. */
export function parseVersions(setting = ""): Versions {
  const versions: Partial<Versions> = {};
  for (const item of `kubernetes=1.34 helm=4 ${setting}`.split(/[\s,]+/).filter(Boolean)) {
    const [, name = "", wanted = ""] = /^(\w+)=v?(.*)$/.exec(item.toLowerCase()) ?? [];
    if (!Object.hasOwn(TESTED, name)) {
      throw new Error(`KUBENEEDS_VERSIONS: cannot read "${item}"; write it as kubernetes=1.30,helm=3,node=24`);
    }
    const tool = name as keyof Versions;
    const short = Object.keys(TESTED[tool]);
    if (!short.includes(wanted) && !/^\d+\.\d+\.\d+$/.test(wanted)) {
      throw new Error(`KUBENEEDS_VERSIONS: ${tool} takes ${short.join(", ")} or a full X.Y.Z, not "${wanted}"`);
    }
    versions[tool] = TESTED[tool][wanted] ?? wanted;
  }
  return versions as Versions;
}
