import { parseAllDocuments, stringify } from "yaml";
import { updated } from "../../../src/adopt/changes.ts";
import { editedFiles } from "../../../src/adopt/output/files.ts";
import { kustomizePatches } from "../../../src/adopt/output/kustomize.ts";
import { convertedStream } from "../../../src/adopt/output/stream.ts";
import { planAdoption } from "../../../src/adopt/plan.ts";
import { configMap, manifestsOf, service, waiting, workload } from "./support.ts";

const NEED = "validatingwebhookconfiguration/zoo";
const object = (apiVersion, kind, name, fields = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
const goose = (name, metadata = {}) => object("zoo.example/v1", "Goose", name, { spec: {} }, metadata);
const hooks = (name, apiGroups, resources, entry = {}, metadata = {}) =>
  object(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    name,
    {
      webhooks: [
        {
          name: `check.${name}`,
          clientConfig: { service: { name, namespace: "shop" } },
          rules: [{ operations: ["CREATE"], apiGroups, apiVersions: ["*"], resources }],
          ...entry,
        },
      ],
    },
    metadata,
  );
const operator = (name, podSpec = {}) => [service(name), workload(name, podSpec)];
const ZOO = [hooks("zoo", ["zoo.example"], ["*"]), ...operator("zoo")];
const EVERYTHING = hooks("zoo", ["*"], ["*"]);
const TLS = { volumes: [{ name: "tls", secret: { secretName: "serving" } }] };
const ingress = (metadata = {}) => object("networking.k8s.io/v1", "Ingress", "zoo", {}, metadata);

const plan = (objects, options = {}) => planAdoption(objects, { namespace: "shop", webhooks: true, ...options });
const needsIn = (objects, options = {}) =>
  Object.fromEntries(
    plan(objects, options)
      .workloads.filter(({ change }) => change?.metadata)
      .map(({ workload, needs }) => [workload.title, needs.map(({ need }) => need).join(", ")]),
  );
const lastIn = (objects, options = {}) => plan(objects, options).last.map((index) => objects[index].metadata.name);

test("-o yaml labels what the webhook is called for and prints it last, and a second run changes nothing", async () => {
  const convert = async (text) => {
    const manifests = await manifestsOf(text);
    return convertedStream(manifests, plan(manifests.map(({ object }) => object)));
  };
  const list = { apiVersion: "v1", kind: "List", items: [goose("greta"), configMap("other", {})] };
  const once = await convert([list, ...ZOO].map((each) => stringify(each)).join("---\n"));
  expect(parseAllDocuments(once).map((each) => each.toJS())).toEqual([
    configMap("other", {}),
    ...ZOO,
    goose("greta", { labels: { "kubeneeds.io/enabled": "true" }, annotations: { "kubeneeds.io/needs": NEED } }),
  ]);
  expect(await convert(once)).toBe(once);
});

test("--write and -o kustomize add the label and the need", async () => {
  const text = `${ZOO.map((each) => stringify(each)).join("---\n")}---\n${stringify(goose("greta"))}`;
  const manifests = await manifestsOf(text);
  const planned = plan(
    manifests.map(({ object }) => object),
    { order: "files" },
  );
  const added = `  labels:\n    kubeneeds.io/enabled: "true"\n  annotations:\n    kubeneeds.io/needs: ${NEED}\n`;
  expect([...editedFiles(manifests, planned).values()][0].after).toBe(text.replace("  name: greta\n", `$&${added}`));
  expect(parseAllDocuments(kustomizePatches(planned))[0].toJS().patches[0].patch).toContain(added);
});

test("nothing is labelled without the flag, or for a webhook that fails open or has a url", () => {
  expect(needsIn([goose("a"), ...ZOO], { webhooks: false })).toEqual({});
  for (const entry of [{ failurePolicy: "Ignore" }, { clientConfig: { url: "https://hook.example" } }])
    expect(needsIn([goose("a"), hooks("zoo", ["*"], ["*"], entry)])).toEqual({});
});

test("what the webhook needs in order to start is never labelled, and all else is", () => {
  const rbac = "rbac.authorization.k8s.io/v1";
  const backend = [
    object("v1", "Namespace", "shop"),
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "geese.zoo.example"),
    object("v1", "ServiceAccount", "keeper"),
    object(rbac, "ClusterRole", "feed"),
    object(rbac, "ClusterRoleBinding", "keeper-feeds", {
      subjects: [{ kind: "ServiceAccount", name: "keeper", namespace: "shop" }],
      roleRef: { kind: "ClusterRole", name: "feed" },
    }),
    object("scheduling.k8s.io/v1", "PriorityClass", "urgent"),
    object("networking.k8s.io/v1", "NetworkPolicy", "let-in"),
    object("v1", "PersistentVolumeClaim", "cache", { spec: { storageClassName: "fast" } }),
    object("storage.k8s.io/v1", "StorageClass", "fast"),
    configMap("flags", {}),
    configMap("settings", { url: "postgres://db.shop.svc:5432" }),
    object("certs.example/v1", "Certificate", "cert", { spec: { secretName: "serving", issuerRef: { name: "own" } } }),
    object("certs.example/v1", "Issuer", "own"),
    workload("seed", {}, { kind: "Job" }),
    ...operator("db"),
    service("zoo"),
    workload(
      "zoo",
      {
        serviceAccountName: "keeper",
        priorityClassName: "urgent",
        containers: [{ name: "a", args: ["--config=shop/flags"], envFrom: [{ configMapRef: { name: "settings" } }] }],
        volumes: [...TLS.volumes, { name: "cache", persistentVolumeClaim: { claimName: "cache" } }],
      },
      { annotations: { "kubeneeds.io/needs": "job/seed" } },
    ),
  ];
  const others = [goose("zoo"), ingress(), configMap("other", {}), object(rbac, "ClusterRole", "view-geese")];
  expect(Object.keys(needsIn([...others, ...backend, EVERYTHING]))).toEqual([
    "goose/zoo",
    "ingress/zoo",
    "configmap/other",
    "clusterrole/view-geese",
  ]);
  expect(plan([...backend, EVERYTHING]).workloads[0].notes).toEqual([
    `it does not wait for its webhook: ${NEED} needs it in order to start`,
  ]);
});

