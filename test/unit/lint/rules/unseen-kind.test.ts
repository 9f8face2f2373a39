import {
  annotated,
  configMap,
  hook,
  inWave,
  labelled,
  MIGRATE,
  needing,
  NS,
  service,
  testRule,
  waiting,
  web,
  widget,
} from "../support.ts";

testRule("unseen-kind", {
  warnings: [
    ['does nothing here without the label kubeneeds.io/enabled: "true"', [needing("job/x", service(NS, "a"))]],
    ["select them with a NeedsPolicy", [needing("cm/a", widget({ size: 3 }))]],
    [
      "move the needs to spec.server.podMetadata.annotations",
      [needing("cm/a", widget({ server: { podMetadata: {} } }))],
    ],
    ["move the needs to spec.template.metadata.annotations", [{ ...web("cm/a"), apiVersion: "acme.io/v1" }]],
    ["without the label", [labelled({ "kubeneeds.io/enabled": "True" }, needing("cm/a", widget()))]],
    // A line that does nothing does not also refuse, or deadlock.
    [
      "without the label",
      [annotated({ "kubeneeds.io/mode": "reject" }, needing("cm/a", widget())), configMap(NS, "a")],
    ],
    ["without the label", [needing(MIGRATE, widget()), hook("post-install")]],
    ["without the label", [needing("cm/a", widget()), inWave(1, configMap(NS, "a"))]],
  ],
  clean: [
    ["a labelled custom resource", [waiting("cm/a", widget())]],
    ["a labelled Service", [waiting("job/x", service(NS, "a"))]],
    [
      "needs on a pod template",
      [{ ...web(undefined, { podAnnotations: { "kubeneeds.io/needs": "cm/a" } }), apiVersion: "acme.io/v1" }],
    ],
  ],
});
