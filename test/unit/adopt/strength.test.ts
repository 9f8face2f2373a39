// A container stays if its need would be weaker, could never be met, or would lose an effect.
import { editedFiles } from "../../../src/adopt/output/files.ts";
import { kustomizePatches } from "../../../src/adopt/output/kustomize.ts";
import { planAdoption } from "../../../src/adopt/plan.ts";
import { parse, stringify } from "yaml";
import {
  configMap,
  env,
  init,
  keptFor,
  manifestsOf,
  outcome,
  outcomeOf,
  PROBED,
  service,
  until,
  waiting,
  workload,
} from "./support.ts";

describe("a login", () => {
  const server = (variables, more = {}) => [
    service("db", { ports: [1433, 3306, 5432, 5672, 9000, 27017].map((port) => ({ port })) }),
    workload("db", { containers: [{ ...PROBED.containers[0], env: env(variables), ...more }] }),
  ];

  test.each([
    ["psql -h db -U app -d orders -c 'select 1'", "POSTGRES_DB"],
    ["psql -h db orders app -c 'select 1'", "POSTGRESQL_DATABASE"],
    ["psql -h db -U orders -c 'select 1'", "POSTGRES_USER"],
    ["PGDATABASE=orders psql -h db -c 'select 1'", "POSTGRES_DB"],
    ["psql 'host=db dbname = orders' -c 'select 1'", "POSTGRES_DB"],
    ["psql 'postgres://orders:x@db' -c 'select 1'", "POSTGRES_DB"],
    ["wait4x postgresql 'postgres://app:x@db/orders?sslmode=disable'", "POSTGRES_DB"],
    ["mysql -h db -D orders -e 'select 1'", "MYSQL_DATABASE"],
    ["mariadb -h db orders -e 'select 1'", "MARIADB_DATABASE"],
    ["wait4x mysql 'app:x@tcp(db)/orders?tls=true'", "MYSQL_DATABASE"],
    ["clickhouse-client -h db -d orders -q 'select 1'", "CLICKHOUSE_DB"],
    ["mongosh mongodb://app:x@db/orders --eval 'db.version()'", "MONGODB_DATABASE"],
    ["mongosh --host db -u app --authenticationDatabase orders --eval 'db.version()'", "MONGODB_DATABASE"],
    ["mongosh 'mongodb://db/?replicaSet=orders' --eval 'db.version()'", "MONGODB_REPLICA_SET_NAME"],
    ["mongosh --host orders/db:27017 --eval 'db.version()'", "MONGODB_REPLICA_SET_NAME"],
    ["wait4x mongodb 'mongodb://db/?replicaset=orders'", "MONGODB_REPLICA_SET_NAME"],
    ["wait4x rabbitmq amqp://app:x@db/orders", "RABBITMQ_DEFAULT_VHOST"],
    [
      ". /opt/bitnami/scripts/libos.sh; echo 'select 1' | postgresql_remote_execute db 5432 orders",
      "POSTGRES_DATABASE",
    ],
  ])("by %s converts only with the server's %s", (check, variable) => {
    expect(outcome(until(check), server({ [variable]: "orders" }))).toBe("service/db");
    expect(outcome(until(check), server({ [variable]: "other" }))).toEqual(keptFor('"orders", which no server'));
    expect(outcome(until(check))).toEqual(keptFor('"orders", which no server'));
  });

  test.each([
    ["psql -h db -U app -l", "service/db"],
    ["wait4x rabbitmq amqp://db/%2F", "service/db"],
    ["mongosh 'mongodb://root:x@db/orders?authSource=admin' --eval 'db.version()'", "service/db"],
    ["sqlcmd -S db -d master -Q 'select 1'", "service/db"],
    ["sqlcmd -S db -d orders -Q 'select 1'", keptFor("no server")],
    ["psql -h db -d $(cat /etc/name) -c 'select 1'", keptFor("name is not in the input")],
    ["psql -h pg.example.com -d orders -c 'select 1'", keptFor("no server")],
  ])("by %s", (check, expected) => expect(outcome(until(check), server({}))).toEqual(expected));

  test("to a database that the server's first-start script creates converts", () => {
    const db = workload("db", {
      containers: [
        { ...PROBED.containers[0], volumeMounts: [{ name: "sql", mountPath: "/docker-entrypoint-initdb.d" }] },
      ],
      volumes: [{ name: "sql", configMap: { name: "sql" } }],
    });
    const others = [
      service("db", { ports: [{ port: 5432 }] }),
      db,
      configMap("sql", { "a.sql": "-- CREATE DATABASE old;\nCREATE DATABASE orders;" }),
    ];
    expect(outcome(until("psql -h db -d orders -c 'select 1'"), others)).toBe("service/db");
    expect(outcome(until("psql -h db -d old -c 'select 1'"), others)).toEqual(keptFor("no server"));
  });
});

