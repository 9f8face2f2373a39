import { readFileSync, writeFileSync } from "node:fs";
import { RELEASE } from "./names.ts";
import type { Workspace } from "./workspace.ts";

export interface GateRequest {
  verb: string;
  uri: string;
  resource?: string;
  namespace?: string;
  name?: string;
  /** The replica that sent it. */
  pod?: string;
}

/** Creates of Deployments in this namespace are logged once they are served, with the webhooks' audit annotations. */
export const AUDITED = "audited";

/** Logs each of the gate's requests before it is served. */
export function auditFlags(workspace: Workspace): Record<string, string> {
  const policy = {
    apiVersion: "audit.k8s.io/v1",
    kind: "Policy",
    omitStages: ["ResponseStarted"],
    rules: [
      { level: "Metadata", omitStages: ["ResponseComplete"], userGroups: [`system:serviceaccounts:${RELEASE}`] },
      {
        level: "Metadata",
        omitStages: ["RequestReceived"],
        namespaces: [AUDITED],
        verbs: ["create"],
        resources: [{ group: "apps", resources: ["deployments"] }],
      },
    ],
  };
  writeFileSync(workspace.path("audit-policy.json"), JSON.stringify(policy));
  return {
    "audit-policy-file": workspace.path("audit-policy.json"),
    "audit-log-path": workspace.path("logs", "audit.log"),
    // The default would rotate at 100 MB, and lose the count.
    "audit-log-maxsize": "10000",
  };
}

export function readAudit(workspace: Workspace, skip: number): GateRequest[] {
  const lines = readFileSync(workspace.path("logs", "audit.log"), "utf8").split("\n");
  const received = lines.slice(0, -1).filter((line) => line.includes('"stage":"RequestReceived"'));
  return received.slice(skip).map((line) => {
    const {
      verb,
      requestURI: uri,
      objectRef: { resource, namespace, name } = {} as GateRequest,
      user,
    } = JSON.parse(line);
    return { verb, uri, resource, namespace, name, pod: user.extra?.["authentication.kubernetes.io/pod-name"]?.[0] };
  });
}
