# No image is published. Build the Dockerfile, push it, and name it here.
image:
  repository: kubeneeds
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:... pins the image, in place of a tag.
  digest: ""
  pullPolicy: IfNotPresent
# For a private registry: [{name: SECRET}].
imagePullSecrets: []

# Replaces the name of the Deployment, the Service and the rest, which otherwise comes from the release's.
fullnameOverride: ""

# Every replica admits and releases. With one, each crash or eviction is an outage of the gate.
replicas: 2

# While the gate is down, Fail refuses what it would have checked and Ignore lets it through unchecked.
failurePolicy: Fail

# The gate is never called for these namespaces. Its own and kube-system are always added.
excludeNamespaces: []

# More kinds that may declare needs. For them `hold` means `delay`. With templatePath, an update is
# judged when the pod template there changes.
#   - {group: argoproj.io, kind: Rollout, resource: rollouts, templatePath: spec.template}
extraKinds: []

# How long the API server waits for the gate, and so how long `delay` keeps one request open. At most 30.
webhookTimeoutSeconds: 25

# Added to the webhook configurations, for platforms that edit them unless told not to. They always have
# admissions.enforcer/disabled: "true", for AKS, unless it is set here.
webhookAnnotations: {}

# Turn on when tenants must not learn even the state of each other's objects. An annotation may then refer to
# another namespace only if that Namespace has kubeneeds.io/shared-with.
strictNamespaces: false

# The gate turns away webhook calls from the address of a pod, unless the pod is on the host network, in an excluded
# namespace or in that of the API server's tunnel. Turn this on only if that check refuses your API server.
allowPodCallers: false

# That check cannot see through address translation or a mesh's proxy. Either of the next two closes the port there too.
networkPolicy:
  # Needs a CNI that enforces NetworkPolicies. Not with hostNetwork.
  enabled: false
  # The peers that the API servers' calls come from. Leave one out, and to that API server the gate is down.
  #   - ipBlock: {cidr: 10.0.0.0/28}
  webhookFrom: []
  # The peers that may reach /metrics and the probes. Empty means anywhere.
  opsFrom: []
  # The API servers' own addresses, as `kubectl get endpointslice kubernetes` lists them. Setting this limits the gate's
  # egress to them, DNS and probes.allow. Empty leaves egress open.
  apiServers: []
clientCertificate:
  # A Secret in the release's namespace whose ca.crt is the CA of the API servers' webhook client certificate.
  # They send none unless configured to, and without one the gate is down to them. It is read when a replica starts.
  caSecretName: ""
  # The common name that the certificate must have. Set it if that CA signs for anyone else.
  commonName: ""

secrets:
  # Allows needs on Secrets. The gate asks for their metadata only, but RBAC cannot say that: this grants its
  # service account read access to every Secret.
  enabled: false

probes:
  # What the gate may dial for tcp/, http://, https:// and ExternalName needs: HOST[:PORT], *.SUFFIX[:PORT] or CIDR[:PORT].
  # Every tenant can learn whether these answer, and can have a GET sent to any path on them, so name the ports.
  #   - "*.rds.amazonaws.com:5432"
  #   - 10.20.0.0/16:6379
  allow: []
  # A Secret in the release's namespace whose ca.crt https probes trust, besides the public CAs. Read when a replica starts.
  caSecretName: ""

# Caps for each replica. Past a watch or record cap a need is `unknown`, and says so.
limits:
  # Requests that `delay` keeps open. Each takes one of the API server's Priority and Fairness seats.
  delayedRequests: 10
  # Caches and probed addresses, and the cached objects. Raise the memory limit with `records`.
  watches: 200
  records: 300000
  # The share of those that one namespace's annotations may use.
  tenantWatches: 40
  tenantRecords: 50000

# Watches are reopened this often, which bounds how long a silently dead connection goes unnoticed.
watchSeconds: 25

# How long a stopping replica keeps serving. Raise it if endpoint changes reach your API servers more slowly.
shutdownSeconds: 5

# debug, info, warn or error.
logLevel: info

certificates:
  # self: the gate makes and rotates its own CA. cert-manager: a Certificate. secret: a Secret that you keep.
  mode: self
  # Of the serving certificate (self, cert-manager) and of the CA (self), in s, m, h or d.
  # Each is renewed when a third of it is left.
  lifetime: 90d
  caLifetime: 730d
  # How long a replaced CA stays trusted, so that every replica can move off it.
  caOverlap: 5m
  # Mode secret: a Secret in the release's namespace with tls.crt, tls.key and ca.crt, for NAME.NAMESPACE.svc.
  secretName: ""
  # Mode cert-manager: {name, kind, group} of your issuer. Empty makes a self-signed Issuer.
  issuerRef: {}

rbac:
  # Binds the gate to the `view` ClusterRole, so it can read ConfigMaps, claims, quotas and every custom kind
  # whose operator aggregates a role to `view`, and grants the kinds of the readiness catalog.
  # Turn off to grant each type yourself, below.
  aggregateView: true
  # Read access to more types. A need that the gate may not read is `unknown`, and names the rule to add.
  #   - {apiGroups: [cert-manager.io], resources: [clusterissuers], verbs: [get, list, watch]}
  # The verb `use` is for OpenShift, where the gate otherwise gets it on all securitycontextconstraints.
  extraRules: []

service:
  # The port that the API server calls.
  port: 443

# Turn on where the control plane cannot reach pod addresses, such as EKS with an overlay network.
hostNetwork: false
# Change these if they are taken on the host, or if a firewall lets the control plane reach only certain ports.
ports:
  webhook: 9443
  # Plain HTTP: /healthz, /readyz and /metrics.
  ops: 8080

# The request covers 5,000 Deployments and 50,000 pods; the limit adds room for a flood of large reviews. Node's heap
# is capped at two thirds of it. There is no CPU limit, since throttling the gate would slow the API requests that
# wait for it.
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
nodeSelector: {}
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes and zones where that is possible.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
# More environment variables, such as a proxy's: [{name, value}].
extraEnv: []

# Both meet the `restricted` Pod Security Standard. The image runs as any user, so none is named here.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

monitoring:
  # Counts held and refused workloads by namespace and policy, so that alerts can be routed. Anyone who reaches the
  # metrics port can then read those names. Pairs past the limit are summed up as "_other".
  byNamespace:
    enabled: false
    limit: 500
  # These two need the Prometheus Operator's CRDs. `labels` are what your Prometheus selects them by.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
    # A hold older than this raises KubeneedsOldHold.
    oldHold: 30m
    # A certificate with less than this left raises KubeneedsCertificateExpiring. Keep it under a third of the lifetime.
    certificateExpiry: 7d
  # A ConfigMap for Grafana's dashboard sidecar, which finds it by these labels.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
