import { subjectOf } from "../../../src/admission/subject.ts";
import { bindings } from "../../../src/core/binding/bindings.ts";
import { decide } from "../../../src/core/binding/decide.ts";
import { readPolicy } from "../../../src/core/policies/needs-policy.ts";
import { deployment, pod } from "../../cluster/support/builders.ts";

const labels = { "velero.io/restore-name": "restore" };
const own = { labels, needs: "configmap/a", mode: "reject" };
const rollout = (options) => ({ ...deployment("ns", "web", options), kind: "Rollout" });
const GROUPS = { Pod: "", Deployment: "apps", Rollout: "argoproj.io" };

/** With every need unmet. */
function outcomeOf(object, spec, oldObject) {
  const kind = { group: GROUPS[object.kind], kind: object.kind };
  const request = {
    kind,
    namespace: "ns",
    operation: oldObject ? "UPDATE" : "CREATE",
    userInfo: {},
    object,
    oldObject,
  };
  const { self, situation } = subjectOf(request, [{ group: "argoproj.io", kind: "Rollout" }]);
  const all = spec
    ? [readPolicy({ metadata: { name: "p" }, spec: { needs: ["configmap/b"], mode: "reject", ...spec } })]
    : [];
  const judged = bindings({ namespace: "ns", chain: [self], situation }, { all, since: () => 0 }).map((binding) => ({
    ...binding,
    unmet: binding.needs.map((need) => ({ need, state: "missing", reason: "not found" })),
  }));
  const { outcome, heldBy } = decide(judged, situation);
  return heldBy.length > 0 ? "hold" : outcome;
}

test.each([
  ["a workload by its annotations", "admit", deployment("ns", "web", own)],
  ["a malformed declaration", "admit", deployment("ns", "web", { ...own, needs: "a --b" })],
  ["a pod with a malformed declaration", "hold", pod("ns", "web", { ...own, needs: "a --b" })],
  ["an added kind by its annotations", "admit", rollout(own)],
  ["an added kind whose pods the policy holds", "admit", rollout({ labels }), { kinds: ["Rollout", "Pod"] }],
  ["an added kind whose pods the policy would miss", "refuse", rollout({ labels }), { kinds: ["Rollout"] }],
  ["a workload whose template has not been labelled", "refuse", deployment("ns", "web", { labels }), {}],
  ["a pod with a node", "refuse", pod("ns", "web", { labels, podSpec: { nodeName: "a" } }), {}],
  ["a later update", "refuse", deployment("ns", "web", own), undefined, deployment("ns", "web")],
])("with Velero's label, %s gives %s", (_name, expected, object, ...rest) => {
  expect(outcomeOf(object, ...rest)).toBe(expected);
});
