import { readFileSync } from "node:fs";
import { parseAllDocuments } from "yaml";
import {
  apply,
  crd,
  daemonSet,
  deployment,
  eventually,
  waitFor,
  find,
  get,
  isHeld,
  isReady,
  kubectl,
  kubeneeds,
  namespace,
  pod,
  podsOf,
  ref,
  ROOT,
  service,
  tryCreate,
  untilPods,
} from "./support/index.ts";
import { enforced, eventsIn, heldBy, labelsFor, namespaceUnder } from "./support/policies.ts";

const EXAMPLES = ["tenant-onboarding", "platform-addons", "sidecar-injector"].map((name) => `examples/${name}.yaml`);

afterAll(() => kubectl(["delete", "--ignore-not-found", ...EXAMPLES.flatMap((file) => ["-f", file])]));

const policyIn = (file) =>
  parseAllDocuments(readFileSync(ROOT + file, "utf8"))
    .map((document) => document.toJS())
    .find(({ kind }) => kind === "NeedsPolicy");

async function applyFile(file) {
  expect(await kubectl(`apply -f ${file}`)).toMatchObject({ code: 0 });
  return enforced(policyIn(file));
}

/** Another file may have just deleted a namespace of this name. */
async function fixedNamespace(name, labels = {}) {
  await waitFor(async () => !(await find(ref("v1", "Namespace", undefined, name)))?.metadata.deletionTimestamp);
  return namespace({ name, labels });
}

test.concurrent("tenant onboarding", async () => {
  const [file] = EXAMPLES;
  const ns = await namespaceUnder(policyIn(file));
  const preview = await kubeneeds(`audit -f ${file}`);
  expect(preview.code).toBe(1);
  expect(preview.stdout).toMatch(new RegExp(`${ns} +\\(none yet\\)[^]*resourcequota/tenant: missing`));

  await applyFile(file);
  const home = await fixedNamespace("cert-manager");
  await apply(crd("cert-manager.io", "Certificate"));
  await apply(service(home, "cert-manager-webhook"), deployment(home, "cert-manager-webhook"));
  await apply({ ...ref("v1", "ResourceQuota", ns, "tenant"), spec: { hard: { pods: "10" } } });
  const onlyThePolicy = /needs:\n {2}- networkpolicy.*\npolicy.*Ask the platform team/;
  await eventually(async () =>
    expect((await tryCreate(pod(ns, "probe"), { dryRun: true })).message).toMatch(onlyThePolicy),
  );
  const web = await apply(deployment(ns, "web"));
  await eventually(async () =>
    expect((await get(web)).status.conditions.map(({ message }) => message).join()).toMatch(onlyThePolicy),
  );
  expect(await podsOf(web)).toEqual([]);
  await apply({ ...ref("networking.k8s.io/v1", "NetworkPolicy", ns, "default-deny"), spec: { podSelector: {} } });
  await untilPods(web, isReady);
  expect(await kubeneeds("audit tenant-onboarding")).toMatchObject({ code: 0 });
});

test.concurrent("platform add-ons as a NeedSet", async () => {
  const gate = await applyFile(EXAMPLES[1]);
  const selected = await apply(deployment(await namespaceUnder(gate), "web"));
  const annotated = await apply(deployment(await namespace(), "web", { needs: "needset/platform" }));
  await heldBy(gate, selected);
  await untilPods(annotated, isHeld);
  const home = await fixedNamespace("platform", labelsFor(gate));
  await apply({ ...ref("storage.k8s.io/v1", "StorageClass", undefined, "standard"), provisioner: "example.com/disk" });
  await apply(service(home, "ingress"), deployment(home, "ingress"), daemonSet(home, "log-agent"));
  await Promise.all([untilPods(selected, isReady), untilPods(annotated, isReady)]);
});

test.concurrent("a sidecar injector with reject-pods", async () => {
  const gate = await applyFile(EXAMPLES[2]);
  const [ns, home] = await Promise.all([namespaceUnder(gate), namespace()]);
  // It has no rules, so the API server never calls it.
  const clientConfig = { service: { namespace: home, name: "injector", port: 8080 }, caBundle: btoa("a certificate") };
  await apply(service(home, "injector"), {
    ...ref("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", undefined, "sidecar-injector"),
    webhooks: [{ name: "inject.example.com", clientConfig, sideEffects: "None", admissionReviewVersions: ["v1"] }],
  });
  const web = await apply(deployment(ns, "web"));
  await eventually(async () => expect(await eventsIn(ns)).toMatch(/FailedCreate[^]*sidecar injector is not running/));
  expect(await podsOf(web)).toEqual([]);

  await apply(pod(home, "injector"));
  await waitFor(() => apply(pod(ns, "bare")));
  await untilPods(web, isReady);
});
