import fc from "fast-check";
import { lint } from "../../../src/inspect/lint/lint.ts";
import { configMap, crd, cronJob, deployment, job, service } from "../../cluster/support/builders.ts";

const NS = "shop";
const web = (needs, options = {}) => deployment(NS, "web", { needs, ...options });
const db = (needs, options = {}) => deployment(NS, "db", { needs, ...options });
const hook = (when, options = {}, name = "migrate") =>
  job(NS, name, {
    labels: { version: "1" },
    ...options,
    annotations: { "helm.sh/hook": when, ...options.annotations },
  });
const ours = (kind, name, spec) => ({ apiVersion: "kubeneeds.io/v1alpha1", kind, metadata: { name }, spec });
const injector = (resource) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "MutatingWebhookConfiguration",
  metadata: { name: "mesh" },
  webhooks: [{ clientConfig: { service: { namespace: NS, name: "db" } }, rules: [{ resources: [resource] }] }],
});
const annotated = (annotations) => web(undefined, { annotations });
const database = (spec: object) => ({
  apiVersion: "acme.io/v1",
  kind: "Database",
  metadata: { name: "d", annotations: { "kubeneeds.io/needs": "cm/a" } },
  spec,
});
const MIGRATE = "job/migrate -l version=1";
const RELEASES = { "kubeneeds.io/timeout": "1m", "kubeneeds.io/on-timeout": "release" };

