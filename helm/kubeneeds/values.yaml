image:
  # Where you pushed the image.
  repository: kubeneeds
  # Empty means the chart's appVersion.
  tag: ""
  # Pins the image, in place of a tag: sha256:HEX.
  digest: ""
  # When a node pulls the image.
  pullPolicy: IfNotPresent
# For a private registry: [{name: SECRET}].
imagePullSecrets: []

init:
  # The image that a pod waits in under mode init: any with sh that every namespace can pull. Empty means the gate's
  # own, or that the mode is refused if imagePullSecrets is set.
  image: ""
  # Pulls a waiting pod's images meanwhile, on Kubernetes 1.34 or later with image volumes. Turn off if a policy or the
  # container runtime refuses such volumes.
  prefetch: true

# Replaces the name of the Deployment, the Service and the rest, which otherwise comes from the release's.
fullnameOverride: ""

# How many replicas of the gate run. Each admits and releases. With one, each crash or eviction is an outage of the gate.
replicas: 2

# While the gate is down, Fail refuses new workloads that have needs, and Ignore lets them through unchecked.
failurePolicy: Fail

# Namespaces that the gate leaves alone, besides its own and kube-system. It is never called for them.
excludeNamespaces: []

# More kinds that may declare needs. For them `hold` means `delay`. With templatePath, an update is
# judged when the pod template there changes.
#   - {group: argoproj.io, kind: Rollout, resource: rollouts, templatePath: spec.template}
extraKinds: []

# How long the API server waits for the gate, at most 30. So it is also how long `delay` keeps one request open.
webhookTimeoutSeconds: 25

# Added to the webhook configurations, for platforms that edit them unless told not to. They always have
# admissions.enforcer/disabled: "true", for AKS, unless it is set here.
webhookAnnotations: {}

# Hides even the state of one tenant's objects from another. An annotation may then refer to
# another namespace only if that Namespace has kubeneeds.io/shared-with.
strictNamespaces: false

# Answers webhook calls from any pod. Otherwise the gate turns a pod's address away, unless the pod is on the host
# network, in an excluded namespace or in that of the API server's tunnel. Turn on only if that refuses your API server.
allowPodCallers: false

# The check on pods' addresses cannot see through address translation or a mesh's proxy. Where tenants are not trusted,
# close the webhook port with networkPolicy or clientCertificate.
networkPolicy:
  # Closes the webhook port, if the CNI enforces NetworkPolicies. Not with hostNetwork.
  enabled: false
  # The peers that the API servers' calls come from. Leave one out, and to that API server the gate is down.
  #   - ipBlock: {cidr: 10.0.0.0/28}
  webhookFrom: []
  # The peers that may reach /metrics and the probes. Empty means anywhere.
  opsFrom: []
  # The API servers' addresses, to limit egress to them, DNS and probes.allow. `kubectl get endpointslice kubernetes`
  # lists them. Empty leaves egress open.
  apiServers: []
clientCertificate:
  # A Secret whose ca.crt signs the API servers' webhook client certificate. It is in the release's namespace.
  # They send none unless configured to, and without one the gate is down to them. It is read when a replica starts.
  caSecretName: ""
  # The common name that the certificate must have. Set it if that CA signs for anyone else.
  commonName: ""

secrets:
  # Allows needs on Secrets. The gate asks for their metadata only, but RBAC cannot say that: this grants its
  # service account read access to every Secret.
  enabled: false

probes:
  # What the gate may dial: HOST[:PORT], *.SUFFIX[:PORT] or CIDR[:PORT]. For tcp/, http://, https:// and ExternalName needs.
  # Every tenant can learn whether these answer, and can have a GET sent to any path on them, so name the ports.
  #   - "*.rds.amazonaws.com:5432"
  #   - 10.20.0.0/16:6379
  allow: []
  # A Secret whose ca.crt https probes trust, besides the public CAs. It is in the release's namespace, and is read when
  # a replica starts.
  caSecretName: ""

# Caps for each replica. Past a watch or record cap a need is `unknown`, and says so.
limits:
  # How many requests `delay` keeps open. Each takes one of the API server's Priority and Fairness seats.
  delayedRequests: 10
  # How many watches and probed addresses a replica keeps.
  watches: 200
  # How many objects a replica caches. Raise the memory limit with it.
  records: 300000
  # One namespace's share of the watches.
  tenantWatches: 40
  # One namespace's share of the records.
  tenantRecords: 50000

