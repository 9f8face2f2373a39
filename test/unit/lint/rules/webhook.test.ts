import { asHook, db, inWave, NS, service, testRule, waiting, web, webhook, widget } from "../support.ts";

const backend = [service(NS, "db"), db()];
const mesh = webhook("acme.io", "widgets");
const operator = [...backend, mesh];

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