test.each([
  ["pg_isready -d postgresql://a.example.com/app -p 6432", "a.example.com:6432"],
  ["pg_isready -d postgresql://a.example.com:1/app -p 6432 -h b.example.com", "a.example.com:1"],
  ["PGPORT=2 pg_isready -d postgresql://a.example.com", "a.example.com:2"],
  ["pg_isready -d 'postgresql:///app?host=a.example.com&port=3'", "a.example.com:3"],
  ["pg_isready -d postgresql:///app -h a.example.com", "a.example.com:5432"],
  ["PGHOSTADDR=192.0.2.1 pg_isready -h db", "192.0.2.1:5432"],
  ["pg_isready -d 'host=db hostaddr=192.0.2.1'", "192.0.2.1:5432"],
  ["clickhouse-client -h a.example.com --secure -q 'select 1'", "a.example.com:9440"],
  ["clickhouse-client -h a.example.com --secure --port 4 -q 'select 1'", "a.example.com:4"],
  ["redis-cli -u rediss://a.example.com -p 6380 ping", "a.example.com:6380"],
  ["mongosh a.example.com/app --port 5 --eval 'db.version()'", "a.example.com:5"],
  ["CQLSH_PORT=6 cqlsh a.example.com -e 'describe cluster'", "a.example.com:6"],
  ["MYSQL_TCP_PORT=7 mysqladmin ping -h a.example.com", "a.example.com:7"],
  ["wait4x rabbitmq amqps://a.example.com", "a.example.com:5671"],
  ["wait4x http https://a.example.com --no-redirect", "a.example.com:443"],
])("%s needs tcp/%s", (check, address) => expect(outcome(until(check))).toBe(`tcp/${address}`));

describe("an outside page", () => {
  const URL = "https://a.example.com";
  const code = (path) => `$(curl -so /dev/null -w %{http_code} ${URL}${path})`;

  test.each([
    [`curl -fL ${URL}/healthz`, "follows redirects"],
    [`wget --spider ${URL}/healthz`, "follows redirects"],
    [`dockerize -wait ${URL}/healthz`, "follows redirects"],
    [`wait4x http ${URL}/healthz --expect-status-code 200`, "follows redirects"],
    [`wait4x http ${URL}/healthz --no-redirect`, "an error status"],
    [`curl -f ${URL}/`, "accepts a redirect"],
    [`[[ ${code("/login")} =~ ^[23] ]]`, "accepts a redirect"],
    [`curl -s ${URL}/healthz`, "an error status"],
    [`[ ${code("/healthz")} != 000 ]`, "an error status"],
    [`case ${code("/")} in 200|401) true;; *) false;; esac`, "an error status"],
    [`curl -sI ${URL}/healthz | grep HTTP`, "an error status"],
    [`https_proxy=http://proxy:3128 curl ${URL}`, "a proxy"],
    [`SSL_CERT_FILE=/ca.pem curl -f ${URL}/healthz`, "TLS settings"],
  ])("stays for %s", (check, words) => expect(outcome(until(check))).toEqual(keptFor(words)));

  test.each([
    [`[ ${code("/")} = 200 ]`, URL],
    [`curl -s ${URL}/health | grep -q UP`, `${URL}/health`],
  ])("converts for %s", (check, need) => expect(outcome(until(check))).toBe(need));
});

