import type { Right } from "../../diagnosis/commands.ts";
import { isAllowed } from "../../kube/access.ts";
import type { Client } from "../../kube/client.ts";
import { cached } from "../../util/maps.ts";

/** What the caller may do, as `kubectl auth can-i` would say. Each right is asked about once. */
export class Permissions {
  private readonly answers = new Map<string, Promise<boolean>>();

  constructor(private readonly client: Client) {}

  /** Asks about the whole cluster first, so that an administrator's question costs one request for all namespaces. */
  async has(right: Right): Promise<boolean> {
    return (await this.ask({ ...right, namespace: undefined })) || this.ask(right);
  }

  async filter<T extends { right?: Right }>(commands: readonly T[]): Promise<T[]> {
    const allowed = await Promise.all(commands.map(({ right }) => !right || this.has(right)));
    return commands.filter((_, at) => allowed[at]);
  }

  private ask(right: Right): Promise<boolean> {
    // A proxy may refuse the review itself. The answer to `why` is still good, and the command may well work.
    return cached(this.answers, JSON.stringify(right), () => isAllowed(this.client, right).catch(() => true));
  }
}
