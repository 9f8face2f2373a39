import { type Entry, field, is, list, NO_OBJECTION, oneOf, READY, rules, wanting } from "./expressions.ts";

const promoted = (of: string) =>
  `${of}.?active.?dry.?sha.orValue('') != '' && ${of}.active.dry.sha == ${of}.?proposed.?dry.?sha.orValue('')`;

/** Argo, Flux, Flagger, Karmada, OLM and Crossplane. */
export const DELIVERY: Entry[] = [
  // Drift leaves an Application usable. But resources that do not exist do not affect its health, so an Application
  // that was never synced, or could not be compared, is Healthy too.
  wanting(
    "it is Healthy, and is in sync or was synced before",
    rules(
      "argoproj.io",
      "Application",
      `${oneOf("health.status", "Healthy")} && (${oneOf("sync.status", "Synced")} || ${oneOf("sync.status", "OutOfSync")} &&
     (size(${list("history")}) > 0 || ${oneOf("operationState.phase", "Succeeded")}) &&
     !${list("resources")}.exists(r, r.?health.?status.orValue('') == 'Missing'))`,
    ),
  ),
  rules("argoproj.io", "AppProject", NO_OBJECTION),
  rules("argoproj.io", "CronWorkflow", `!${is("SubmissionError")}`, is("SpecError")),

  // GitOps Promoter's Ready only says that it reconciled. The outcome is in each environment.
  wanting(
    "every environment has succeeded",
    rules(
      "promoter.argoproj.io",
      "GitCommitStatus TimedCommitStatus WebRequestCommitStatus",
      `${READY} && ${list("environments")}.all(e, e.?phase.orValue('') == 'success')`,
    ),
  ),
  wanting(
    "the proposed commit is the active one",
    rules("promoter.argoproj.io", "ChangeTransferPolicy", `${READY} && ${promoted("self.status")}`),
  ),
  wanting(
    "it has environments, and each one's proposed commit is the active one",
    rules(
      "promoter.argoproj.io",
      "PromotionStrategy",
      `${READY} && size(${list("environments")}) > 0 && self.status.environments.all(e, ${promoted("e")})`,
    ),
  ),

  // Flux does not reconcile an OCI HelmRepository, nor, in its newer API versions, an Alert or a Provider.
  rules(
    "source.toolkit.fluxcd.io",
    "HelmRepository",
    `${READY} && !${is("Reconciling")} || self.?spec.?type.orValue('') == 'oci' && size(${list("conditions")}) == 0`,
    is("Stalled"),
  ),
  rules(
    "notification.toolkit.fluxcd.io",
    "Alert Provider",
    `self.apiVersion.endsWith('/v1beta1') || self.apiVersion.endsWith('/v1beta2') ? ${READY} : ${NO_OBJECTION}`,
    is("Stalled"),
  ),

  rules("flagger.app", "Canary", oneOf("phase", "Initialized", "Succeeded"), oneOf("phase", "Failed")),

  // Karmada reports Unknown health for every kind that it has no interpreter for.
  wanting(
    "it is applied in every cluster, and unhealthy in none",
    rules(
      "work.karmada.io",
      "ResourceBinding ClusterResourceBinding",
      `${is("FullyApplied")} &&
     ${list("aggregatedStatus")}.all(m, m.?applied.orValue(false) && m.?health.orValue('') != 'Unhealthy')`,
    ),
  ),

  // An upgrade that waits for approval leaves the installed version running.
  wanting(
    "a version is installed, and is the latest or its upgrade awaits approval",
    rules(
      "operators.coreos.com",
      "Subscription",
      `${field("installedCSV")} != '' && !${is("ResolutionFailed")} && !${is("CatalogSourcesUnhealthy")} &&
     (${oneOf("state", "AtLatestKnown")} || ${list("conditions")}.exists(c, c.?reason.orValue('') == 'RequiresApproval'))`,
      is("InstallPlanFailed"),
    ),
  ),
  // InstallReady comes before Installing. OLM leaves the phase Failed by itself, as when the operator's pod recovers.
  rules(
    "operators.coreos.com",
    "ClusterServiceVersion",
    oneOf("phase", "Succeeded"),
    `${oneOf("phase", "Failed")} && ${oneOf("reason", "InstallComponentFailedNoRetry", "InvalidInstallStrategy")}`,
  ),
  rules("operators.coreos.com", "CatalogSource", oneOf("connectionState.lastObservedState", "READY")),
  // Its conditions all report faults.
  wanting(
    "it has namespaces, and no condition is True",
    rules(
      "operators.coreos.com",
      "OperatorGroup",
      `size(${list("namespaces")}) > 0 && !${list("conditions")}.exists(c, c.?status.orValue('') == 'True')`,
    ),
  ),

  rules("apiextensions.crossplane.io", "Composition CompositionRevision EnvironmentConfig", NO_OBJECTION),
  // A provider's configuration counts its users, and reports nothing else.
  rules(
    `aws.upbound.io azure.upbound.io azuread.upbound.io gcp.upbound.io tf.upbound.io
     aws.m.upbound.io azure.m.upbound.io azuread.m.upbound.io gcp.m.upbound.io
     aws.crossplane.io helm.crossplane.io kubernetes.crossplane.io helm.m.crossplane.io kubernetes.m.crossplane.io`,
    "ProviderConfig",
    NO_OBJECTION,
  ),
  rules(
    "aws.m.upbound.io azure.m.upbound.io azuread.m.upbound.io gcp.m.upbound.io helm.m.crossplane.io kubernetes.m.crossplane.io",
    "ClusterProviderConfig",
    NO_OBJECTION,
  ),
].flat();
