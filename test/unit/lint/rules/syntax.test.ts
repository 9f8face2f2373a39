import { labelled, needing, NS, ours, service, testRule, web, widget } from "../support.ts";

testRule("syntax", {
  errors: [
    ["the name after", [web("service/")]],
    ["did you mean reject?", [web("service/db", { mode: "rejct" })]],
    ["write tcp/HOST:PORT", [web("tcp/db")]],
    ["only for DaemonSets", [web("pods -l a=b --same-node")]],
    ["put | after the colon", [web(["service/db"])]],
    ["spec.needs must be a list of strings", [ours("NeedsPolicy", "p", { needs: "service/db" })]],
    ["not a valid name", [service(NS, "DB")]],
    ["do not nest", [ours("NeedSet", "s", { needs: ["needset/t"] })]],
    ["ready", [ours("ReadinessRule", "r", { group: "a.io", kind: "A", ready: "self.(" })]],
    ['kind "NeedPolicy" is not one of', [ours("NeedPolicy", "p", { needs: ["cm/a"] })]],
    ["as every label is; put it in quotes", [labelled({ "kubeneeds.io/enabled": true }, needing("cm/a", widget()))]],
  ],
  clean: [["an empty declaration", [web("", { mode: "reject" })]]],
});
