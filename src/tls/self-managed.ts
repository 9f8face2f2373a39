import type { OwnerReference } from "../api/object.ts";
import { DEPLOYMENTS, pathOf, SECRETS } from "../api/resource.ts";
import { hasCode } from "../kube/client.ts";
import { getOne } from "../kube/list.ts";
import type { TlsFiles } from "./certificates.ts";
import { nextRenewal, type Profile, renew } from "./renewal.ts";
import { filesOf, type Secret, type SecretLocation, type Upkeep } from "./secret-source.ts";

/**
 * Issues, renews and repairs the gate's own Secret. Any replica may, since a gate with no certificate cannot wait
 * for an election. The API server accepts one of the writes, and a replica serves only what it has read back.
 */
export function selfManaged(location: SecretLocation, deployment: string, profile: Profile): Upkeep {
  return async (secret, stopped) => {
    const renewal = nextRenewal(filesOf(secret), profile, Date.now());
    if (renewal.at > Date.now()) return renewal.at - Date.now() + 1;
    const files = await renew(renewal, profile);
    const owners = await ownersOf(location, deployment);
    // Making keys takes seconds. After an uninstall, the write would leave a Secret with no owner.
    if (stopped.aborted) return Infinity;
    try {
      await write(location, secret, files, owners);
      const issued = renewal.ca ? "a serving certificate" : "a CA and a serving certificate";
      location.log.info(`issued ${issued}`, { secret: location.secretName, reason: renewal.reason });
    } catch (error) {
      // Another replica was first.
      if (!hasCode(error, 409)) throw error;
    }
    return 0;
  };
}

/** Helm does not know of the Secret. Owned by the Deployment, it goes with an uninstall all the same. */
async function ownersOf({ client, namespace }: SecretLocation, name: string): Promise<OwnerReference[]> {
  const owner = await getOne(client, { resource: DEPLOYMENTS, namespace, name, metadataOnly: true });
  const uid = owner?.metadata?.uid;
  return uid ? [{ apiVersion: "apps/v1", kind: "Deployment", name, uid }] : [];
}

async function write(
  { client, namespace, secretName: name }: SecretLocation,
  old: Secret | undefined,
  files: Required<TlsFiles>,
  ownerReferences: OwnerReference[],
): Promise<void> {
  const secret: Secret = {
    apiVersion: "v1",
    kind: "Secret",
    type: old?.type ?? "kubernetes.io/tls",
    metadata: { labels: { "app.kubernetes.io/name": "kubeneeds" }, ...old?.metadata, name, ownerReferences },
    data: Object.fromEntries(Object.entries(files).map(([key, pem]) => [key, Buffer.from(pem).toString("base64")])),
  };
  if (!old) await client.post(pathOf(SECRETS, namespace), secret);
  else if (!old.immutable) await client.put(pathOf(SECRETS, namespace, name), secret);
  // The next round makes it anew.
  else await client.delete(pathOf(SECRETS, namespace, name), { preconditions: { uid: old.metadata?.uid } });
}
