import { planAdoption } from "../../../src/adopt/plan.ts";
import { readWithFile } from "../../../src/adopt/with-file.ts";
import { env, init, keptFor, outcome, outcomeOf, service, until, waiting, workload } from "./support.ts";

const port = (host: string) => until(`nc -z ${host} 80`);
const NEEDS = "kubeneeds.io/needs";
const unprobed = workload("db", { containers: [{ name: "db" }] });

test.each([
  ["db.data", "service/db -n data"],
  ["DB.data.svc.cluster.local.", "service/db -n data"],
  ["db-0.db", "service/db"],
  ["db-0.db-headless.data.svc", "service/db-headless -n data"],
  ["10.96.0.7", "service/known"],
  ["10.1.2.3", "tcp/10.1.2.3:80"],
  ["example.com", "tcp/example.com:80"],
  ["db.eu.example.org", "tcp/db.eu.example.org:80"],
  ["db-2.db", keptFor("any other")],
  ["db.dev", keptFor("unclear")],
  ["localhost", keptFor("only the pod")],
  ["kubernetes.default", keptFor("own network")],
])("the host %s", (host, expected) =>
  expect(outcome(port(host), [service("known", { clusterIP: "10.96.0.7" })])).toEqual(expected),
);

test.each([
  ["has a probe", [service("db"), workload("db")], "service/db"],
  ["has no probe", [service("db"), unprobed], keptFor("deployment/db has no readiness probe")],
  [
    "probes only its sidecar",
    [
      service("db"),
      workload("db", { containers: [{ ports: [{ containerPort: 80 }] }, { readinessProbe: { exec: {} } }] }),
    ],
    keptFor("no readiness probe"),
  ],
  ["has no selector", [service("db", { selector: undefined })], keptFor("no selector")],
  ["publishes unready addresses", [service("db", { publishNotReadyAddresses: true })], keptFor("unready")],
  ["is the workload itself", [service("db", { selector: { app: "web" } })], keptFor("own workload")],
  [
    "is an ExternalName",
    [service("db", { type: "ExternalName", externalName: "db.example.com", selector: undefined })],
    "service/db",
  ],
])("a provider that %s", (_, objects, expected) => expect(outcome(port("db"), objects)).toEqual(expected));

test("a lookup is weaker than the need even without a probe", () => {
  expect(outcome(until("nslookup db"), [service("db"), unprobed])).toBe("service/db");
});

test("any page counts as a health check when the provider's probe requests it", () => {
  const db = workload("db", { containers: [{ readinessProbe: { httpGet: { path: "/odd/page" } } }] });
  expect(outcome(until("curl -f db/odd/page"), [service("db"), db])).toBe("service/db");
});

test("without -n, a provider that names no namespace is still checked", () => {
  const objects = [waiting("web", port("db.shop.svc")), service("db"), unprobed];
  expect(outcomeOf(objects, { namespace: undefined })).toEqual(keptFor("no readiness probe"));
});

test.each([
  ["kube-system", waiting("web", port("db"), { metadata: { namespace: "kube-system" } })],
  ["mode is warn", waiting("web", port("db"), { annotations: { "kubeneeds.io/mode": "warn" } })],
  ["mistake", waiting("web", port("db"), { annotations: { [NEEDS]: "service/a/b" } })],
  [
    "belongs to Kafka main",
    waiting("web", port("db"), { metadata: { ownerReferences: [{ controller: true, kind: "Kafka", name: "main" }] } }),
  ],
  ["pods of a Rollout", waiting("web", port("db"), { kind: "Rollout" })],
  ["only for DaemonSets", waiting("web", "kubeneeds wait pods -l a=b --same-node")],
  ["more than 64", waiting("web", `for n in {1..65}; do wait-for-it db$n:80; done`)],
])("a need that would not hold the pod: %s", (words, web) => expect(outcomeOf([web])).toEqual(keptFor(words)));

test("an object that an earlier init container may create is still waited for in the pod", () => {
  const web = workload("web", {
    initContainers: [init("kubectl apply -f /job.yaml", "make"), init("kubectl wait --for=condition=Complete job/a")],
  });
  expect(planAdoption([web]).workloads[0].kept[1].reason).toContain("may be made by make");
});

