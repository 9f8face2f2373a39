// Which of a user's requests the gate refuses or delays.
import type { Inputs } from "../inputs.ts";
import { type Need, SAME_NODE } from "../steps.ts";
import type { Action } from "../world.ts";
import { ANNOTATION, blocks, type Certainty, type Claim, either, stopsRequests, without } from "./claims.ts";
import type { History } from "./history.ts";
import { coversKinds, declared, forVersion, policiesHere } from "./rules.ts";

/** The sources that refuse or delay a user's request. `rollsBack` if it returns to a revision that has started. */
function claimsOnRequest(action: Action, inputs: Inputs, rollsBack: Certainty = "no"): Claim[] {
  const ofPolicies = (chain: string[], isPod: boolean) =>
    policiesHere(inputs)
      .filter((policy) => coversKinds(policy, chain))
      .filter(({ mode }) => stopsRequests(mode) || (isPod && mode === "reject-pods"))
      .map(({ name, mode, needs }): Claim => ({ source: `policy/${name}`, mode, readings: [needs] }));
  if (action.do === "run-cronjob")
    return forVersion(ofPolicies(["Job"], false), inputs.workloads.CronJob!.manifest.version, inputs);
  if (action.do === "copy" || action.do === "restore") return ofPolicies(["Pod"], true);
  if (action.do !== "apply") return [];

  const { manifest, was } = action;
  const newTemplate = manifest.version !== was?.version;
  const newPod = manifest.kind === "Pod" && !was;
  const terms = declared(manifest.declaration, manifest.templateNeeds, inputs);
  const mode = was && terms.updateMode === "reject" ? "reject" : terms.mode;
  const changed = newTemplate || JSON.stringify(manifest.declaration) !== JSON.stringify(was?.declaration);
  const own = changed && (stopsRequests(mode) || (newPod && mode === "reject-pods"));
  const claims = [
    ...(own ? [{ source: ANNOTATION, mode, readings: [without<Need>(terms.needs, [SAME_NODE])] }] : []),
    ...(newTemplate ? ofPolicies([manifest.kind], newPod) : []),
  ].map((claim) => ({ ...claim, readings: either(rollsBack, [[]], claim.readings) }));
  return forVersion(claims, manifest.version, inputs);
}

/** Whether the gate must refuse or delay the user's request. `after` is the inputs if it does not. */
export function mustStop(action: Action, before: History, after: Inputs): Certainty {
  if (action.do === "copy" || action.do === "restore") {
    // Where the original is in a mode that refuses pods, its copy may be judged as a new pod or as a held one.
    const originals = action.do === "copy" ? [action.pod] : action.pods;
    const ofOriginals = originals.flatMap((pod) => before.claimsOn(pod)).filter(({ mode }) => mode !== "hold");
    return ofOriginals.length > 0 || blocks(claimsOnRequest(action, after), after.met) !== "no" ? "maybe" : "no";
  }
  const rollsBack = action.do === "apply" ? before.rollsBackTo(action.manifest) : "no";
  return blocks(claimsOnRequest(action, after, rollsBack), after.met);
}
