import {
  annotated,
  configMap,
  db,
  deployment,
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

const INIT = { mode: "init" };
const SCHEDULED = "pods -l app=db --for condition=PodScheduled";
/** `db` waits for `web`, and `spare` waits for nothing. */
const tier = (replicas) => [
  db("deploy/web", { labels: { t: "x" } }),
  deployment(NS, "spare", { labels: { t: "x" }, spec: { replicas } }),
];
const autoscaler = {
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  metadata: { namespace: NS, name: "spare" },
  spec: { scaleTargetRef: { kind: "Deployment", name: "spare" } },
};

testRule("cycle", {
  errors: [
    ["PodScheduled -> deployment/db", [web(SCHEDULED), db("deploy/web")]],
    ["Initialized -> deployment/db", [web("pods -l app=db --for condition=Initialized"), db("deploy/web", INIT)]],
    ["Ready -> deployment/db", [web(`${SCHEDULED} --for condition=Ready`), db("deploy/web", INIT)]],
    ["--min 3 -> deployment/db", [web("pods -l t=x --min 3"), ...tier(2)]],
    ["--min 2 -> deployment/db", [web("deployments -l t=x --min 2"), ...tier(5)]],
    ["deployment/web -> replicasets -l app=web -> deployment/web", [web("replicasets -l app=web")]],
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
    ["a pod in mode init, which is scheduled while it waits", [web(SCHEDULED), db("deploy/web", INIT)]],
    ["the address of such a pod", [web("pods -l app=db --for jsonpath={.status.podIP}"), db("deploy/web", INIT)]],
    ["a --min that pods outside the loop reach", [web("pods -l t=x --min 2"), ...tier(2)]],
    ["a --min that an autoscaler may reach", [web("pods -l t=x --min 2"), ...tier(1), autoscaler]],
    ["a --min that counts on the cluster", [web("pods -l t=x --min 9"), ...tier(2)]],
    ["the mere existence of its own ReplicaSet", [web("replicasets -l app=web --for create")]],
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