describe("deadlocks", () => {
  const pair = (a: string, b: string) =>
    planAdoption([waiting("a", a), waiting("b", b), waiting("c", port("a")), service("a"), service("b")]).workloads;

  test("every container on a cycle stays, and one that only leads to it goes", () => {
    const [a, b, c] = pair(until("nslookup b"), until("nslookup a"));
    expect(a.kept[0].reason).toContain("deployment/a -> service/b -> deployment/b -> service/a -> deployment/a");
    expect([b.removed, c.removed]).toEqual([[], ["wait"]]);
  });

  test("a container that stays for its work still closes a cycle", () => {
    expect(pair(until("nslookup b"), `${port("a")}; ./migrate`)[0].kept[0].reason).toContain("cycle");
  });

  test("a need on a later sync wave stays", () => {
    const late = workload("db", {}, { metadata: { annotations: { "argocd.argoproj.io/sync-wave": "1" } } });
    expect(outcome(port("db"), [service("db"), late])).toEqual(keptFor("lint would refuse"));
  });

  test("a need on a post-install hook stays", () => {
    const job = workload("migrate", {}, { kind: "Job", metadata: { annotations: { "helm.sh/hook": "post-install" } } });
    expect(outcome("wait_for.sh job migrate", [job])).toEqual(keptFor("deadlocks"));
  });
});

test.each([
  [port("db.example.com"), "tcp/db.example.com:80", "db.example.com:80"],
  [until("curl -f https://api.example.com/healthz"), "https://api.example.com/healthz", "api.example.com:443"],
  [until("curl https://api.example.com"), "tcp/api.example.com:443", "api.example.com:443"],
])("--external converts %s", (script, need, allow) => {
  expect(outcomeOf([waiting("web", script)], { external: false })).toEqual(keptFor("--external"));
  expect(planAdoption([waiting("web", script)], { external: true })).toMatchObject({
    allow: [allow],
    workloads: [{ needs: [{ need }] }],
  });
});

test.each([
  ["curl -fk https://api.example.com/healthz", "TLS settings"],
  ["nslookup api.example.com", "only for the name"],
])("--external keeps %s", (check, words) => expect(outcome(until(check))).toEqual(keptFor(words)));

test("volumes that only the container used go with it, and its Role is named", () => {
  const mounts = (...names: string[]) => names.map((name) => ({ name, mountPath: `/${name}` }));
  const web = workload("web", {
    serviceAccountName: "web",
    initContainers: [
      init({ command: ["kubectl", "rollout", "status", "deploy/db"], volumeMounts: mounts("own", "shared") }),
    ],
    containers: [{ volumeMounts: mounts("shared") }],
    volumes: [{ name: "own" }, { name: "shared" }, { name: "idle" }],
  });
  const binding = (name: string) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { name },
    subjects: [{ kind: "ServiceAccount", name }],
    roleRef: { kind: "Role", name: `${name}-reader` },
  });
  const { roles, workloads } = planAdoption([web, binding("web"), binding("other")]);
  expect([roles, workloads[0].change.volumes]).toEqual([["role/web-reader -n default"], ["own"]]);
});

test("a need on a Secret comes with the chart value that it takes", () => {
  expect(planAdoption([waiting("web", until("kubectl get secret a"))]).warnings).toEqual([
    expect.stringContaining("secrets.enabled"),
  ]);
});

test("--with never overwrites an annotation that is malformed", () => {
  const entries = readWithFile("- {match: deploy/web, needs: [job/b]}", "with.yaml");
  expect(() => planAdoption([workload("web", {}, { annotations: { [NEEDS]: ["job/a"] } })], { entries })).toThrow(
    "malformed",
  );
});

test("notes say what is absent, and that the container used to give up", () => {
  expect(
    planAdoption([waiting("web", "for i in 1 2 3; do nc -z db 80 && break; sleep 1; done")]).workloads[0].notes,
  ).toEqual([
    expect.stringContaining("service/db is not in the input"),
    expect.stringContaining("on-timeout: release"),
  ]);
});

test.each([
  ["job/a # first", "job/a # first\nservice/db\n"],
  ['["job/a", "job/b"]', "job/a\njob/b\nservice/db\n"],
  ["svc/db -n default", undefined],
])("the declaration %s is kept", (before, after) => {
  const { change } = planAdoption([waiting("web", port("db"), { annotations: { [NEEDS]: before } })], { mode: "hold" })
    .workloads[0];
  expect(change).toEqual({ annotations: { [NEEDS]: after }, initContainers: ["wait"], volumes: [] });
});

test.each([
  "$HOST",
  "$(HOST)",
  "mysql -h db -uroot -phunter2 -e 'drop a'",
  "psql postgres://a:hunter2@db -f a",
  "PGPASSWORD=hunter2 ./migrate",
  "curl -u a:hunter2 -T a db",
])("no password is printed for %s", (script) => {
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "keys" }, stringData: { HOST: "hunter2" } };
  const container = {
    command: ["sh", "-c", script.startsWith("$") ? port(script) : script],
    env: env({ HOST: { secretKeyRef: { name: "keys", key: "HOST" } } }),
  };
  const reason = outcome(container, [secret]);
  expect(reason).toEqual(keptFor(""));
  expect(reason).not.toContain("hunter2");
});

