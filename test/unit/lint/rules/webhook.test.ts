import { planAdoption } from "../../../../src/adopt/plan.ts";
import { lint } from "../../../../src/inspect/lint/lint.ts";
import { asHook, db, inWave, NS, service, testRule, waiting, web, webhook, widget } from "../support.ts";

const backend = [service(NS, "db"), db()];
const mesh = webhook("acme.io", "widgets");
const operator = [...backend, mesh];

const object = (apiVersion, kind, name, spec = {}) => ({ apiVersion, kind, metadata: { namespace: NS, name }, spec });
const issuer = object("cert-manager.io/v1", "Issuer", "own");
const certificate = object("cert-manager.io/v1", "Certificate", "serving", {
  secretName: "tls",
  issuerRef: { kind: "Issuer", name: "own" },
});
const claim = object("v1", "PersistentVolumeClaim", "cache");
const volumes = [{ secret: { secretName: "tls" } }, { persistentVolumeClaim: { claimName: "cache" } }];
const mounting = [service(NS, "db"), db(undefined, { podSpec: { volumes } })];

testRule("webhook", {
  warnings: [
    [
      'give it the label kubeneeds.io/enabled: "true" and the need mutatingwebhookconfiguration/mesh',
      [...operator, widget()],
    ],
    ["the webhook admit.acme.io must admit this", [widget(), ...operator]],
    ["must admit this", [...operator, waiting("cm/a", widget())]],
    ["must admit this", [...operator, inWave(0, widget())]],
    ["must admit this", [service(NS, "db"), inWave(1, db()), mesh, inWave(1, widget())]],
    ["give it mode delay", [...backend, webhook("apps", "deployments"), web()]],
    ["it cannot run without it", [service(NS, "db"), webhook("apps", "deployments"), db()]],
  ],
  clean: [
    ["its own Issuer, before it", [issuer, certificate, ...mounting, webhook("cert-manager.io", "*")]],
    ["a need on the configuration", [...operator, waiting("mutatingwebhookconfiguration/mesh", widget())]],
    ["a need on its Service", [...operator, waiting("service/db", widget())]],
    ["a later wave", [...operator, inWave(1, widget())]],
    ["a post-install hook", [...operator, asHook("post-install", widget())]],
    ["a webhook that fails open", [...backend, webhook("acme.io", "widgets", { failurePolicy: "Ignore" }), widget()]],
    ["a webhook for another kind", [...backend, webhook("acme.io", "gadgets"), widget()]],
    [
      "a webhook outside the cluster",
      [webhook("acme.io", "widgets", { clientConfig: { url: "https://a.test" } }), widget()],
    ],
    ["an add-on's own parts before its broad webhook", [widget(), ...backend, webhook("*", "*")]],
    ["pods, which their controller creates again", [...backend, webhook("", "pods"), web("service/db")]],
  ],
});

const other = {
  ...webhook("apps", "*", { clientConfig: { service: { namespace: NS, name: "web" } } }),
  metadata: { name: "other" },
};
const unlessLabelled = (app, configuration) => {
  const objectSelector = { matchExpressions: [{ key: "app", operator: "NotIn", values: [app] }] };
  return { ...configuration, webhooks: [{ ...configuration.webhooks[0], objectSelector }] };
};

test.each([
  ["a catch-all webhook", [webhook("*", "*"), issuer, certificate, claim, ...mounting, widget()], ["widget/w"]],
  [
    "two webhooks that admit each other's servers",
    [unlessLabelled("db", webhook("apps", "*")), unlessLabelled("web", other), ...backend, service(NS, "web"), web()],
    ["deployment/db"],
  ],
])("under %s, lint and adopt tell the same objects to wait", (_, objects, waiters) => {
  const advised = lint(objects, NS).filter(({ message }) => message.includes("give it"));
  const { workloads } = planAdoption(objects, { namespace: NS, webhooks: true });
  expect(advised.map(({ title }) => title)).toEqual(waiters);
  expect(workloads.filter(({ needs }) => needs.length > 0).map(({ workload }) => workload.title)).toEqual(waiters);
});
