import {
  annotated,
  configMap,
  db,
  NS,
  ours,
  RELEASES,
  service,
  statefulSet,
  testRule,
  waiting,
  web,
  webhook,
  widget,
} from "../support.ts";

const BOUND = "--for jsonpath={.status.phase}=Bound";
const DEFAULT = { "storageclass.kubernetes.io/is-default-class": "true" };
const MOUNTS = { podSpec: { volumes: [{ csi: { volumeAttributes: { secretProviderClass: "vault" } } }] } };
const CLAIMS = { podSpec: { volumes: [{ persistentVolumeClaim: { claimName: "data" } }] } };
const vault = {
  apiVersion: "secrets-store.csi.x-k8s.io/v1",
  kind: "SecretProviderClass",
  metadata: { namespace: NS, name: "vault" },
  spec: { secretObjects: [{ secretName: "login" }] },
};
const zonal = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "zonal" },
  volumeBindingMode: "WaitForFirstConsumer",
};
const claim = (spec) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { namespace: NS, name: "data" },
  spec,
});

testRule("cycle", {
  errors: [
    [
      "deployment/web -> svc/db -> deployment/db -> pods -l app=web -> deployment/web",
      [web("svc/db"), service(NS, "db"), db("pods -l app=web")],
    ],
    ["deployment/web -> service/web -> deployment/web", [service(NS, "web"), web("service/web")]],
    [
      "deployment/web -> deploy/db",
      [ours("NeedSet", "s", { needs: ["deploy/db"] }), web("needset/s"), db("deploy/web")],
    ],
    [
      "-> mutatingwebhookconfiguration/mesh -> deployment/db",
      [webhook("acme.io", "issuers"), service(NS, "db"), db("mutatingwebhookconfiguration/mesh")],
    ],
    ["deployment/web -> widget/w -> deploy/web -> deployment/web", [web("widget/w"), waiting("deploy/web", widget())]],
    [
      "deployment/web -> secret/login -> deployment/web; secret/login is written only when a pod mounts secretproviderclass/vault",
      [vault, web("secret/login", MOUNTS)],
    ],
    ["deployment/web -> secret/login -> deployment/db", [vault, web("secret/login"), db("deploy/web", MOUNTS)]],
    [
      "storageclass/zonal is WaitForFirstConsumer",
      [zonal, claim({ storageClassName: "zonal" }), web(`pvc/data ${BOUND}`, CLAIMS)],
    ],
    ["pvc/data is bound only when", [annotated(DEFAULT, zonal), claim({}), web(`pvc/data ${BOUND}`, CLAIMS)]],
    [
      "pvc/data-db-0 is bound only when",
      [
        zonal,
        statefulSet(NS, "db", {
          needs: `pvc/data-db-0 ${BOUND}`,
          spec: { volumeClaimTemplates: [claim({ storageClassName: "zonal" })] },
        }),
      ],
    ],
  ],
  clean: [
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
    ["another workload that mounts the class", [vault, web("secret/login", MOUNTS), db(undefined, MOUNTS)]],
    [
      "a Secret that the files hold too",
      [vault, { ...configMap(NS, "login"), kind: "Secret" }, web("secret/login", MOUNTS)],
    ],
    ["a claim's default test", [zonal, claim({ storageClassName: "zonal" }), web("pvc/data", CLAIMS)]],
    [
      "a class that binds at once",
      [
        { ...zonal, volumeBindingMode: "Immediate" },
        claim({ storageClassName: "zonal" }),
        web(`pvc/data ${BOUND}`, CLAIMS),
      ],
    ],
  ],
});
