import { hostname } from "node:os";
import { type Command, InvalidArgumentError, Option } from "commander";
import { AllowList } from "../../engine/probes/allow-list.ts";
import type { ExtraKind } from "../../core/workloads/workload.ts";
import { messageOf } from "../../util/log.ts";
import { clusterOptions, collect, examples, type ClusterFlags, namespaceOption, openCluster } from "../flags.ts";
import { addCallerOptions, type CallerFlags, callersFrom } from "./serve-callers.ts";
import { addTlsOptions, certificatesFrom, type TlsFlags } from "./serve-tls.ts";

interface ServeFlags extends ClusterFlags, TlsFlags, CallerFlags {
  host: string;
  port: number;
  opsPort: number;
  name: string;
  identity: string;
  servicePort: number;
  excludeNamespace?: string[];
  extraKind?: ExtraKind[];
  strictNamespaces?: boolean;
  secrets?: boolean;
  probeAllow?: string[];
  failurePolicy: "Fail" | "Ignore";
  webhookTimeout: number;
  maxDelayed: number;
  initImage?: string;
  initPrefetch?: boolean;
  watchSeconds: number;
  maxWatches: number;
  maxRecords: number;
  tenantWatches: number;
  tenantRecords: number;
  namespaceMetrics: number;
  shutdownSeconds: number;
  logLevel: string;
}

function integer(flag: string, description: string, preset: number, least: number, most = 2 ** 31): Option {
  return new Option(`${flag} <n>`, description).default(preset).argParser((text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  });
}

function extraKind(text: string, earlier: ExtraKind[] = []): ExtraKind[] {
  const [, group, kind, path] = /^([a-z0-9.-]*)\/([A-Za-z0-9]+)(?:=([\w.-]+))?$/.exec(text) ?? [];
  if (group === undefined || !kind) throw new InvalidArgumentError("Write it as argoproj.io/Rollout=spec.template.");
  return [...earlier, { group, kind, templatePath: path?.split(".").filter(Boolean) }];
}

function allowEntry(text: string, earlier: string[] = []): string[] {
  try {
    new AllowList([text]);
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
  return [...earlier, text];
}

export function serveCommand(program: Command): void {
  const command = program
    .command("serve")
    .summary("run the gate")
    .description("Runs the gate. The Helm chart sets these flags from its values.")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .addOption(integer("--port", "for the webhooks, over TLS", 9443, 1, 65535))
    .addOption(integer("--ops-port", "for /healthz, /readyz and /metrics", 8080, 1, 65535))
    .addOption(namespaceOption("the gate's own namespace (default: the context's)"))
    .option("--name <name>", "of its Service, Lease and webhook configurations", "kubeneeds")
    .addOption(
      new Option("--identity <name>", "of this replica, in the Lease").default(
        `${hostname()}-${process.pid}`,
        "host name and pid",
      ),
    )
    .addOption(integer("--service-port", "the port of its Service", 443, 1, 65535))
    .option("--exclude-namespace <name>", "left alone, like its own and kube-system; repeats", collect)
    .option("--extra-kind <group/Kind[=template.path]>", "another workload kind; repeats", extraKind)
    .option("--strict-namespaces", "an annotation may name only namespaces that are shared with it")
    .option("--init-image <image>", "with sh, for pods to wait in; without it, mode init is refused")
    .option("--init-prefetch", "pull a pod's images while it waits in mode init")
    .option("--secrets", "needs may name Secrets")
    .option(
      "--probe-allow <address>",
      "HOST, *.SUFFIX or CIDR, with or without :PORT, that it may probe; repeats",
      allowEntry,
    )
    .addOption(
      new Option("--failure-policy <policy>", "of policies that set none").choices(["Fail", "Ignore"]).default("Fail"),
    )
    .addOption(integer("--webhook-timeout", "seconds that the API server waits for the gate", 25, 1, 30))
    .addOption(integer("--max-delayed", "requests kept open at once", 10, 0))
    .addOption(
      integer("--watch-seconds", "how long a watch lasts; bounds how long a dead one goes unnoticed", 25, 1, 3600),
    )
    .addOption(integer("--max-watches", "caches and probes in all", 200, 1))
    .addOption(integer("--max-records", "cached objects in all", 300_000, 1))
    .addOption(
      integer("--tenant-watches", "types, namespaces and addresses that one namespace's annotations may name", 40, 1),
    )
    .addOption(integer("--tenant-records", "cached objects for one namespace's annotations", 50_000, 1))
    .addOption(integer("--namespace-metrics", "pairs of a namespace and a policy that metrics may name", 0, 0, 10_000))
    .addOption(integer("--shutdown-seconds", "how long to keep answering after SIGTERM", 5, 0, 600))
    .addOption(
      new Option("--log-level <level>", "the least to log").choices(["error", "warn", "info", "debug"]).default("info"),
    );
  addTlsOptions(clusterOptions(command));
  addCallerOptions(command);
  examples(command, [["Run outside the cluster, after `npm run certs`", "serve -n kubeneeds --tls-dir certs"]]).action(
    serve,
  );
}

async function serve(flags: ServeFlags): Promise<void> {
  const callers = callersFrom(flags);
  const makeCertificates = await certificatesFrom(flags);
  const { client, namespace } = await openCluster(flags, { retry: false });
  const [{ Gate }, { createLog }] = await Promise.all([
    import("../../server/gate.ts"),
    import("../../server/logger.ts"),
  ]);
  const log = createLog(flags.logLevel);
  const { name, maxWatches: watches, maxRecords: records, tenantWatches, tenantRecords, watchSeconds } = flags;
  client.timings.watchSeconds = watchSeconds;
  const gate = new Gate(client, log, {
    ...flags,
    namespace,
    callers,
    timeoutSeconds: flags.webhookTimeout,
    extraKinds: flags.extraKind ?? [],
    init: flags.initImage ? { image: flags.initImage, prefetch: flags.initPrefetch ?? false } : undefined,
    excludedNamespaces: [...new Set([namespace, "kube-system", ...(flags.excludeNamespace ?? [])])],
    tenancy: { strictNamespaces: flags.strictNamespaces ?? false, secrets: flags.secrets ?? false },
    engine: {
      limits: { watches, records, tenantWatches, tenantRecords },
      addresses: { allow: new AllowList(flags.probeAllow), timersOnly: true },
    },
    certificates: (published) => makeCertificates({ client, log, namespace, name, published }),
  });
  process.prependListener("uncaughtException", (error) => log.error("crashed", { error: error.stack }));
  const signalled = new Promise((resolve) => ["SIGTERM", "SIGINT"].forEach((signal) => process.once(signal, resolve)));
  await Promise.race([gate.start().then(() => signalled), signalled]);
  await gate.stop();
  process.exit(0);
}
