import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { serveTls } from "../cluster/support/admission.ts";
import { untilCondition } from "../cluster/support/holds.ts";
import {
  apply,
  configMap,
  eventually,
  metrics,
  namespace,
  pod,
  ref,
  remove,
  sandbox,
  tryPatch,
  waitFor,
} from "../cluster/support/index.ts";
import { untilReady } from "../cluster/support/life-cycle.ts";

async function untilLogged(...words: string[]): Promise<void> {
  const lines = async () => (await sandbox.gates()).flatMap(({ log }) => readFileSync(log, "utf8").split("\n"));
  await waitFor(async () => (await lines()).some((line) => words.every((word) => line.includes(word))));
}

test("a release that a webhook refuses in words about a uid is logged, and tried again", async () => {
  const ns = await namespace();
  const held = await apply(pod(ns, "web", { needs: "configmap/go" }));
  const webhook = await serveTls("127.0.0.1", async (request, response) => {
    const { apiVersion, kind, request: asked } = await json(request);
    const status = { code: 422, message: "must not run as uid 0" };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: asked.uid, allowed: false, status } }));
  });
  const configuration = await apply({
    ...ref("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, ns),
    webhooks: [
      {
        name: "non-root.example.com",
        clientConfig: { url: `https://127.0.0.1:${webhook.port}`, caBundle: webhook.caBundle },
        rules: [{ operations: ["UPDATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"] }],
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns } },
        sideEffects: "None",
        admissionReviewVersions: ["v1"],
      },
    ],
  });
  try {
    await waitFor(async () => (await tryPatch(held, { metadata: { annotations: { a: "b" } } })).code === 422);
    await apply(configMap(ns, "go"));
    await untilLogged("cannot release held pods", "must not run as uid 0");
  } finally {
    await remove(configuration);
    webhook.close();
  }
  await untilReady(held);
});

test("a list of held pods that keeps failing shows in the log and the metrics, and the gate stays ready", async () => {
  const ns = await namespace();
  const errors = async () => (await metrics()).sum("kubeneeds_informer_errors_total", { informer: "pods" });
  const before = await errors();
  await sandbox.setFault({ type: "status", code: 500, path: "^/api/v1/pods\\?.*nodeName" });
  let held;
  try {
    held = await apply(pod(ns, "web", { needs: "configmap/go" }));
    await untilLogged("cannot list or watch", '"informer":"pods"');
    await eventually(async () => expect(await errors()).toBeGreaterThan(before + 3));
    expect((await metrics()).max("kubeneeds_informer_age_seconds", { informer: "pods" })).toBeGreaterThan(0);
    expect((await sandbox.gates()).map(({ ready }) => ready)).toEqual([true, true]);
  } finally {
    await sandbox.setFault();
  }
  await untilCondition(held, { status: "False" });
  await apply(configMap(ns, "go"));
  await untilReady(held);
});