describe("a Service that may have no pod", () => {
  const scaler = (apiVersion, kind, spec, name = "idle") => ({ apiVersion, kind, metadata: { name }, spec });
  const keda = (spec) => scaler("keda.sh/v1alpha1", "ScaledObject", { scaleTargetRef: { name: "db" }, ...spec });
  const db = [service("db"), workload("db")];

  test.each([
    ["no replicas", [service("db"), workload("db", {}, { spec: { replicas: 0 } })]],
    ["KEDA", [...db, keda({})]],
    ["KEDA's idle count", [...db, keda({ minReplicaCount: 2, idleReplicaCount: 0 })]],
    [
      "KEDA's HTTP add-on",
      [scaler("http.keda.sh/v1alpha1", "HTTPScaledObject", { scaleTargetRef: { service: "db" } })],
    ],
    ["Knative", [scaler("serving.knative.dev/v1", "Service", {}, "db")]],
    ["idling", [service("db", {}, { annotations: { "idling.alpha.openshift.io/idled-at": "" } })]],
  ])("by %s is still asked", (_, objects) =>
    expect(outcome(until("curl -f db/healthz"), objects)).toEqual(keptFor("wake")),
  );

  test("is not one that KEDA keeps up", () => {
    expect(outcome(until("curl -f db/healthz"), [...db, keda({ minReplicaCount: 1 })])).toBe("service/db");
  });
});

test("listing a custom type needs its CRD, if the input shows that name", () => {
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "ducks.zoo.example" },
  };
  expect(outcome(until("kubectl get ducks.zoo.example"), [crd])).toBe("customresourcedefinition/ducks.zoo.example");
  expect(outcome(until("kubectl get walrus.zoo.example"), [crd])).toEqual(keptFor("CRD's name"));
});

describe("a Service whose ready endpoint may not be the one that answers", () => {
  const sharing = (name, container) => {
    const { spec, ...rest } = workload("db", { containers: [{ name, ...container }] });
    return { ...rest, metadata: { name }, spec };
  };
  const check = until("nc -z db 80");

  test("since it keeps traffic on the node", () => {
    expect(outcome(check, [service("db", { internalTrafficPolicy: "Local" })])).toEqual(keptFor("caller's node"));
  });

  test("since it also selects a workload without the port", () => {
    const server = sharing("server", { ...PROBED.containers[0], ports: [{ containerPort: 80 }] });
    expect(outcome(check, [service("db"), server, sharing("worker", PROBED.containers[0])])).toEqual(
      keptFor("also selects"),
    );
    const unprobed = [waiting("web", check), service("db"), sharing("server", {}), sharing("worker", {})];
    expect(outcomeOf(unprobed, { addProbes: true })).toEqual(keptFor("cannot tell"));
  });
});

test("k8s-wait-for stays where the pods are a Job's", () => {
  expect(outcome("wait_for.sh pod -lapp=seed", [workload("seed", {}, { kind: "Job" })])).toEqual(keptFor("completed"));
  expect(outcome("wait_for.sh pod -lapp=seed", [workload("seed")])).toBe("pods -l app=seed");
});

test.each([
  [{ csi: { driver: "secrets-store.csi.k8s.io" } }, [], keptFor("csi volume")],
  [{ persistentVolumeClaim: { claimName: "a" } }, [], keptFor("may have an effect")],
  [{ csi: { driver: "secrets-store.csi.k8s.io" } }, [{ name: "v", mountPath: "/v" }], "service/db"],
  [{ emptyDir: {} }, [], "service/db"],
])("a mount of %j, beside the app's mounts %j", (source, volumeMounts, expected) => {
  const container = init({ command: ["wait-for-it", "db:80"], volumeMounts: [{ name: "v", mountPath: "/v" }] });
  const spec = { initContainers: [container], containers: [{ volumeMounts }], volumes: [{ name: "v", ...source }] };
  expect(outcomeOf([workload("web", spec)])).toEqual(expected);
});

