import {
  annotated,
  configMap,
  crd,
  cronJob,
  db,
  deployment,
  hook,
  inWave,
  job,
  MIGRATE,
  NS,
  service,
  testRule,
  waiting,
  web,
  webhook,
  widget,
} from "../support.ts";

const MESH = "mutatingwebhookconfiguration/mesh";
const mesh = webhook("acme.io", "widgets");
const agent = (build) => build(NS, "agent", { podSpec: { priorityClassName: "high" } });

testRule("order", {
  errors: [
    ["job/migrate is applied later; use mode hold", [web("job/migrate", { mode: "reject" }), job(NS, "migrate")]],
    ["deployment/db is applied later", [service(NS, "db"), web("service/db", { mode: "delay" }), db()]],
    ["is applied later", [web("crd/widgets.acme.io", { mode: "reject" }), crd("acme.io", "Widget")]],
    [
      "mode delay keeps back widget/w until this is met, but configmap/a is applied later; apply",
      [waiting("cm/a", widget()), configMap(NS, "a")],
    ],
    [
      "mode delay keeps back",
      [annotated({ "kubeneeds.io/mode": "hold" }, waiting("cm/a", widget())), configMap(NS, "a")],
    ],
    [
      "clusterissuer/ca until",
      [waiting(`cm/a -n ${NS}`, { ...widget(), kind: "ClusterIssuer", metadata: { name: "ca" } }), configMap(NS, "a")],
    ],
    ["service/db is applied later", [db(), mesh, waiting(MESH, widget()), service(NS, "db")]],
    ["deployment/db is applied later", [service(NS, "db"), mesh, waiting(`${MESH} --optional`, widget()), db()]],
    [
      "that takes configmap/a, which is applied later",
      [db("cm/a"), waiting("deploy/db", widget()), configMap(NS, "a")],
    ],
    [
      "that takes configmap/a",
      [
        db(undefined, { podSpec: { volumes: [{ configMap: { name: "a" } }] } }),
        waiting("deploy/db", widget()),
        configMap(NS, "a"),
      ],
    ],
    ["give job/migrate an earlier sync wave", [job(NS, "migrate"), inWave(0, web("job/migrate", { mode: "delay" }))]],
    ...[deployment, job, cronJob].map((build) => [
      "/agent is applied later",
      [web("pods -l app=agent --priority-class high", { mode: "reject" }), agent(build)],
    ]),
  ],
  clean: [
    ["hold before its dependency", [web("service/db"), service(NS, "db"), db()]],
    ["reject after its dependency", [service(NS, "db"), db(), web("service/db", { mode: "reject" })]],
    [
      "reject with a pre-install hook, which helm prints last",
      [web(MIGRATE, { mode: "reject" }), hook("pre-install,pre-upgrade")],
    ],
    ["a labelled object after its webhook", [mesh, service(NS, "db"), db(), waiting(MESH, widget())]],
    ["an optional need on what comes later", [waiting(`${MESH} --optional`, widget()), mesh, service(NS, "db"), db()]],
    [
      "a labelled object that only warns",
      [annotated({ "kubeneeds.io/mode": "warn" }, waiting("cm/a", widget())), configMap(NS, "a")],
    ],
    ["Argo CD, which sorts by kind", [inWave(0, web("cm/a", { mode: "reject" })), configMap(NS, "a")]],
    [
      "pods of another priority class",
      [web("pods -l app=agent --priority-class low", { mode: "reject" }), agent(deployment)],
    ],
  ],
});
