import { asHook, crd, FROM_CHART, inWave, labelled, testRule, waiting, widget } from "../support.ts";

const widgets = crd("acme.io", "Widget");

testRule("crd", {
  errors: [["only in wave 1", [inWave(1, widgets), widget()]]],
  warnings: [
    ["run kubeneeds ensure-crd -f", [widgets, widget(), widget()]],
    ["kubectl looks up every kind", [widget(), widgets]],
    ["kubectl looks up every kind", [widgets, waiting("crd/widgets.acme.io", widget())]],
    ["move the CRD to the chart's crds/", [labelled(FROM_CHART, widgets), labelled(FROM_CHART, widget())]],
    ["Helm looks up this kind", [asHook("pre-install", widgets), widget()]],
  ],
  clean: [
    ["a CRD that is not in the files", [widget()]],
    ["a CRD of another group", [crd("other.io", "Widget"), widget()]],
    ["a CRD from the chart's crds/", [widgets, labelled(FROM_CHART, widget())]],
    ["a resource in a post-install hook", [labelled(FROM_CHART, widgets), asHook("post-install", widget())]],
    ["Argo CD, in one wave", [inWave(1, widget()), inWave(1, widgets)]],
  ],
});
