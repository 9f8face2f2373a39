import { type Client, readBody } from "./client.ts";
import { Coalescer } from "./coalescer.ts";
import { type ServedType, ServedTypes, type StaleVersion } from "./served-types.ts";

interface Group {
  metadata?: { name?: string };
  versions?: {
    version: string;
    freshness?: string;
    resources?: {
      resource: string;
      singularResource?: string;
      shortNames?: string[];
      scope: string;
      responseKind?: { kind?: string };
      subresources?: { subresource: string }[];
    }[];
  }[];
}

type Root = { etag?: string; groups: Group[] };

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/** Aggregated discovery. Asking again costs two empty 304 answers. */
export class Discovery {
  /** The last answer, kept through failures: types outlive an outage. */
  served?: ServedTypes;
  error?: unknown;
  onChange: () => void = () => {};
  private roots: Root[] = [];
  private readonly reads = new Coalescer(() => this.read());

  constructor(private readonly client: Client) {}

  /** Never rejects: a failure is left in `error`. */
  refresh(): Promise<void> {
    return this.reads.run();
  }

  private async read(): Promise<void> {
    const before = this.served;
    try {
      const read = (path: string, at: number) => this.client.retry(() => this.readRoot(path, this.roots[at]));
      const roots = await Promise.all(["/api", "/apis"].map(read));
      if (roots.some((root) => !this.roots.includes(root))) this.served = index(roots, before);
      this.roots = roots;
      this.error = undefined;
    } catch (error) {
      this.error = error;
    }
    if (!before || this.served !== before) this.onChange();
  }

  private async readRoot(path: string, last?: Root): Promise<Root> {
    const headers = { accept: AGGREGATED, ...(last?.etag && { "if-none-match": last.etag }) };
    const response = await this.client.open(path, { headers });
    if (last && response.statusCode === 304) {
      response.resume();
      return last;
    }
    const { items } = JSON.parse(await readBody(response)) as { items?: Group[] };
    if (!items) throw new Error("the API server offers no aggregated discovery; Kubernetes 1.30 or later is needed");
    return { etag: response.headers.etag, groups: items };
  }
}

function index(roots: Root[], before?: ServedTypes): ServedTypes {
  const types: ServedType[] = [];
  const stale: StaleVersion[] = [];
  for (const { metadata, versions } of roots.flatMap(({ groups }) => groups)) {
    const group = metadata?.name ?? "";
    for (const { version, freshness, resources } of versions ?? []) {
      if (freshness === "Stale") {
        const here = (other: StaleVersion | ServedType): boolean => other.group === group && other.version === version;
        const seen = before?.types.filter(here);
        stale.push({ group, version, types: seen?.length ? seen : before?.stale.find(here)?.types });
        continue;
      }
      for (const { resource, singularResource, shortNames, scope, responseKind, subresources } of resources ?? []) {
        const kind = responseKind?.kind;
        if (!kind) continue;
        const spellings = [resource, kind, singularResource || kind, ...(shortNames ?? [])].map((word) =>
          word.toLowerCase(),
        );
        types.push({
          group,
          version,
          plural: resource,
          kind,
          namespaced: scope === "Namespaced",
          spellings: [...new Set(spellings)],
          statusSubresource: subresources?.some(({ subresource }) => subresource === "status") ?? false,
        });
      }
    }
  }
  return new ServedTypes(types, stale);
}
