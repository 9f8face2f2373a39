import { quoted } from "../util/text.ts";
import { Keep } from "./keep.ts";

/** Images whose entrypoint is a client, by the end of their repository's name. */
const CLIENTS: readonly [RegExp, string][] = [
  [/(^|\/)k8s-wait-for$/, "wait_for.sh"],
  [/(^|\/)(k8s-)?kubectl$/, "kubectl"],
  [/(^|\/)wait4x$/, "wait4x"],
  [/(^|\/)dockerize$/, "dockerize"],
  [/(^|\/)kubernetes-entrypoint$/, "kubernetes-entrypoint"],
  [/(^|\/)kubeneeds$/, "kubeneeds"],
  [/(^|\/)wait-for-it$/, "wait-for-it"],
  [/(^|\/)patrickdappollonio\/wait-for$/, "wait-for"],
  [/(^|\/)grpc[-_]health[-_]probe$/, "grpc_health_probe"],
];

/** Images with no entrypoint, or one that only runs its arguments when those do not start the server. */
const PLAIN = [
  /(^|[-/])busybox$/,
  /(^|\/)(alpine|bash|centos|debian|fedora|ubuntu|ubi\d*(-minimal|-micro)?|os-shell|bitnami-shell|minideb|netshoot)$/,
  /(^(docker\.io\/)?|(^|\/)(library|bitnami|bitnamilegacy)\/)(postgres(ql)?|mysql|mariadb|mongo(db)?|redis)$/,
];

/** What runs before `args` when a container has no `command`. The image's own entrypoint cannot be read offline. */
export function entrypointOf(image: string, args: readonly string[]): string[] {
  const repository = image.replace(/@.*/s, "").replace(/:[^/:]*$/, "");
  const isShell = /^(\/(usr\/)?bin\/)?(ba)?sh$/.test(args[0] ?? "");
  const client = CLIENTS.find(([pattern]) => pattern.test(repository))?.[1];
  if (client) return [client];
  if (/(^|\/)(curlimages|appropriate|curl)\/curl$/.test(repository))
    return isShell || args[0] === "curl" ? [] : ["curl"];
  if (PLAIN.some((pattern) => pattern.test(repository)) && args.length > 0) return [];
  throw new Keep(`it runs the entrypoint of the image ${quoted(repository)}, which may do anything`);
}
