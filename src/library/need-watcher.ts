import { setMaxListeners } from "node:events";
import type { Context } from "../engine/evaluation/context.ts";
import { dial, DIAL_LIMITS } from "../engine/probes/dial.ts";
import { Engine } from "../engine/engine.ts";
import { Resolver } from "../engine/probes/resolver.ts";
import { isAddress } from "../needs/address.ts";
import type { AddressNeed } from "../needs/need.ts";
import { readsSecretData, shownText } from "../needs/secrets.ts";
import { type Finding, seen } from "../core/binding/finding.ts";
import { isSameImage, isSameNode } from "../core/declarations/requirement.ts";
import { pause } from "../util/timing.ts";
import { openConnection, type WithEnvironment } from "./cluster.ts";
import { InputError } from "./errors.ts";
import { watchFinishedJobs } from "./finished-jobs.ts";
import { Look } from "./look.ts";
import { ownImages, ownNode } from "./own-pod.ts";
import type { RequestedNeed } from "./parse.ts";
import { resultsOf } from "./results.ts";
import type { CheckOptions, NeedResult } from "./types.ts";

const POLL_MS = 1000;
const REDIAL_MS = 250;
/** `check` dials once, so it waits longer for a connection than the gate does. */
const LIMITS = { ...DIAL_LIMITS, connectMs: 3000 };

/** The state of some needs, through the caller's own credentials. */
export interface NeedWatcher {
  /** From reads that begin now. What has not answered by `deadline` is unknown. */
  look(deadline: number): Promise<NeedResult[]>;
  /** Starts watching. From then on `latest` is kept current, and each change calls `onChange`. */
  watch(onChange: () => void): void;
  latest(): NeedResult[];
}

/** Everything that it opens is closed when `closed` aborts. Addresses alone take no cluster, and no kubeconfig. */
export async function openNeedWatcher(
  requested: readonly RequestedNeed[],
  options: WithEnvironment<CheckOptions>,
  deadline: number,
  closed: AbortSignal,
): Promise<NeedWatcher> {
  const connection = requested.some(({ need }) => !isAddress(need)) ? await openConnection(options) : undefined;
  if (connection) connection.client.timings.pollMs = POLL_MS;
  const engine = connection && new Engine(connection.client, { addresses: { allow: "any" } });
  let looking: Promise<unknown> = Promise.resolve();
  closed.throwIfAborted();
  // Each need's watch and each pause listens to this signal, and Node prints a warning at eleven listeners.
  setMaxListeners(0, closed);
  closed.addEventListener("abort", () => {
    // Closing the client fails an open look at once. Stopping the engine first would leave it waiting for its deadline.
    connection?.client.close();
    void Promise.allSettled([looking]).then(() => engine?.stop());
  });

  const search = connection && { connection, env: options.env, deadline, signal: closed };
  const sameNode = requested.filter(({ need }) => isSameNode(need));
  const node = options.node ?? (search && sameNode.length > 0 ? await ownNode(search) : undefined);
  if (!node && sameNode.some(({ dependent }) => !dependent))
    throw new InputError("--same-node needs a node: pass --node, or in a pod set NODE_NAME or POD_NAME");
  const lacksImages = requested.some(({ need, images }) => isSameImage(need) && !images);
  const images = options.images ?? (search && lacksImages ? await ownImages(search) : undefined);
  if (!images?.length && lacksImages)
    throw new InputError("--same-image needs an image: pass --image, or in a pod set POD_NAME");

  const findings = new Map<RequestedNeed, Finding>();
  const recalls = new Map<RequestedNeed, Context["recall"]>();
  const contextOf = (each: RequestedNeed): Context => ({
    namespace: each.namespace ?? options.namespace ?? connection?.namespace ?? "default",
    node,
    images: each.images ?? images,
    trust: "caller",
    secretData: readsSecretData(each.need),
    recall: recalls.get(each),
  });
  const results = (all: ReadonlyMap<RequestedNeed, Finding | undefined>) =>
    requested.flatMap((each) => {
      const finding = all.get(each);
      return finding ? resultsOf(each, finding) : [];
    });

  const resolver = new Resolver("any");
  async function probe(need: AddressNeed, deadline: number): Promise<Finding> {
    return { need, ...(await dial(need, resolver, { deadline, limits: LIMITS, signal: closed })) };
  }

  async function settle(
    each: RequestedNeed,
    until: number,
    look?: Look,
  ): Promise<[RequestedNeed, Finding | undefined]> {
    const { need } = each;
    const finding = await (isAddress(need) ? probe(need, until) : look?.find(need, contextOf(each)));
    if (finding?.obstacle === "invalid") throw new InputError(`${shownText(need)}: ${seen(finding)}`);
    return [each, finding];
  }

  function follow(each: RequestedNeed, onChange: () => void): void {
    const { need } = each;
    const note = (finding: Finding) => {
      // A cache that is still filling knows less than the last live look did.
      if (finding.obstacle === "cold" || closed.aborted) return;
      findings.set(each, finding);
      onChange();
    };
    if (isAddress(need)) {
      void (async () => {
        while (!closed.aborted) {
          note(await probe(need, Infinity));
          await pause(findings.get(each)?.state === "ready" || need.kind === "http" ? POLL_MS : REDIAL_MS, closed);
        }
      })();
    } else if (connection && engine) {
      const read = () => note(engine.find(need, contextOf(each)));
      recalls.set(each, watchFinishedJobs(connection.client, engine, need, contextOf(each).namespace, read, closed));
      engine.subscribe(need, contextOf(each), read);
      read();
    }
  }

  let watching = false;
  return {
    async look(until) {
      closed.throwIfAborted();
      const look = connection && engine && new Look(connection.client, engine, until);
      const looks = Promise.all(requested.map((each) => settle(each, until, look)));
      looking = looks;
      const live = new Map(await looks);
      // Once the watches run, only they update `findings`. A slow look could otherwise overwrite a newer change.
      if (!watching) for (const [each, finding] of live) if (finding) findings.set(each, finding);
      return results(live);
    },
    watch(onChange) {
      watching = true;
      for (const each of requested) follow(each, onChange);
    },
    latest: () => results(findings),
  };
}
