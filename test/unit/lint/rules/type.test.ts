import { crd, testRule, web } from "../support.ts";

testRule("type", {
  warnings: [
    ["did you mean service?", [web("servcie/db")]],
    ["did you mean deployment.apps?", [web("deployment.app/db")]],
    ["did you mean widgets.acme.io?", [crd("acme.io", "Widget"), web("widgts.acme.io")]],
    ['no kind "NAMESPACE"; did you mean Namespace?', [{ apiVersion: "v1", kind: "NAMESPACE" }]],
    ["did you mean Deployment in apps/v1?", [{ ...web(), apiVersion: "app/v1" }]],
  ],
  clean: [
    [
      "types that the cluster may have",
      [web("certificate/a, route/b, release/c, issuers, hr/d, services.serving.knative.dev/e")],
    ],
  ],
});
