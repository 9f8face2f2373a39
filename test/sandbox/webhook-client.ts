import { readFileSync, writeFileSync } from "node:fs";
import forge from "node-forge";
import { issue, issueCa, type KeyPair } from "../../src/tls/issue.ts";
import { RELEASE } from "./names.ts";
import { SERVICE_PORT } from "./release.ts";
import type { Workspace } from "./workspace.ts";

const YEAR_MS = 365 * 86_400_000;

/** The common name of the certificate that the API server shows to a gate that asks for one. */
export const API_SERVER_NAME = "kube-apiserver";

export function issueClient(ca: KeyPair, name: string): Promise<KeyPair> {
  const signer = { subject: forge.pki.certificateFromPem(ca.cert).subject, key: ca.key };
  return issue(name, Date.now(), Date.now() + YEAR_MS, [{ name: "extKeyUsage", clientAuth: true }], signer);
}

export function readClientCa(workspace: Workspace): KeyPair {
  return JSON.parse(readFileSync(workspace.path("webhook-client-ca.json"), "utf8"));
}

/** Writes `admission.json`, for --admission-control-config-file, and what it refers to. */
export async function writeAdmissionConfig(workspace: Workspace): Promise<void> {
  const write = (name: string, json: object) =>
    writeFileSync(workspace.path(name), JSON.stringify(json), { mode: 0o600 });
  const ca = await issueCa(YEAR_MS);
  const { cert, key } = await issueClient(ca, API_SERVER_NAME);
  write("webhook-client-ca.json", ca);
  const user = { "client-certificate-data": btoa(cert), "client-key-data": btoa(key) };
  const users = [{ name: `${RELEASE}.${RELEASE}.svc:${SERVICE_PORT}`, user }];
  write("webhooks.kubeconfig", { apiVersion: "v1", kind: "Config", users });
  const apiVersion = "apiserver.config.k8s.io/v1";
  const kubeConfigFile = workspace.path("webhooks.kubeconfig");
  const plugins = ["MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"].map((name) => ({
    name,
    configuration: { apiVersion, kind: "WebhookAdmissionConfiguration", kubeConfigFile },
  }));
  write("admission.json", { apiVersion, kind: "AdmissionConfiguration", plugins });
}