test.each([
  ["syntax", "the name after", [web("service/")]],
  ["syntax", "did you mean reject?", [web("service/db", { mode: "rejct" })]],
  ["syntax", "write tcp/HOST:PORT", [web("tcp/db")]],
  ["syntax", "only for DaemonSets", [web("pods -l a=b --same-node")]],
  ["syntax", "put | after the colon", [web(["service/db"])]],
  ["syntax", "spec.needs must be a list of strings", [ours("NeedsPolicy", "p", { needs: "service/db" })]],
  ["syntax", "not a valid name", [service(NS, "DB")]],
  ["syntax", "do not nest", [ours("NeedSet", "s", { needs: ["needset/t"] })]],
  ["syntax", "ready", [ours("ReadinessRule", "r", { group: "a.io", kind: "A", ready: "self.(" })]],
  ["key", "did you mean kubeneeds.io/needs?", [annotated({ "kubeneeds.io/need": "service/db" })]],
  ["key", "did you mean kubeneeds.io/needs?", [annotated({ "kubeneed.io/needs": "service/db" })]],
  ["key", "did you mean kubeneeds.io/needs?", [annotated({ "kubeneeds/needs": "service/db" })]],
  [
    "key",
    "does nothing in mode delay",
    [annotated({ "kubeneeds.io/needs": "cm/a", "kubeneeds.io/mode": "delay", "kubeneeds.io/timeout": "5m" })],
  ],
  ["key", "does nothing without kubeneeds.io/needs", [annotated({ "kubeneeds.io/mode": "reject" })]],
  ["key", "move it to annotations", [{ ...configMap(NS, "c"), metadata: { labels: { "kubeneeds.io/mode": "warn" } } }]],
  [
    "key",
    "does nothing on a Service",
    [{ ...service(NS, "a"), metadata: { name: "a", annotations: { "kubeneeds.io/needs": "job/x" } } }],
  ],
  ["type", "did you mean service?", [web("servcie/db")]],
  ["type", "did you mean deployment.apps?", [web("deployment.app/db")]],
  ["type", "did you mean widgets.acme.io?", [crd("acme.io", "Widget"), web("widgts.acme.io")]],
  [
    "cycle",
    "deployment/web -> svc/db -> deployment/db -> pods -l app=web -> deployment/web",
    [web("svc/db"), service(NS, "db"), db("pods -l app=web")],
  ],
  ["cycle", "deployment/web -> service/web -> deployment/web", [service(NS, "web"), web("service/web")]],
  [
    "cycle",
    "deployment/web -> deploy/db",
    [ours("NeedSet", "s", { needs: ["deploy/db"] }), web("needset/s"), db("deploy/web")],
  ],
  [
    "cycle",
    "-> mutatingwebhookconfiguration/mesh -> deployment/db",
    [injector("issuers"), service(NS, "db"), db("mutatingwebhookconfiguration/mesh")],
  ],
  ["order", "job/migrate is applied later", [web("job/migrate", { mode: "reject" }), job(NS, "migrate")]],
  ["order", "deployment/db is applied later", [service(NS, "db"), web("service/db", { mode: "delay" }), db()]],
  ["order", "is applied later", [web("crd/widgets.acme.io", { mode: "reject" }), crd("acme.io", "Widget")]],
  ["hook", "post-install hook, which helm --wait", [hook("post-install, post-upgrade"), web(MIGRATE)]],
  ["hook", "the upgrade deadlocks", [web(MIGRATE), hook("pre-install,post-upgrade")]],
  ["hook", "Helm waits for this hook", [service(NS, "db"), hook("pre-install", { needs: "service/db" })]],
  ["stale-job", "no version label", [web("job/migrate"), hook("pre-upgrade")]],
  ["stale-job", "no version label", [web("job/migrate -l app=migrate"), hook("pre-upgrade")]],
  ["stale-job", "write job/migrate --same-image", [web("job/migrate"), hook("pre-upgrade")]],
  [
    "stale-job",
    "the label version=1 is hard-coded",
    [web(MIGRATE, { image: "app:2" }), hook("pre-upgrade", { image: "app:2" })],
  ],
  [
    "stale-job",
    "the Job runs no image of deployment/web",
    [web("job/migrate"), hook("pre-upgrade", { image: "sql:9" })],
  ],
  ["type", 'no kind "NAMESPACE"; did you mean Namespace?', [{ apiVersion: "v1", kind: "NAMESPACE" }]],
  ["type", "did you mean Deployment in apps/v1?", [{ ...web(), apiVersion: "app/v1" }]],
  ["syntax", 'kind "NeedPolicy" is not one of', [ours("NeedPolicy", "p", { needs: ["cm/a"] })]],
  ["unseen-kind", "does not see a Database.acme.io", [database({})]],
  ["unseen-kind", "or select them with a NeedsPolicy", [database({ size: 3 })]],
  ["unseen-kind", "move it to spec.server.podMetadata.annotations", [database({ server: { podMetadata: {} } })]],
  ["unseen-kind", "move it to spec.template.metadata.annotations", [{ ...web("cm/a"), apiVersion: "acme.io/v1" }]],
  ["labels", "does not carry the labels version=3", [web("job/migrate -l version=3"), hook("pre-upgrade")]],
  ["hold-too-late", "use mode reject-pods", [web("mutatingwebhookconfiguration/mesh")]],
  ["hold-too-late", "a ResourceQuota acts", [ours("NeedsPolicy", "p", { needs: ["quota"] })]],
  [
    "deadline",
    "activeDeadlineSeconds (60)",
    [job(NS, "j", { needs: "service/db", spec: { activeDeadlineSeconds: 60, suspend: true } })],
  ],
])("%s: %s", (rule, words, objects) => {
  expect(lint(objects, "default")).toMatchObject([{ rule, message: expect.stringContaining(words) }]);
});

test.each([deployment, job, cronJob].map((build) => build(NS, "agent")))(
  "--priority-class finds the pods of a $kind",
  (maker) => {
    (maker.spec.jobTemplate ?? maker).spec.template.spec.priorityClassName = "high";
    const rulesFor = (name: string) =>
      lint([web(`pods -l app=agent --priority-class ${name}`, { mode: "reject" }), maker], NS).map(({ rule }) => rule);
    expect([rulesFor("high"), rulesFor("low")]).toEqual([["order"], []]);
  },
);