test("one webhook's certificate waits for another webhook, and comes before what waits for the first", () => {
  const certificate = object("certs.example/v1", "Certificate", "cert", { spec: { secretName: "serving" } });
  const certs = [hooks("certs", ["certs.example"], ["*"]), ...operator("certs")];
  const all = [goose("greta"), certificate, ZOO[0], ...operator("zoo", TLS), ...certs];
  expect(needsIn(all)).toEqual({ "goose/greta": NEED, "certificate/cert": "validatingwebhookconfiguration/certs" });
  expect(lastIn(all)).toEqual(["cert", "greta"]);
});

test("two webhooks that admit each other's parts do not wait for each other", () => {
  const all = [
    ...[hooks("a", [""], ["secrets"]), ...operator("a", { volumes: [{ configMap: { name: "for-a" } }] })],
    ...[hooks("b", [""], ["configmaps"]), ...operator("b", { volumes: [{ secret: { secretName: "for-b" } }] })],
    configMap("for-a", {}),
    object("v1", "Secret", "for-b"),
  ];
  expect(needsIn(all)).toEqual({ "configmap/for-a": "validatingwebhookconfiguration/b" });
});

test("what is in a Namespace that waits comes after it", () => {
  const all = [object("v1", "Namespace", "pond"), service("inside", {}, { namespace: "pond" }), ...operator("zoo")];
  expect(lastIn([...all, hooks("zoo", [""], ["namespaces"])])).toEqual(["pond", "inside"]);
});

test("a workload is delayed, unless its pods wait for something else", () => {
  const all = [hooks("zoo", ["apps"], ["deployments"]), ...operator("zoo"), workload("plain")];
  const [, plain, waits] = plan([...all, waiting("web", "wait-for-it db:80")]).workloads;
  expect(plain.change.metadata.annotations).toEqual({ "kubeneeds.io/needs": NEED, "kubeneeds.io/mode": "delay" });
  expect([waits.change.metadata, waits.notes.at(-1)]).toEqual([undefined, expect.stringContaining("one mode")]);
});

