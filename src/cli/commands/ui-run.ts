import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type PageOptions, type PageServer, servePage } from "../../inspect/ui/server.ts";
import { UsageError } from "../../util/errors.ts";
import { onEndingSignal } from "../child.ts";
import { openCluster } from "../flags.ts";
import { print } from "../terminal.ts";
import type { UiFlags } from "./ui.ts";

const ASSETS = fileURLToPath(new URL("../../inspect/ui/assets", import.meta.url));

export async function ui(flags: UiFlags): Promise<void> {
  onEndingSignal(() => process.exit(0));
  await (flags.filename ? showFiles(flags.filename, flags) : showCluster(flags));
}

async function showFiles(paths: readonly string[], flags: UiFlags): Promise<void> {
  const [{ readManifests }, { manifestGraph }] = await Promise.all([
    import("../../inspect/files.ts"),
    import("../../inspect/ui/manifest-view.ts"),
  ]);
  const graph = manifestGraph(await readManifests(paths), flags.namespace ?? "default");
  const server = await listen(flags);
  server.publish({ view: { title: paths.join(", "), flags: [], causes: [], ...graph } });
  await announce(server, flags);
}

async function showCluster(flags: UiFlags): Promise<void> {
  const [{ client, namespace, context }, { LiveView }] = await Promise.all([
    openCluster(flags),
    import("../../inspect/ui/live-view.ts"),
  ]);
  const live = new LiveView(client, {
    title: context,
    namespace: flags.allNamespaces ? undefined : namespace,
    flags: identityFlags(flags),
  });
  await live.checkAccess();
  const server = await listen(flags, (id) => live.events(id));
  // The browser starts while the cluster is being read.
  await Promise.all([announce(server, flags), live.run(server.publish)]);
}

/** What makes a command that is copied from the page go to this cluster, as this user. */
function identityFlags({ kubeconfig, context, as, asGroup = [], asUid }: UiFlags): string[] {
  const given = { kubeconfig: kubeconfig && resolve(kubeconfig), context, as, "as-group": asGroup, "as-uid": asUid };
  return Object.entries(given).flatMap(([name, values]) => [values ?? []].flat().map((value) => `--${name}=${value}`));
}

function listen({ port = 0 }: UiFlags, events?: PageOptions["events"]): Promise<PageServer> {
  return servePage({ port, assets: ASSETS, events }).catch(({ code }: NodeJS.ErrnoException) => {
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
