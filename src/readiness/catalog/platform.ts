import { type Entry, field, is, list, NO_OBJECTION, oneOf, rules, wanting } from "./expressions.ts";

/** Certificates, secrets, policy, monitoring and autoscaling. */
export const PLATFORM: Entry[] = [
  // In ACME, "ready" means ready to be finalized.
  rules(
    "acme.cert-manager.io",
    "Order Challenge",
    oneOf("state", "valid"),
    oneOf("state", "invalid", "expired", "errored"),
  ),

  // Older versions append to the conditions, and leave the earlier ones True.
  wanting(
    "its last condition is Ready=True",
    rules(
      "external-secrets.io",
      "ClusterExternalSecret",
      `cel.bind(all, ${list("conditions")}, size(all) > 0 && ${is("Ready", "True", "[all[size(all) - 1]]")})`,
    ),
  ),
  wanting(
    "the present generation is synced with no error",
    rules(
      "secrets.hashicorp.com",
      "VaultStaticSecret VaultDynamicSecret VaultPKISecret",
      `${field("lastGeneration", "0")} >= self.?metadata.?generation.orValue(1) && ${NO_OBJECTION} && ${field("error")} == ''`,
    ),
  ),
  rules("secrets-store.csi.x-k8s.io", "SecretProviderClass", NO_OBJECTION),

  wanting(
    "it is created, and no pod reports an error",
    rules(
      "templates.gatekeeper.sh",
      "ConstraintTemplate",
      field("created", "false"),
      `${list("byPod")}.exists(p, size(p.?errors.orValue([])) > 0)`,
    ),
  ),

  // The status is written only behind a feature gate.
  rules(
    "monitoring.coreos.com",
    "ServiceMonitor PodMonitor Probe ScrapeConfig PrometheusRule AlertmanagerConfig",
    `!${list("bindings")}.exists(b, ${is("Accepted", "False", "b.?conditions.orValue([])")})`,
  ),
  // A sidecar has no pods of its own. Otherwise `statusReplicas` is "READY/WANTED". As with a DaemonSet, one node
  // that is down must not hold the pods of all the others.
  wanting(
    "all its replicas are ready (as a daemonset, any), or as a sidecar it has a version",
    rules(
      "opentelemetry.io",
      "OpenTelemetryCollector",
      `self.?spec.?mode.orValue('') == 'sidecar' ? ${field("version")} != '' :
     cel.bind(n, ${field("scale.statusReplicas")}.split('/'), size(n) == 2 && n[0] != '0' &&
       (n[0] == n[1] || self.?spec.?mode.orValue('') == 'daemonset'))`,
    ),
  ),
  rules("opentelemetry.io", "Instrumentation", NO_OBJECTION),
  wanting(
    "it has a value and no error",
    rules("metrics.keptn.sh", "KeptnMetric", `string(${field("value")}) != '' && ${field("errMsg")} == ''`),
  ),

  rules("keda.sh", "TriggerAuthentication ClusterTriggerAuthentication", NO_OBJECTION),
  rules("autoscaling.k8s.io", "VerticalPodAutoscaler", is("RecommendationProvided"), is("ConfigUnsupported")),
].flat();
