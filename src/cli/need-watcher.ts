import type { Context } from "../engine/context.ts";
import { Engine } from "../engine/engine.ts";
import { pause } from "../util/timing.ts";
import type { Finding } from "../policy/finding.ts";
import { isSameNode } from "../policy/requirement.ts";
import { UsageError } from "../util/errors.ts";
import { openCluster } from "./flags.ts";
import type { NeedFlags } from "./need-flags.ts";
import { ownNode } from "./own-node.ts";
import { rowsOf, type Row } from "./report.ts";
import { dial } from "../engine/tcp.ts";
import type { RequestedNeed } from "./requested-need.ts";

const POLL_MS = 1000;
const REDIAL_MS = 250;

/** The state of some needs, through the caller's own credentials. */
export interface NeedWatcher {
  /** From reads that begin now. What has not answered by `deadline` is unknown. */
  look(deadline: number): Promise<Row[]>;
  /** Starts watching. From then on `latest` is kept current, and `onChange` hears of each change. */
  watch(onChange: () => void): void;
  latest(): Row[];
  close(): void;
}

/** `tcp/` needs alone take no cluster, and no kubeconfig. */
export async function openLookout(
  wanted: readonly RequestedNeed[],
  flags: NeedFlags,
  deadline: number,
): Promise<NeedWatcher> {
  // Without -n, so that this pod is looked for in its own namespace.
  const connection = wanted.some(({ need }) => need.kind !== "tcp")
    ? await openCluster({ ...flags, namespace: undefined })
    : undefined;
  const sameNode = wanted.filter(({ need }) => isSameNode(need));
  const node = flags.node ?? (connection && sameNode.length > 0 ? await ownNode(connection, deadline) : undefined);
  if (!node && sameNode.some(({ dependent }) => !dependent)) {
    throw new UsageError("--same-node needs a node: pass --node, or in a pod set NODE_NAME or POD_NAME");
  }
  const engine = connection && new Engine(connection.client, { timings: { pollMs: POLL_MS } });
  const contextOf = ({ namespace }: RequestedNeed): Context => ({
    namespace: namespace ?? flags.namespace ?? connection?.namespace ?? "default",
    node,
    trust: "caller",
  });
  const findings = new Map<RequestedNeed, Finding>();
  const closed = new AbortController();

  const rows = (all: ReadonlyMap<RequestedNeed, Finding | undefined>) =>
    wanted.flatMap((each) => {
      const finding = all.get(each);
      return finding ? rowsOf(each, finding) : [];
    });

  async function settle(each: RequestedNeed, until: number): Promise<Finding | undefined> {
    return each.need.kind === "tcp" ? dial(each.need, until) : engine?.settle(each.need, contextOf(each), until);
  }

  function follow(each: RequestedNeed, onChange: () => void): void {
    const { need } = each;
    const note = (finding: Finding) => {
      // A cache that is still filling knows less than the last live look did.
      if (finding.obstacle === "cold" || closed.signal.aborted) return;
      findings.set(each, finding);
      onChange();
    };
    if (need.kind === "tcp") {
      void (async () => {
        for (
          ;
          !closed.signal.aborted;
          await pause(findings.get(each)?.state === "ready" ? POLL_MS : REDIAL_MS, closed.signal)
        )
          note(await dial(need, Infinity));
      })();
    } else if (engine) {
      const read = () => note(engine.find(need, contextOf(each)));
      engine.subscribe(need, contextOf(each), read);
      read();
    }
  }

  let watching = false;
  return {
    async look(until) {
      const live = new Map(await Promise.all(wanted.map(async (each) => [each, await settle(each, until)] as const)));
      // Once watches run they alone write, or a slow look could bury a newer change.
      if (!watching) for (const [each, finding] of live) if (finding) findings.set(each, finding);
      return rows(live);
    },
    watch(onChange) {
      watching = true;
      for (const each of wanted) follow(each, onChange);
    },
    latest: () => rows(findings),
    close() {
      closed.abort();
      engine?.stop();
      connection?.client.close();
    },
  };
}
