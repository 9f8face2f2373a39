import { annotated, configMap, ENABLED, labelled, NS, testRule, waiting, web, widget } from "../support.ts";

testRule("key", {
  warnings: [
    ["did you mean kubeneeds.io/needs?", [annotated({ "kubeneeds.io/need": "service/db" }, web())]],
    ["did you mean kubeneeds.io/needs?", [annotated({ "kubeneed.io/needs": "service/db" }, web())]],
    ["did you mean kubeneeds.io/needs?", [annotated({ "kubeneeds/needs": "service/db" }, web())]],
    ["does nothing in mode delay", [annotated({ "kubeneeds.io/timeout": "5m" }, web("cm/a", { mode: "delay" }))]],
    ["does nothing in mode delay", [annotated({ "kubeneeds.io/timeout": "5m" }, waiting("cm/a", widget()))]],
    ["does nothing without kubeneeds.io/needs", [web(undefined, { mode: "reject" })]],
    ["move it to annotations", [labelled({ "kubeneeds.io/mode": "warn" }, configMap(NS, "c"))]],
    ["move it to labels", [annotated(ENABLED, widget())]],
  ],
  clean: [
    ["other tools' annotations", [annotated({ "kubernetes.io/mode": "a", "kubeflow.org/needs": "b" }, web())]],
    ["the marker", [annotated({ "kubeneeds.io/inherited": "true" }, web())]],
    ["a rollout that stops old pods first", [web("job/a", { spec: { strategy: { type: "Recreate" } } })]],
  ],
});
