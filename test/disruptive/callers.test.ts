// Both ways to close the webhook port, under one upgrade. No CNI runs here, so the NetworkPolicy is only stored.
import { afterAll, expect, test } from "@jest/globals";
import { API_SERVER_NAME, issueClient, readClientCa } from "../sandbox/webhook-client.ts";
import { Workspace } from "../sandbox/workspace.ts";
import {
  apply,
  deployment,
  get,
  isHeld,
  namespace,
  pod,
  ref,
  RELEASE,
  remove,
  sandbox,
  tryCreate,
} from "../cluster/support/index.ts";
import { poster, reviewOf } from "../cluster/support/reviews.ts";

const secret = ref("v1", "Secret", RELEASE, "callers");

afterAll(async () => {
  await sandbox.install();
  await remove(secret);
});

test("with a client CA and name, the API server is served and other callers are not", async () => {
  const authority = readClientCa(new Workspace(sandbox.dir));
  await apply({ ...secret, data: { "ca.crt": btoa(authority.cert) } });
  await sandbox.install([
    "clientCertificate.caSecretName=callers",
    `clientCertificate.commonName=${API_SERVER_NAME}`,
    "networkPolicy.enabled=true",
    "networkPolicy.webhookFrom[0].ipBlock.cidr=127.0.0.0/8",
    "networkPolicy.opsFrom[0].namespaceSelector.matchLabels.team=monitoring",
    "shutdownSeconds=1",
  ]);
  const { spec } = await get(ref("networking.k8s.io/v1", "NetworkPolicy", RELEASE, RELEASE));
  expect(spec.ingress).toEqual([
    { ports: [{ port: 9443, protocol: "TCP" }], from: [{ ipBlock: { cidr: "127.0.0.0/8" } }] },
    {
      ports: [{ port: 8080, protocol: "TCP" }],
      from: [{ namespaceSelector: { matchLabels: { team: "monitoring" } } }],
    },
  ]);

  // The mutating and the validating plugin each have their own credentials.
  const ns = await namespace();
  const web = deployment(ns, "web", { needs: "configmap/a", mode: "reject" });
  expect(isHeld(await apply(pod(ns, "held", { needs: "configmap/a" })))).toBe(true);
  expect(await tryCreate(web)).toMatchObject({ code: 403, message: expect.stringContaining("configmap/a: missing") });

  const { webhooks } = await get(
    ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, RELEASE),
  );
  const trust = { ca: atob(webhooks[0].clientConfig.caBundle), servername: `${RELEASE}.${RELEASE}.svc` };
  const [{ address }] = await sandbox.gates();
  const codeFor = async (name?: string) => {
    const post = poster(address, { ...trust, ...(name && (await issueClient(authority, name))) });
    return (await post(reviewOf(web)).finally(post.close)).code;
  };
  expect([await codeFor(), await codeFor("someone"), await codeFor(API_SERVER_NAME)]).toEqual([0, 0, 200]);
});