test("a wait after a container that changes the cluster stays", () => {
  const web = workload("web", {
    initContainers: [init("kubectl scale deploy db --replicas 1", "up"), init("wait-for-it db:80")],
  });
  expect(planAdoption([web, service("db"), workload("db")]).workloads[0].kept[1].reason).toContain("may be made by up");
});

describe("--add-probes", () => {
  const db = (...containers) => workload("db", { containers });
  const ports = (...all) => service("db", { ports: all });
  const web = (port, name = "web") => waiting(name, `wait-for-it db:${port}`);
  const probesIn = (objects, addProbes = true) =>
    planAdoption(objects, { addProbes }).workloads.flatMap(({ change }) => change?.probes ?? []);

  test("is offered, and changes nothing until it is given", () => {
    const plan = planAdoption([web(80), service("db"), db({ name: "db" })]);
    expect(plan).toMatchObject({
      lackingProbes: 1,
      workloads: [{ kept: [{ reason: expect.stringContaining("--add-probes") }] }],
    });
    expect(plan.workloads.filter(({ change }) => change)).toEqual([]);
  });

  test.each([
    ["the Service's port", 80, service("db"), "side", 80],
    ["its targetPort", 80, ports({ port: 1 }, { port: 80, targetPort: 5432 }), "main", 5432],
    ["a named port", 80, ports({ port: 80, targetPort: "sql" }), "main", 5432],
    ["a headless Service's port", 5432, service("db", { clusterIP: "None" }), "main", 5432],
    ["the only port, for one from a Secret", "$(cat /port)", ports({ port: 5432 }), "main", 5432],
  ])("probes %s", (_, waited, front, container, port) => {
    const provider = db({ name: "side" }, { name: "main", ports: [{ name: "sql", containerPort: 5432 }] });
    expect(probesIn([web(waited), web(waited, "api"), front, provider])).toEqual([{ container, port }]);
  });

  test.each([
    ["a port that the Service lacks", [web(81), service("db"), db({ name: "db" })]],
    ["a port name that no container has", [web(80), ports({ port: 80, targetPort: "sql" }), db({ name: "db" })]],
    [
      "two ports of one container",
      [waiting("web", "wait4x tcp db:1 db:2"), ports({ port: 1 }, { port: 2 }), db({ name: "db" })],
    ],
    ["a container that stays", [waiting("web", "wait-for-it db:80; ./migrate"), service("db"), db({ name: "db" })]],
  ])("adds none for %s", (_, objects) => {
    expect(probesIn(objects)).toEqual([]);
    expect(outcomeOf(objects, { addProbes: true })).toEqual(keptFor(""));
    expect(planAdoption(objects).lackingProbes).toBe(0);
  });

  test("is written to files and to patches", async () => {
    const objects = [web(80), service("db"), db({ name: "db", image: "db:1" })];
    const manifests = await manifestsOf(objects.map((each) => stringify(each)).join("---\n"));
    const plan = planAdoption(
      manifests.map(({ object }) => object),
      { addProbes: true },
    );
    const readinessProbe = { tcpSocket: { port: 80 }, periodSeconds: 2 };
    const [waiter, , provider] = [...editedFiles(manifests, plan).values()][0].after
      .split("---\n")
      .map((each) => parse(each));
    expect(waiter.spec.template.metadata.annotations["kubeneeds.io/needs"]).toBe("service/db");
    expect(provider).toEqual(db({ name: "db", image: "db:1", readinessProbe }));
    const { patch } = parse(kustomizePatches(plan)).patches.at(-1);
    expect(parse(patch).spec.template.spec).toEqual({ containers: [{ name: "db", readinessProbe }] });
  });
});
