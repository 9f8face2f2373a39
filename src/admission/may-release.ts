import { POLICIES } from "../api/resource.ts";
import type { Client } from "../kube/client.ts";
import type { Subject } from "./subject.ts";

const PATH = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const TIMEOUT_MS = 2000;

/** Whether the request's sender may lift a policy's hold in its namespace, as the chart's guard asks. No answer means no. */
export function mayReleaseHolds(client: Client, { user, namespace }: Subject): Promise<boolean> {
  const { username, uid, groups, extra } = user;
  const resourceAttributes = { group: POLICIES.group, resource: "holds", verb: "release", namespace };
  const review = { spec: { user: username, uid, groups, extra, resourceAttributes } };
  return client.post<{ status?: { allowed?: boolean } }>(PATH, review, { timeoutMs: TIMEOUT_MS }).then(
    ({ status }) => status?.allowed === true,
    () => false,
  );
}
