import type { Client } from "./client.ts";

const REVIEWS = "/apis/authorization.k8s.io/v1";

interface Attributes {
  group: string;
  resource: string;
  subresource?: string;
  verb: string;
  namespace?: string;
  name?: string;
}

/** What the chart's guard asks of whoever lifts a policy's hold. */
export const RELEASE_HOLDS = { group: "kubeneeds.io", resource: "holds", verb: "release" };

/** As `kubectl auth can-i`: for the client's own user, or for another. */
export async function isAllowed(
  client: Client,
  resourceAttributes: Attributes,
  other?: { user?: string; uid?: string; groups?: readonly string[]; extra?: object },
): Promise<boolean> {
  const path = `${REVIEWS}/${other ? "" : "self"}subjectaccessreviews`;
  const { status } = await client.post<{ status: { allowed: boolean } }>(path, {
    spec: { ...other, resourceAttributes },
  });
  return status.allowed;
}