describe("--mode", () => {
  const MODE = "kubeneeds.io/mode";
  const annotationsOf = (web, mode) => planAdoption([web], { mode }).workloads[0].change?.annotations;

  test("init is the default and is written beside the needs, and hold is not, since it is the gate's default", () => {
    expect(annotationsOf(waiting("web", port("db")))).toEqual({ [NEEDS]: "service/db", [MODE]: "init" });
    expect(annotationsOf(waiting("web", port("db")), "hold")).toEqual({ [NEEDS]: "service/db" });
  });

  test("leaves a workload's own mode, and a workload whose containers stay", () => {
    const own = waiting("web", port("db"), { metadata: { annotations: { [MODE]: "reject-pods" } } });
    expect(annotationsOf(own, "init")).toEqual({ [NEEDS]: "service/db" });
    expect(annotationsOf(waiting("web", "./migrate"), "init")).toBeUndefined();
  });

  test("only init can make a pod with a nodeName wait", () => {
    const web = workload("web", { nodeName: "a", initContainers: [init(port("db"))] });
    expect([outcomeOf([web]), outcomeOf([web], { mode: "hold" })]).toEqual(["service/db", keptFor("nodeName")]);
  });

  test("hold keeps a wait for what the pod's own mount makes", () => {
    const secrets = {
      apiVersion: "secrets-store.csi.x-k8s.io/v1",
      kind: "SecretProviderClass",
      metadata: { name: "app" },
      spec: { secretObjects: [{ secretName: "synced" }] },
    };
    const web = workload("web", {
      initContainers: [init(until("kubectl get secret synced"))],
      containers: [{ volumeMounts: [{ name: "safe", mountPath: "/safe" }] }],
      volumes: [
        { name: "safe", csi: { driver: "secrets-store.csi.k8s.io", volumeAttributes: { secretProviderClass: "app" } } },
      ],
    });
    expect(outcomeOf([web, secrets], { mode: "hold" })).toEqual(keptFor("on a node"));
    expect(outcomeOf([web, secrets])).toBe("secret/synced --for create");
  });
});

describe("--with", () => {
  const objects = [
    waiting("web", "./check-db", { metadata: { labels: { tier: "api" } } }),
    workload("api", {}, { metadata: { labels: { tier: "api" } }, annotations: { "kubeneeds.io/timeout": "5m" } }),
    workload("db"),
  ];
  const plan = (text: string) => planAdoption(objects, { mode: "hold", entries: readWithFile(text, "with.yaml") });

  test("adds needs and settings, removes containers, and keeps what is declared", () => {
    const { workloads, warnings } = plan(`
- match: deployments -l tier=api
  needs: [service/db, job/migrate --same-image]
  timeout: 30m
- match: deploy/web
  remove: [wait]
  onTimeout: release
`);
    const needs = "service/db\njob/migrate --same-image\n";
    expect(workloads.map(({ change }) => change)).toEqual([
      {
        annotations: { [NEEDS]: needs, "kubeneeds.io/timeout": "30m", "kubeneeds.io/on-timeout": "release" },
        initContainers: ["wait"],
        volumes: [],
      },
      { annotations: { [NEEDS]: needs }, initContainers: [], volumes: [] },
    ]);
    expect(warnings).toEqual(['with.yaml:2: deployment/api keeps its own kubeneeds.io/timeout of "5m"']);
  });

  test.each([
    [
      "- match: deployment/web\n- match: deployment/wbe",
      "with.yaml:2: deployment/wbe matches no workload in the input; did you mean deployment/web?",
    ],
    ["- match: deployment/web -n other", "with.yaml:1: deployment/web -n other matches no workload"],
    [
      "- match: deployment/web\n  remove:\n  - wait\n  - check",
      'with.yaml:4: deployment/web has no init container "check"',
    ],
    ["- match: deployment/web\n  needs:\n  - service/a\n  - service/a/b", "with.yaml:4: "],
    ["- match: deployment/web\n  needs: [pods --same-node]", "only for DaemonSets"],
    ["- match: deployment/web\n  timeout: 30", "with.yaml:2: timeout: "],
    ["- match: deployment/web\n  need: [a]", 'with.yaml:2: unknown field "need"; did you mean needs?'],
    ["- needs: [service/a]", "with.yaml:1: match takes"],
    ["match: deployment/web", "with.yaml:1: write a list"],
  ])("refuses %j", (text, message) => expect(() => plan(text)).toThrow(message));
});
