import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { startFirstReads } from "../../ui/first-reads.ts";
import type { PageOptions, PageServer } from "../../ui/server.ts";
import { UsageError } from "../../util/errors.ts";
import { onEndingSignal } from "../child.ts";
import { asArguments, type ClusterFlags, type Flags, openCluster } from "../flags.ts";
import { print, printWarning } from "../terminal.ts";

type UiFlags = ClusterFlags & Flags<"allNamespaces" | "filename"> & { port?: number; open: boolean };

const ASSETS = fileURLToPath(new URL("../../ui/assets", import.meta.url));
/** The client gives a request 70 s, and a terminal that is blank for that long looks hung. */
const WARN_AFTER_MS = 3000;

export async function ui(flags: UiFlags): Promise<void> {
  onEndingSignal(() => process.exit(0));
  await (flags.filename ? showFiles(flags.filename, flags) : showCluster(flags));
}

async function showFiles(paths: readonly string[], flags: UiFlags): Promise<void> {
  const { followFiles } = await import("../../ui/follow-files.ts");
  let server: PageServer | undefined;
  for await (const update of followFiles(paths, flags.namespace ?? "default")) {
    if (!server) void announce((server = await listen(flags)), flags);
    server.publish(update);
  }
}

async function showCluster(flags: UiFlags): Promise<void> {
  const { client, namespace: home, context } = await openCluster(flags);
  const namespace = flags.allNamespaces ? undefined : home;
  const warning = setTimeout(
    printWarning,
    WARN_AFTER_MS,
    `the API server of context ${context} has not answered yet; still waiting`,
  );
  const cache = await startFirstReads(client, namespace).finally(() => clearTimeout(warning));
  if (namespace) await (await import("../target.ts")).requireNamespace(cache, namespace);
  const loading = import("../../ui/live-view.ts").then(
    ({ LiveView }) => new LiveView(cache, { title: context, namespace, flags: identityFlags(flags) }),
  );
  const server = await listen(flags, {
    events: async (id) => (await loading).events(id),
    onTimeline: () => void loading.then((live) => live.addTimeline()),
  });
  // The browser starts while the cluster is being read.
  await Promise.all([announce(server, flags), loading.then((live) => live.run(server.publish))]);
}

/** What makes a command that is copied from the page go to this cluster, as this user. */
function identityFlags(flags: UiFlags): string[] {
  const kubeconfig = flags.kubeconfig && resolve(flags.kubeconfig);
  return asArguments({ ...flags, kubeconfig }, ["--kubeconfig", "--context", "--as", "--as-group", "--as-uid"]);
}

async function listen({ port = 0 }: UiFlags, live?: Pick<PageOptions, "events" | "onTimeline">): Promise<PageServer> {
  const { servePage } = await import("../../ui/server.ts");
  return servePage({ port, assets: ASSETS, ...live }).catch(({ code }: NodeJS.ErrnoException) => {
    const why = code === "EADDRINUSE" ? "it is in use" : code === "EACCES" ? "permission denied" : code;
    throw new UsageError(`cannot listen on port ${port}: ${why}; pick another with --port, or leave that out`);
  });
}

async function announce({ url }: PageServer, flags: UiFlags): Promise<void> {
  print(url);
  if (!flags.open) return;
  const { default: open } = await import("open");
  // On a machine with no browser, the printed URL is all that is needed.
  await open(url).catch(() => {});
}