# How often watches are reopened. This bounds how long a silently dead connection goes unnoticed.
watchSeconds: 25

# How long a stopping replica keeps serving. Raise it if endpoint changes reach your API servers more slowly.
shutdownSeconds: 5

# debug, info, warn or error.
logLevel: info

certificates:
  # Who issues the gate's certificates: `self` (the gate), `cert-manager` or `secret` (you).
  mode: self
  # How long the serving certificate lasts, in s, m, h or d. It is renewed when a third is left. Not for mode secret.
  lifetime: 90d
  # How long the gate's own CA lasts. It is renewed when a third is left.
  caLifetime: 730d
  # How long a replaced CA stays trusted, so that every replica can move off it.
  caOverlap: 5m
  # Your Secret, in mode `secret`. It is in the release's namespace, with tls.crt, tls.key and ca.crt for NAME.NAMESPACE.svc.
  secretName: ""
  # Mode cert-manager: {name, kind, group} of your issuer. Empty makes a self-signed Issuer.
  issuerRef: {}

rbac:
  # Lets the gate read what the `view` ClusterRole covers, and the catalog's kinds. That is ConfigMaps, claims, quotas
  # and every custom kind whose operator aggregates a role to `view`.
  # Turn off to grant each type yourself, below.
  aggregateView: true
  # Read access to more types. A need that the gate may not read is `unknown`, and names the rule to add.
  #   - {apiGroups: [cert-manager.io], resources: [clusterissuers], verbs: [get, list, watch]}
  # The verb `use` is for OpenShift, where the gate otherwise gets it on all securitycontextconstraints.
  extraRules: []

service:
  # The port that the API server calls.
  port: 443

# For a control plane that cannot reach pod addresses. EKS with an overlay network is one.
hostNetwork: false
# Change these if they are taken on the host, or if a firewall lets the control plane reach only certain ports.
ports:
  # TLS: the webhooks.
  webhook: 9443
  # Plain HTTP: /healthz, /readyz and /metrics.
  ops: 8080

# The gate's requests and limits. Node's heap is capped at two thirds of the memory limit.
# The request covers 5,000 Deployments and
# 50,000 pods; ask for 384Mi at 150,000. The limit covers that and a flood of large reviews. There is no CPU limit,
# since throttling the gate would slow the API requests that wait for it.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 768Mi

podDisruptionBudget:
  # Lets a drain evict one replica at a time.
  enabled: true

# Set a high one so that a full cluster still runs the gate. system-cluster-critical comes with the quota that GKE asks for.
priorityClassName: ""
# For the gate's pods.
nodeSelector: {}
# For the gate's pods.
tolerations: []
# For the gate's pods.
affinity: {}
# Empty spreads the replicas over nodes and zones where that is possible.
topologySpreadConstraints: []
# Added to the gate's pods.
podAnnotations: {}
# Added to the gate's pods.
podLabels: {}
# More environment variables, such as a proxy's: [{name, value}].
extraEnv: []

# Meets the `restricted` Pod Security Standard. The image runs as any user, so none is named here.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
# The container's security context, which also meets `restricted`.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

monitoring:
  byNamespace:
    # Counts held and refused workloads by namespace and policy, so that alerts can be routed. Anyone who reaches the
    # metrics port can then read those names.
    enabled: false
    # Pairs of a namespace and a policy past this many are summed up as "_other".
    limit: 500
  serviceMonitor:
    # Adds a ServiceMonitor, for the Prometheus Operator.
    enabled: false
    # The time between scrapes.
    interval: 30s
    # What your Prometheus selects it by.
    labels: {}
  alerts:
    # Adds a PrometheusRule, for the Prometheus Operator.
    enabled: false
    # What your Prometheus selects it by.
    labels: {}
    # A hold older than this raises KubeneedsOldHold.
    oldHold: 30m
    # A certificate with less than this left raises KubeneedsCertificateExpiring. Keep it under a third of the lifetime.
    certificateExpiry: 7d
  dashboard:
    # Adds a ConfigMap for Grafana's dashboard sidecar.
    enabled: false
    # What the sidecar finds it by.
    labels:
      grafana_dashboard: "1"
