import { randomInt } from "node:crypto";
import { create, get, patchStatus, pod, ref, RELEASE, sandbox, unique, waitFor, api } from "./index.ts";
import { poster, reviewOf } from "./reviews.ts";

/** Makes a pod whose status has a loopback address that no sandbox uses, and gives that address. */
export async function podAt(
  namespace: string,
  { address = `127.200.${randomInt(250)}.${randomInt(1, 250)}`, phase = "Running", podSpec = {} } = {},
): Promise<string> {
  const made = await create(pod(namespace, unique("caller"), { state: "pending", podSpec }));
  await patchStatus(made, { phase, podIP: address, podIPs: [{ ip: address }] });
  // The gate reads the API server's cache.
  const cached = `/api/v1/namespaces/${namespace}/pods?resourceVersion=0&fieldSelector=status.podIP=${address}`;
  await waitFor(async () => (await api.get(cached)).items.length > 0);
  return address;
}

/** Sends each replica a review from this address, and gives their status codes. */
export async function callFrom(localAddress: string, path = "/validate"): Promise<number[]> {
  const configuration = ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, RELEASE);
  const ca = atob((await get(configuration)).webhooks[0].clientConfig.caBundle);
  const call = async ({ address }: { address: string }) => {
    const post = poster(address, { ca, servername: `${RELEASE}.${RELEASE}.svc`, localAddress });
    return (await post(reviewOf(pod("default", "web")), { path }).finally(post.close)).code;
  };
  return Promise.all((await sandbox.gates()).map(call));
}