test.each([
  [
    "types that the cluster may have",
    [web("certificate/a, route/b, release/c, issuers, hr/d, services.serving.knative.dev/e")],
  ],
  [
    "other tools' annotations",
    [annotated({ "kubernetes.io/mode": "a", "kubeflow.org/needs": "b", "kubeneeds.io/inherited": "true" })],
  ],
  ["an empty declaration", [web("", { mode: "reject" })]],
  ["hold before its dependency", [web("service/db"), service(NS, "db"), db()]],
  ["reject after its dependency", [service(NS, "db"), db(), web("service/db", { mode: "reject" })]],
  [
    "reject with a pre-install hook, which helm prints last",
    [web(MIGRATE, { mode: "reject" }), hook("pre-install,pre-upgrade")],
  ],
  [
    "a hook after the hook it needs",
    [hook("post-install", { needs: MIGRATE, annotations: { "helm.sh/hook-weight": "5" } }, "a"), hook("post-install")],
  ],
  ["a CronJob, which helm does not wait for", [cronJob(NS, "c", { needs: MIGRATE }), hook("post-install")]],
  ["a hook Job tied by its image", [web("job/migrate --same-image"), hook("pre-upgrade")]],
  [
    "a version label that is the image's tag",
    [web(MIGRATE, { image: "hub:5000/app:v1-alpine@sha256:ab" }), hook("pre-upgrade", { image: "sql:9" })],
  ],
  [
    "a hook Job labelled by revision",
    [web("job/migrate -l revision=7"), hook("pre-upgrade", { labels: { revision: "7" } })],
  ],
  [
    "a declaration on a custom resource's pod template",
    [{ ...web(undefined, { podAnnotations: { "kubeneeds.io/needs": "cm/a" } }), apiVersion: "acme.io/v1" }],
  ],
  ["a hook Job named by version", [web("job/migrate-1-4-0"), hook("pre-upgrade", {}, "migrate-1-4-0")]],
  ["the same names in another namespace", [web("deploy/db -n other"), db("deploy/web")]],
  ["a loop that warn breaks", [web("deploy/db", { mode: "warn" }), db("deploy/web")]],
  ["a loop that a timeout breaks", [web("deploy/db", { annotations: RELEASES }), db("deploy/web")]],
  ["a loop of mere existence", [web("deploy/db --for create"), service(NS, "web"), db("service/web --for create")]],
  [
    "a Service with a backend outside the loop",
    [
      service(NS, "all", { selector: { t: "x" } }),
      web("svc/all", { labels: { t: "x" } }),
      db(undefined, { labels: { t: "x" } }),
    ],
  ],
  ["reject-pods on an injector", [injector("pods"), web("mutatingwebhookconfiguration/mesh", { mode: "reject-pods" })]],
  [
    "a deadline that outlasts the hold",
    [job(NS, "j", { needs: "svc/db", annotations: RELEASES, spec: { activeDeadlineSeconds: 600, suspend: true } })],
  ],
])("clean: %s", (_name, objects) => {
  expect(lint(objects, "default")).toEqual([]);
});

test("a finding points at the field and the line that it is about", () => {
  const objects = [
    configMap(NS, "c"),
    web("job/a", { podAnnotations: { "kubeneeds.io/needs": "# why\njob/\nservcie/b" } }),
  ];
  const path = ["spec", "template", "metadata", "annotations", "kubeneeds.io/needs"];
  expect(lint(objects, NS)).toMatchObject([
    { index: 1, path, inner: 2 },
    { index: 1, path, inner: 3 },
  ]);
});

test("no shape of a field makes it throw", () => {
  const bundle = [
    web("service/db, job/migrate -l version=1, needset/s, widgets, mutatingwebhookconfiguration/mesh", {
      mode: "reject",
    }),
    ...[service(NS, "db"), db("pods -l app=web"), hook("post-install"), injector("pods"), crd("acme.io", "Widget")],
    ...[ours("NeedSet", "s", { needs: ["deploy/db"] }), ours("NeedsPolicy", "p", { needs: ["quota"], mode: "hold" })],
  ];
  // The reader of files vouches for these.
  const vouched = (path) => /^\d+(,(apiVersion|kind|metadata(,name|,namespace)?))?$/.test(String(path));
  const paths = (value, path) => [
    path,
    ...(typeof value === "object" ? Object.keys(value).flatMap((key) => paths(value[key], [...path, key])) : []),
  ];
  const fields = paths(bundle, []).filter((path) => path.length > 0 && !vouched(path));
  fc.assert(
    fc.property(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 2 }), (path, value) => {
      const objects = structuredClone(bundle);
      path.slice(0, -1).reduce((parent, key) => parent[key], objects)[path.at(-1)] = value;
      expect(lint(objects, NS).length).toBeGreaterThan(0);
    }),
    { seed: 6, numRuns: 1000 },
  );
});
