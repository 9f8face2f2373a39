import { hasAny, vocabulary } from "./words.ts";

/** What must hold before a controller can do its own work. */
const PREREQUISITE = /^(dependenc(y|ies)|deps|prerequisites?|prereqs?|preconditions?|preflight|requirements?)$/;
/** A type that ends in one of these says that something required is in place. */
const IN_PLACE = vocabulary(`fulfilled satisfied met resolved valid validated established connected reachable bound
  authenticated authorized available sufficient compatible quorum quorate`);
/** A whole type that names a step which every such object goes through. `MetricsDeployed` may be about an unused part. */
const OWN_STEP = vocabulary("provisioned deployed initialized bootstrapped");
/** These end bad news too, as in `VulnerabilitiesFound`, so they count only after something that an object reads. */
const PRESENT = vocabulary("found exists exist present");
const INPUT = /^(secret|credential|config|cert|crd|ref|license|source|target|parent|class|issuer|namespace|database)/;
/** `NewReleaseAvailable=False` is the healthy state. */
const OFFER = /^(updates?|upgrades?|new|newer|releases?|patch|patches|versions?|recommendations?)$/;

/** `DependenciesReady`, `PreflightPassed`. When True, these show only that the controller may begin. */
export function namesPrerequisite(words: readonly string[]): boolean {
  return words.some((word) => PREREQUISITE.test(word));
}

/** Whether a condition of this type, when False, says that the object lacks something that it cannot work without. */
export function statesPrerequisite(words: readonly string[]): boolean {
  const last = words.slice(-1);
  if (words.some((word) => OFFER.test(word))) return false;
  if (OWN_STEP.has(words.join(""))) return true;
  if (hasAny(last, PRESENT)) return namesPrerequisite(words) || words.some((word) => INPUT.test(word));
  return (
    hasAny(last, IN_PLACE) ||
    (namesPrerequisite(words) &&
      /(ed|ready|ok|checks?)$/.test(last.join("")) &&
      !/^(changed|updated|skipped)$/.test(last.join("")))
  );
}
