// Deadlocks through what Kubernetes, a tool or an operator puts between a need and the workload that meets it.
import { annotated, asHook, configMap, db, hook, inWave, job, NS, service, testRule, web } from "./support.ts";

const SERVICES = [service(NS, "db"), service(NS, "web")];
const renamed = (name, object) => ({ ...object, metadata: { ...object.metadata, name } });
const { labels } = db().spec.template.metadata;
const testPod = asHook("test", { apiVersion: "v1", kind: "Pod", metadata: { namespace: NS, name: "test", labels } });
const early = (object) => annotated({ "helm.sh/hook-weight": "-5" }, asHook("pre-install", object));
const READS = { podSpec: { volumes: [{ name: "settings", configMap: { name: "settings" } }] } };
const settings = configMap(NS, "settings");
const maker = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { namespace: NS, name: "tls" }, spec });
const gone = (selector) => job(NS, "migrate", { needs: `pods -l ${selector} --for delete` });

describe("cycle", () =>
  testRule("cycle", {
    errors: [
      ["service/db -> deployment/db", [...SERVICES, web("service/db"), db("service/web"), testPod]],
      [
        "service/web -> deployment/web",
        [...SERVICES, web("service/db"), db("service/web"), renamed("canary", db(undefined, { replicas: 0 }))],
      ],
      ["endpoints/web -> deployment/web", [...SERVICES, web("endpoints/web")]],
      ["addresses", [...SERVICES, web("endpoints/web --for jsonpath={.subsets[0].addresses}")]],
      ["tcp/db.shop.svc:80 -> deployment/db", [...SERVICES, web("tcp/db.shop.svc:80"), db("service/web")]],
      ["job-name=seed", [web("pods -l job-name=seed"), job(NS, "seed", { needs: "deployment/web" })]],
      ["--for create", [web("deployment/db --for create"), db("deployment/web", { mode: "reject" })]],
      ["a held pod exists too", [web("job/migrate"), gone("app=web")]],
    ],
    clean: [
      [
        "a test pod that needs what needs its labels",
        [web("pods -l app=db"), db(), annotated({ "kubeneeds.io/needs": "deployment/web" }, testPod)],
      ],
      ["a field that the files give", [web("deployment/db --for jsonpath={.spec.replicas}"), db("deployment/web")]],
      [
        "an ExternalName Service, whose selector is ignored",
        [
          { ...SERVICES[0], spec: { ...SERVICES[0].spec, type: "ExternalName" } },
          web("service/db"),
          db("deployment/web"),
        ],
      ],
      ["the last release's pods", [web("job/migrate"), gone("app=web,version=1")]],
      ["pods that are refused, and so do not exist", [web("job/migrate", { mode: "reject-pods" }), gone("app=web")]],
      ["pods in a later wave", [inWave(1, web("job/migrate")), gone("app=web")]],
    ],
  }));

describe("hook", () => {
  const migrate = [early(service(NS, "db")), hook("pre-install", { needs: "service/db" })];
  testRule("hook", {
    errors: [
      ["that takes configmap/settings; Helm waits", [...migrate, early(db(undefined, READS)), settings]],
      ["before it applies configmap/settings", [...migrate, early(db("cm/settings")), settings]],
      ["deployment/db is only a pre-upgrade hook", [...SERVICES, web("service/db"), asHook("pre-upgrade", db())]],
      ["helm --wait --wait-for-jobs", [job(NS, "seed", { needs: "jobs -l version=1" }), hook("post-install")]],
    ],
    clean: [
      ["a hook's own copy of a ConfigMap", [...migrate, early(db(undefined, READS)), settings, early(settings)]],
      ["a Service whose only pod in the files is a test", [...SERVICES, web("service/db"), testPod]],
    ],
  });
});

describe("wave", () => {
  const waitsFor = (object) => [web("secret/tls"), inWave(1, object)];
  testRule("wave", {
    errors: [
      [
        "that takes configmap/settings; Argo CD",
        [...SERVICES, web("service/db"), db(undefined, READS), inWave(1, settings)],
      ],
      ["waits for deployment/db in wave 0", [...SERVICES, web("service/db"), db("cm/settings"), inWave(1, settings)]],
      ["deployment/db in wave 1", [...SERVICES, web("service/db"), inWave(1, db()), testPod]],
      ["http://db.shop.svc", [...SERVICES, web("http://db.shop.svc.cluster.local/health"), inWave(1, db())]],
      ["certificate/tls in wave 1", waitsFor(maker("cert-manager.io/v1", "Certificate", { secretName: "tls" }))],
      ["externalsecret/tls in wave 1", waitsFor(maker("external-secrets.io/v1", "ExternalSecret", {}))],
    ],
    clean: [
      ["a Certificate for another Secret", waitsFor(maker("cert-manager.io/v1", "Certificate", { secretName: "x" }))],
    ],
  });
});
