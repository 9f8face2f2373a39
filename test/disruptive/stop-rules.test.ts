// The API server's own answers to the requests that test/unit/admission/old-pods.test.ts puts to the gate. The gate and
// the controllers are stopped, so that the objects stay as each case writes them.
import { randomUUID } from "node:crypto";
import { keptEntries } from "../../src/registration/kept-entries.ts";
import { decisionsChange } from "../../src/verdicts/waiting.ts";
import * as cluster from "../cluster/support/index.ts";
import { scale } from "../cluster/support/rollouts.ts";
import { DELETIONS, keptStatus, SPEC, UPDATES } from "../cluster/support/stops.ts";

const { apply, create, eventually, namespace, patch, patchStatus, pathOf, ref, RELEASE, remove, sandbox, unique } =
  cluster;

const GATE = ref("apps/v1", "Deployment", RELEASE, RELEASE);
const [[, OLD_POD, KEPT]] = DELETIONS;
const STOPPED = ["kube-controller-manager", "kubelet"] as const;
const namespaces: string[] = [];

const controller = (name) => sandbox.api.as(`system:serviceaccount:kube-system:${name}-controller`);
const deleteAsController = async (pod) =>
  controller("statefulset").request("DELETE", await pathOf(pod), { dryRun: ["All"] });

function outcomeOf({ code, message }) {
  return code === 200
    ? "admitted"
    : /ValidatingAdmissionPolicy .* keeps the old pods/.test(message)
      ? "refused"
      : message;
}

/** With the gate down, a pod cannot be created with the held label. With no kubelet, a deleted one stays terminating. */
async function store(ns, { status, metadata: { deletionTimestamp, labels, ...metadata }, ...object }) {
  const stored = await create({ ...object, metadata: { ...metadata, namespace: ns } });
  await patchStatus(stored, status);
  if (deletionTimestamp) await remove(stored);
  return patch(stored, { metadata: { labels } });
}

/** Writes the status as the gate would. The policies read statuses through one watch, so a later one shows that they have it. */
async function storeStatus(ns, status) {
  const write = (name, spec, given) => {
    const { labels } = decisionsChange(undefined, { keptRollout: given.keptRollout ?? null });
    const metadata = { name, namespace: ns, labels: Object.fromEntries(Object.entries(labels).filter(([, on]) => on)) };
    return create({ apiVersion: "kubeneeds.io/v1alpha1", kind: "NeedsStatus", metadata, spec, status: given });
  };
  await write("db", SPEC, status);
  await write("later", { ...SPEC, workloadUID: "later" }, { keptRollout: KEPT });
  const probe = await store(ns, ownedBy("later"));
  await eventually(async () => expect(outcomeOf(await deleteAsController(probe))).toBe("refused"));
}

function ownedBy(uid) {
  const { metadata } = OLD_POD;
  const ownerReferences = [{ ...metadata.ownerReferences[0], uid }];
  return { ...OLD_POD, metadata: { ...metadata, name: `${unique("other")}-1`, ownerReferences } };
}

beforeAll(async () => {
  namespaces.push(...(await Promise.all([...DELETIONS, ...UPDATES, "entries"].map(() => namespace()))));
  await scale(GATE, 0);
  await sandbox.gateReady();
  for (const component of STOPPED) await sandbox.stop(component);
});

afterAll(async () => {
  for (const component of STOPPED) await sandbox.start(component);
  await scale(GATE, 2);
  await sandbox.gateReady();
});

test.each(DELETIONS)("a controller's deletion of %s", async (_name, pod, keptRollout, outcome) => {
  const ns = namespaces.pop();
  const stored = await store(ns, pod);
  await storeStatus(ns, { keptRollout });
  expect(outcomeOf(await deleteAsController(stored))).toBe(outcome);
});

test.each(UPDATES)("%s", async (_name, old, { metadata, spec }, facts, outcome) => {
  const ns = namespaces.pop();
  const stored = await store(ns, old);
  await storeStatus(ns, keptStatus(stored.metadata.uid, facts));
  const path = `${await pathOf(stored)}?dryRun=All`;
  expect(outcomeOf(await controller("deployment").request("PUT", path, { metadata, spec }))).toBe(outcome);
});

test("the webhook entries for 5,000 kept rollouts match the pods of each, and no others", async () => {
  const ns = namespaces.pop();
  const uids = Array.from({ length: 5000 }, () => randomUUID()).sort();
  const service = { namespace: RELEASE, name: RELEASE, port: 443 };
  const entries = keptEntries(uids, { service, excludedNamespaces: ["kube-system"], timeoutSeconds: 1 });
  const configuration = await apply({
    ...ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, unique("kept")),
    // The gate is down, so an entry that fails closed shows that it was matched.
    webhooks: entries.map((entry) => ({ ...entry, failurePolicy: "Fail" })),
  });
  for (const index of [0, 1999, 2000, 4999]) {
    const pod = await store(ns, ownedBy(uids[index]));
    await eventually(async () => expect((await deleteAsController(pod)).message).toMatch(/failed calling webhook/));
  }
  expect(outcomeOf(await deleteAsController(await store(ns, ownedBy(randomUUID()))))).toBe("admitted");
  await remove(configuration);
});

// The gate reads these fields with no check, so one partial record would keep every replica from starting.
test.each(["keptRollout", "waiting", "heldRuns"])(
  "a NeedsStatus with half a record in %s is refused",
  async (field) => {
    const status = { [field]: { generation: 1, since: KEPT.since } };
    const partial = { ...ref("kubeneeds.io/v1alpha1", "NeedsStatus", "default", "db"), spec: SPEC, status };
    expect((await cluster.tryCreate(partial, { dryRun: true })).message).toMatch(`status.${field}.`);
  },
);
