import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { parse, stringify } from "yaml";
import type { Sandbox } from "../../sandbox/handle.ts";

/** Writes a kubeconfig that impersonates a user, and gives its path. */
export function userKubeconfig(sandbox: Sandbox, user: string, groups: string[]): string {
  const config = parse(readFileSync(sandbox.kubeconfig, "utf8"));
  Object.assign(config.users[0].user, { as: user, "as-groups": groups });
  const path = `${sandbox.kubeconfig}-${randomUUID()}`;
  writeFileSync(path, stringify(config), { mode: 0o600 });
  return path;
}