test.each([
  [{ namespace: "kube-system" }, "kube-system"],
  [{ labels: { "kubeneeds.io/enabled": "false" } }, 'is not "true"'],
  [{ labels: ["a"] }, "a mistake"],
  [{ annotations: { "kubeneeds.io/mode": "warn" } }, "its mode is warn"],
])("an object with %j is left, with the reason", (metadata, reason) => {
  const [{ change, notes }] = plan([goose("a", metadata), ...ZOO]).workloads;
  expect([change, notes]).toEqual([undefined, [expect.stringContaining(reason)]]);
});

test("a configuration's name that is not valid does not get into a need", () => {
  const [{ change, notes }] = plan([goose("a"), hooks("zoo\njob/x", ["*"], ["*"])]).workloads;
  expect([change, notes]).toEqual([undefined, [expect.stringContaining("is not valid")]]);
});

test("a field of any shape gives a plan", () => {
  const paths = (value, path = []) =>
    Object.entries(typeof value === "object" ? value : {}).flatMap(([key, inner]) => [
      [...path, key],
      ...paths(inner, [...path, key]),
    ]);
  const labelled = { labels: { a: "b" }, annotations: { a: "b" } };
  const selectors = { objectSelector: { matchLabels: { a: "b" } }, matchConditions: [{ expression: "true" }] };
  const unprobed = { ...TLS, containers: [{ name: "zoo", ports: [{ containerPort: 80 }] }] };
  const all = [
    goose("a", labelled),
    hooks("zoo", ["*"], ["*"], selectors),
    ...operator("zoo", unprobed),
    waiting("web", "wait-for-it zoo:80"),
  ];
  // readManifests refuses other shapes for these.
  const isChecked = (path) => /^\d+(\.(apiVersion|kind|metadata(\.name)?))?$/.test(path.join("."));
  for (const path of paths(all).filter((each) => !isChecked(each)))
    for (const value of [null, 7, "text", [null], { a: null }])
      expect(
        plan(
          updated(all, path, () => value),
          { addProbes: true },
        ).workloads,
      ).toEqual(expect.any(Array));
});

test("an object's own needs are kept", () => {
  const [{ change }] = plan([goose("a", { annotations: { "kubeneeds.io/needs": "job/seed" } }), ...ZOO]).workloads;
  expect(change.metadata.annotations).toEqual({ "kubeneeds.io/needs": `job/seed\n${NEED}\n` });
});

describe("an object that cannot be put last does not stop its webhook from being applied", () => {
  const annotated = (key, value) => ({ annotations: { [key]: value } });
  const HELM_4 = annotated("postrenderer.helm.sh/postrender-filename", "a.yaml");
  const rest = [EVERYTHING, ...operator("zoo")];
  const patch = workload(
    "patch",
    { containers: [{ args: ["--webhook-name=zoo"] }] },
    { kind: "Job", metadata: annotated("helm.sh/hook", "post-install") },
  );

  test.each([
    ["files that have it first", [goose("a"), ...rest], "files", true],
    ["files that have it last", [...rest, goose("a")], "files", false],
    ["Kustomize", [...rest, goose("a")], "kustomize", true],
    ["Helm 4 and a built-in kind", [...rest, ingress(HELM_4)], "stream", true],
    ["Helm 4 and a custom kind", [goose("a", HELM_4), ...rest], "stream", false],
    ["a hook", [...rest, goose("a", annotated("helm.sh/hook", "pre-install"))], "stream", true],
    ["an earlier wave", [...rest, goose("a", annotated("argocd.argoproj.io/sync-wave", "-1"))], "stream", true],
    ["Argo CD and a built-in kind", [...rest, ingress(annotated("argocd.argoproj.io/sync-wave", "0"))], "stream", true],
    ["a certificate from a later hook", [ingress(), ...rest, patch], "stream", true],
    ["a certificate from a hook that is not shown", [ingress(), EVERYTHING, ...operator("zoo", TLS)], "stream", true],
  ])("%s", (_, all, order, optional) => {
    expect(Object.values(needsIn(all, { order }))).toEqual([optional ? `${NEED} --optional` : NEED]);
    expect(lastIn(all, { order })).toEqual([]);
  });

  test("and one that stands between the configuration and its backend gets a warning", () => {
    expect(plan([ZOO[0], goose("a"), ...operator("zoo")], { order: "files" }).warnings).toEqual([
      `goose/a is applied before deployment/zoo, which ${NEED} needs in order to start; apply it later`,
    ]);
  });
});
